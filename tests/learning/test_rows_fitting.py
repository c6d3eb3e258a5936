"""What fit keeps, how it weighs rows, and where EM starts."""

import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import AB, session_of
from pytest import approx

import bnql

CHAIN = "var A, B, C {y, n}; cpt B | A; cpt C | B"
GATED = """
var A, B, C {y, n}; cpt A = [0.5, 0.5]; cpt B | A { y: [1, 0]; n: [0.5, 0.5] }
cpt C | A, B { y, n: impossible; else: [0.5, 0.5] }
"""


def columns(header, *rows):
    """From rows such as "y-n", in which a dash is a blank."""
    return {name: [row[at].strip("-") for row in rows] for at, name in enumerate(header)}


def table(session, name):
    model = session.workspace.model
    return model.tables[model.variable(name).index].rows[:, 0].tolist()


def test_the_existing_row_is_the_prior():
    session, rows = session_of(AB), columns("AB", "yy", "yn")
    session.fit(rows)
    assert table(session, "A") + table(session, "B") == approx([0.65, 0.7, 0.2])
    session.fit(columns("AB", "yy", "yn", "nn"), prior=1)
    assert table(session, "B") == approx([0.6, 0.4 / 3])
    session.run("cpt B | A")
    session.fit(rows)
    assert table(session, "B") == approx([0.5, 0.5])


@pytest.mark.parametrize("prior", [0, 1])
def test_a_row_that_no_case_informs_keeps_its_exact_numbers(prior):
    session = session_of(AB.replace("0.2, 0.8", "1/3, 2/3"))
    session.fit(columns("AB", "yy", "yn", "n-"), prior=prior)
    assert session.query("P(B=y | A=n) exact").exact == Fraction(1, 3)


@pytest.mark.parametrize("seed", range(3))
def test_em_leaves_alone_a_row_that_only_blank_cases_reach(seed):
    session = session_of(AB + "var C {y, n}; cpt C | B")
    session.fit(columns("ABC", "y-y", "y-n", "n--", "n--"), prior=0, only=["B", "C"], seed=seed)
    assert table(session, "B")[1] == 0.2


def test_em_takes_its_prior_from_the_tables_before_the_fit():
    session = session_of(AB)
    session.fit(columns("AB", "-y"), only="A")
    [a] = table(session, "A")
    assert a == approx((0.6 + 0.9 * a / (0.9 * a + 0.2 * (1 - a))) / 3, abs=1e-5)


def test_em_leaves_a_uniform_start():
    rows = ["y-y", "n-n"] * 45 + ["y-n", "n-y"] * 5
    session = session_of(CHAIN)
    report = session.fit(columns("ABC", *rows, "-y-", "-n-"), prior=0)
    assert session.query("P(C=y | A=y)").value == approx(0.9, abs=1e-4)
    best = 102 * math.log(0.5) + 90 * math.log(0.9) + 10 * math.log(0.1)
    assert report.log_likelihood == approx(best, abs=1e-3)


@pytest.mark.parametrize("copies", [1, 3])
def test_em_leaves_a_start_that_whole_rows_make_uniform(copies):
    rows = ["y-y", "n-n"] * 50 + ["yy-", "yn-", "ny-", "nn-", "-yy", "-yn", "-ny", "-nn"] * copies
    session = session_of(CHAIN)
    session.fit(columns("ABC", *rows), prior=0)
    assert session.query("P(C=y | A=y)").value > 0.7


def test_impossible_rows_stay_impossible():
    session = session_of(GATED)
    session.fit(columns("ABC", "yyy", "nnn", "-ny", "y-y"))
    assert session.query("P(C=y | A=y)").value == approx(3 / 4)
    with pytest.raises(bnql.Error, match="marked impossible"):
        session.query("P(C | A=y, do(B=n))")
    with pytest.raises(bnql.Error, match=r"row 3 .* C for A=y, B=n, which is marked impossible"):
        session.fit(columns("ABC", "---", "yyy", "yn-"))
    session.run("cpt B | A")
    with pytest.raises(bnql.Error, match="marked impossible, but it can occur"):
        session.fit(columns("ABC", "yyy", "-ny"))


