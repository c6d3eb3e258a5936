"""Intervals, values, thresholds, counts, mean and sd."""

import copy
import math
import pickle
import random
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import session_of
from oracle import COUNTS, NumericOracle, call

import bnql
from bnql.language.completion import suggestions
from bnql.model.scale import NO_STATE, NOT_A_NUMBER, TWO_STATES, Intervals, Values

MODEL = """
var BMI {..18.5, 18.5..25, 25..30, 30..}; cpt BMI = [0.1, 0.4, 0.3, 0.2]
var Gain {0..5, 0..0, -5..0};             cpt Gain = [0.5, 0.2, 0.3]
var Dose {low: 10, high: 50, same: 50};   cpt Dose = [0.5, 0.25, 0.25]
var Band {1: 0..40, 2: 40..65};           cpt Band = [0.5, 0.5]
var Die {1 to 4};                         cpt Die = [0.1, 0.2, 0.3, 0.4]
var exactly, of {to, atleast};            cpt exactly = [0.3, 0.7]
cpt of=to iff atleast 2 of (Die>2, BMI>=25, exactly=to)
"""


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_random_models_agree_with_enumeration(seed):
    oracle = NumericOracle(random.Random(seed), gates=True, most=5)
    session = bnql.loads(session_of(oracle.source).dumps())
    findings, event = oracle.evidence(rich=True), oracle.event(oracle.names)
    asked, name = call("P", [event.text], findings), oracle.rng.choice(oracle.names)
    if not (total := oracle.total(findings)):
        with pytest.raises(bnql.Error, match="impossible"):
            session.query(asked)
        return
    expected = oracle.total([*findings, event]) / total
    assert session.query(asked) == pytest.approx(float(expected))
    assert session.query(f"{asked} exact").exact == expected
    mean, variance = oracle.moments(name, findings)
    assert session.query(call("mean", [name], findings) + " exact").exact == mean
    assert session.query(call("sd", [name], findings)) == pytest.approx(math.sqrt(variance))


def coins(count):
    names = [f"X{number}" for number in range(count)]
    tables = "\n".join(f"cpt {name} = [0.6, 0.4]" for name in names)
    return session_of(f"var Y, {', '.join(names)}\n{tables}"), "=1, ".join(names) + "=1"


@pytest.mark.parametrize("word", COUNTS)
def test_a_count_is_binomial(word):
    session, events = coins(53)
    chances = [math.comb(53, k) * 0.4**k * 0.6 ** (53 - k) for k in range(54)]
    for count in (0, 1, 2, 7, 15, 16, 17, 18, 19, 26, 36, 37, 38, 52, 53, 54):
        expected = sum(chance for k, chance in enumerate(chances) if COUNTS[word](k, count))
        asked = session.query(f"P({word} {count} of ({events}))")
        assert asked == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_long_count_is_planned_along_its_chain():
    session, events = coins(200)
    session.workspace.limits.max_cost = 100 * 200 * 40
    session.run(f"cpt Y=1 iff exactly 40 of ({events})")
    assert session.query("P(X7=1 | Y=1)") == pytest.approx(40 / 200)
    session.run(f"observe exactly 50 of ({events})")
    assert session.query("P(X7=1)") == pytest.approx(50 / 200)