@pytest.mark.parametrize(
    ("content", "weight", "expected"),
    [
        ("A,NumCases\ny,10\nn,90\n", None, 0.1),
        ("A,NumCases\ny,10\nn,90\n", False, 0.5),
        ("A,Freq\ny,90\nn,10\n,\n", "Freq", 0.9),
        ("A; COUNT\ny; 0,5\nn; 1,5\n", "count", 0.25),
        ("A,count\ny,10\nn,90\n", False, 0.5),
        ("A,frequency\ny,daily\nn,weekly\n", None, 0.5),
    ],
)
def test_a_column_of_counts(tmp_path, content, weight, expected):
    (path := tmp_path / "c.csv").write_text(content)
    session = session_of("var A {y, n}")
    session.fit(path, prior=0, weight=weight)
    assert table(session, "A") == approx([expected])


def test_a_point_that_may_mark_thousands(tmp_path):
    session, path = session_of("var A {y, n}"), tmp_path / "c.csv"
    for content in ("A,NumCases\ny,1.200\nn,2.800\n", "A;NumCases\ny;1.200\nn;2.8\n"):
        path.write_text(content)
        session.fit(path, prior=0)
        assert table(session, "A") == approx([0.3])
    path.write_text("A;NumCases\ny;1.200\nn;800\n")
    with pytest.raises(bnql.Error, match=r"row 1 .* decimals or thousands"):
        session.fit(path)


def test_a_script_names_its_weight(command):
    Path("c.csv").write_text("A,count\ny,10\nn,90\n")
    for clause, chance in (("weight count", 0.1), ("weight none", 0.5)):
        script = f'var A {{y, n}}; fit "c.csv" prior 0 {clause}; assert P(A=y) == {chance}'
        assert command("-e", script)[0] == 0


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("name", "cells", "weight", "message"),
    [
        ("count", [1, 2], None, "weight count"),
        ("Freq", ["1,200", "2"], None, "weight Freq"),
        ("FREQUENCY", [0.5, None], None, "weight none"),
        ("n", [1, -2], "n", 'row 2 .* cannot be "-2"'),
        ("n", [1, None], "n", "row 2 .* is blank"),
        ("n", ["1,200", "1"], "n", "thousands"),
        ("n", [math.inf, 1.0], "n", "cannot be"),
        ("n", [0, 0], "n", "weight of 0"),
        ("count", [1, 2], "cuont", "did you mean count"),
        ("n", [1, 2], "A", "is a variable"),
        ("n", [1, 2], True, "a column's name"),
    ],
)
def test_bad_weights(frame, name, cells, weight, message):
    with pytest.raises(bnql.Error, match=message):
        session_of(AB).fit(frame({"A": ["y", "n"], name: cells}), weight=weight)


def test_a_row_of_weight_zero_contradicts_nothing():
    rows = columns("AB", "yn", "yy", "nn") | {"NumCases": [0, 3, 1]}
    assert session_of(GATED).fit(rows).rows == 4


@pytest.mark.filterwarnings("ignore::bnql.Warning")
@settings(max_examples=25)
@given(st.lists(st.tuples(st.text("yn-", min_size=3, max_size=3), st.integers(0, 4)), max_size=8))
def test_a_whole_weight_is_that_many_rows(counted):
    rows, counts = zip(("yny", 1), *counted)
    weighed, repeated = session_of(CHAIN), session_of(CHAIN)
    one = weighed.fit(columns("ABC", *rows) | {"n": counts}, weight="n")
    other = repeated.fit(columns("ABC", *np.repeat(rows, counts)))
    assert (one.rows, one.log_likelihood) == (other.rows, approx(other.log_likelihood))
    for name in "ABC":
        assert table(weighed, name) == approx(table(repeated, name))