def test_many_thresholds_on_one_variable_can_be_counted():
    session = session_of(f"var N {{1 to 50}}; cpt N = [{', '.join(['1/50'] * 50)}]")
    events = ", ".join(f"N>={number}" for number in range(1, 51))
    assert session.query(f"P(exactly 20 of ({events}) | N>10)") == pytest.approx(1 / 40)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("P(BMI=25)", "0.3"),
        ("P(BMI=18.5..25)", "0.4"),
        ("P(BMI=-1e9)", "0.1"),
        ("P(Gain=0)", "0.2"),
        ("P(Gain=5)", "0.5"),
        ("P(Gain=-5)", "0.3"),
        ("P(Gain>0)", "0.5"),
        ("P(Gain>=0)", "0.7"),
        ("P(Gain<=5)", "1"),
        ("P(Dose>10)", "0.5"),
        ("P(Die=3.0)", "0.3"),
        ("P(Die>9)", "0"),
        ("P(of=to | exactly=to)", "0.85"),
        ("mean(Band)", "36.25"),
        ("mean(BMI | BMI>=18.5, BMI<25)", "21.75"),
        ("sd(Dose)", "20"),
    ],
)
def test_answers_hold_in_copies_and_saved_models(question, expected):
    session = session_of(MODEL)
    for one in (
        copy.copy(session),
        pickle.loads(pickle.dumps(session)),
        bnql.loads(session.dumps()),
    ):
        assert one.query(f"{question} exact").exact == Fraction(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("P(BMI>25)", "use BMI>=25 or BMI>=30"),
        ("P(BMI<=40)", "use BMI<30"),
        ("P(Gain>=1)", "use Gain>0"),
        ("P(Gain=6)", "no interval of Gain holds 6"),
        ("P(Dose=50)", "name one: high or same"),
        ("P(Dose=20)", "its values are 10"),
        ("P(Dose>low)", "a number is needed"),
        ("P(Band=30)", "takes names only"),
        ("P(Band>=40)", "takes names only"),
        ("P(of>1)", "the states of of have none"),
        ("P(1<Die<3)", "X>=18 and X<65"),
        ("P(Die>1<3)", "X>=18 and X<65"),
        ("P(atleast 1.5 of (Die=1))", "whole number"),
        ("P(atleast two of (Die=1))", "atleast 2 of"),
        ("P(at least 2 of (Die=1))", "atleast 2 of"),
        ("P(atleast 2 (Die=1))", "atleast 2 of"),
        ("mean(BMI)", "open interval"),
        ("mean(of)", "mean needs numbers"),
        ("sd(Gain) exact", "square root"),
        ("var X {0..1, 2..3}", "leave a gap from 1 to 2"),
        ("var X {0..2, 1..3}", "overlap"),
        ("var X {1..2, 2..3, 0..1}", "out of order"),
        ("var X {5..1}", "write 1..5"),
        ("var X {a: 0..0, b: 0..0}", "listed twice"),
        ("var X {a: 1, b}", "give every state a value"),
        ("var X {a: 1e999}", "out of range"),
        ("var X {1 to 2.5}", "whole number"),
        ("var X {1 to 1000000000}", "the limit is"),
        ("var X {1 to 60000, 60001 to 120000}", "120,000 states; the limit is 100,000"),
        ("decision X {1 to 60000, -1 to -60000}", "120,000 states; the limit is 100,000"),
        (f"var {', '.join('ABCDEFGHIJKLMNOPQRSTU')} {{1 to 100000}}", "the limit is 2,000,000"),
        ("var Dose {low: 1, high: 2, same: 3}", "already has these states"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(bnql.Error, match=re.escape(message)):
        session_of(MODEL).run(text)


def test_a_mean_of_zero_shows_no_rounding_error():
    assert session_of("var X {-3, 7}; cpt X = [0.7, 0.3]").mean("X") == 0


def test_quoted_intervals_are_only_names():
    session = bnql.loads(session_of('var X {"0..5", "9..7"}; cpt X = [0.5, 0.5]').dumps())
    with pytest.raises(bnql.Error, match="no state 3"):
        session.query("P(X=3)")


def test_a_threshold_keeps_its_states_through_renaming():
    session = session_of(MODEL + "observe BMI>=25; rename BMI to Mass; rename Die=4 to four")
    assert session.query("P(Mass) exact")["30.."] == pytest.approx(0.4)
    assert "Die in {3, four}, Mass>=25" in session.dumps()
    assert bnql.loads(session.dumps()).query("P(of=to | exactly=to)") == pytest.approx(0.85)
    session.run("undo; undo")
    assert "Die>2, BMI>=25" in session.dumps()


def test_an_included_variable_brings_its_numbers(tmp_path):
    (tmp_path / "part.bnql").write_text(MODEL)
    include = f'include "{(tmp_path / "part.bnql").as_posix()}"'
    assert session_of(f"var First; {include}").mean("Dose") == 30
    with pytest.raises(bnql.Error, match="stand for 1, 2 and 3 in the model"):
        session_of(f"var Dose {{low: 1, high: 2, same: 3}}; {include}")


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("count", [3, 40])
def test_a_column_is_located_exactly_at_the_ends(kind, count):
    ends = [tenths / 10 for tenths in range(count + 1)]
    numbers = np.array(ends, dtype=kind)
    assert Intervals(ends).locate(numbers).tolist() == [*range(count), count - 1]
    below = np.nextafter(numbers, kind(-1))
    assert Intervals(ends).locate(below).tolist() == [NO_STATE, *range(count)]
    assert Values(ends[::-1]).locate(numbers).tolist() == list(range(count, -1, -1))
    odd = np.array([math.nan, math.inf, 0.7, 0.1], dtype=kind)
    assert Values([0.1, 0.7, 0.7]).locate(odd).tolist() == [NOT_A_NUMBER, NO_STATE, TWO_STATES, 0]


def test_python_declares_and_asks():
    session = bnql.Session()
    session.add_variable("X", bounds=np.array([-math.inf, 0.7, 0.9], dtype=np.float32))
    session.add_variable("Far", values=[10**9, 10**9 + 2])
    session.add_cpt("X", [], [0.5, 0.5])
    session.add_cpt("Far", ["X"], [[1, 0], [0.5, 0.5]])
    assert session.sd("Far", evidence={"X": np.float32(0.7)}) == 1
    shown = session.run("show X")[0].to_dict()
    assert (shown["states"], shown["bounds"]) == (["..0.7", "0.7..0.9"], [None, 0.7, 0.9])


@pytest.mark.parametrize(
    "keywords",
    [
        {"bounds": [0, 2, 1]},
        {"bounds": [0]},
        {"bounds": [0, math.nan]},
        {"bounds": 3},
        {"bounds": [0, 1], "values": [1]},
        {"values": []},
        {"values": ["a"]},
        {"values": [10**400]},
        {"values": [math.inf]},
        {"values": [1, 2], "states": ["a"]},
    ],
)
def test_python_refuses_bad_numbers(keywords):
    with pytest.raises(bnql.Error):
        bnql.Session().add_variable("X", **keywords)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("P(BMI>=2", ["25"]), ("P(BMI>", []), ("P(BMI=18.", ['"18.5..25"']), ("P(atm", ["atmost"])],
)
def test_completion(text, expected):
    assert [one.text for one in suggestions(text, session_of(MODEL).workspace.model)] == expected
