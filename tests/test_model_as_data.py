"""Reading a model from Python, and passing it as text."""

from fractions import Fraction

import numpy as np
import pytest

import bnql
from bnql.fronts.command import main

MODEL = """
var A, B, C, D {n, y}
cpt A = [1/3, 2/3]; cpt B | A { n: n; y: [0.5, 0.5] }
cpt C | B, A { y, n: impossible; else: [1/3, 2/3] }
cpt D=y noisy_or { C=y: 0.5; leak: 0.2 }
"""


@pytest.fixture
def session():
    return bnql.loads(MODEL)


def test_the_graph(session):
    assert session.edges == [("A", "B"), ("B", "C"), ("A", "C"), ("C", "D")]
    assert (session.parents("C"), session.children("A")) == (("B", "A"), ("B", "C"))
    assert session.markov_blanket("B") == ("A", "C")
    assert bnql.loads("var X, Y, Z; factor X, Z { else: 1 }").markov_blanket("Z") == ("X",)


def test_a_table_comes_out_as_a_copy_and_goes_back(session):
    saved, table = session.dumps(), session.cpt("C")
    assert table.given == ("B", "A") and np.isnan(table.values[1, 0]).all()
    assert "P(" not in repr(table) and table.to_dict()["values"][1][0] == [None, None]
    session.add_cpt("C", table.given, table)
    assert session.dumps() == saved
    table.values[0, 0] = [0.5, 0.5]
    assert session.cpt("C")["n", "n", "n"] == 1 / 3
    session.add_cpt("C", ["A", "B"], table)
    assert session.query("P(C=y) exact").exact == Fraction(1, 6) + Fraction(4, 9)
    assert session.cpt("D").values.tolist() == [[0.8, 0.2], [0.4, 0.6]]


def test_observations(session):
    session.run("observe A=y, B in {n, y}, C ~ [2, 1], do(D=y)")
    assert session.observations == {
        "A": "y",
        "B": {"n", "y"},
        "C": {"n": 2, "y": 1},
        "D": "do(D=y)",
    }


def test_findings_beside_a_text(session):
    session.observe({"B": "y"})
    assert session.query("P(A=y)", evidence={"B": "n"}) == pytest.approx(0.5)
    assert session.trace("P(A=y)", do={"B": "n"}).answer == pytest.approx(2 / 3)
    assert session.observations == {"B": "y"}
    with pytest.raises(bnql.ImpossibleEvidence):
        session.query("P(A | B=y)", evidence={"B": "n"})
    with pytest.raises(bnql.Error, match="has no state"):
        session.query("P(A)", evidence={"B": 'n); save "x.bif"'})


@pytest.mark.parametrize(
    "statement", ["load", "save", "draw", "include", "fit", "observe from", "sample 1 into"]
)
def test_loads_touches_no_file(statement, tmp_path):
    with pytest.raises(bnql.Error, match="touches no file"):
        bnql.loads(f'{MODEL}{statement} "{tmp_path / "m.bnql"}"')
    assert not list(tmp_path.iterdir())


def test_the_textbooks_forms(session, tmp_path):
    assert session.partition(evidence={"B": "y"}, eliminate=["A"]) == pytest.approx(1 / 3)
    for clause, keywords in [("moral", {"moral": True}), ("induced P(D)", {"induced": "P(D)"})]:
        session.draw(tmp_path / "a.dot", **keywords)
        session.run(f'draw "{tmp_path / "b.dot"}" {clause}')
        assert (tmp_path / "a.dot").read_text() == (tmp_path / "b.dot").read_text()


@pytest.mark.parametrize("peer", ["pgmpy", "pyagrum"])
def test_a_bridge_refuses_what_is_no_network(peer):
    with pytest.raises(bnql.Error, match=f"(?i){peer}"):
        getattr(bnql, f"from_{peer}")(None)


@pytest.mark.parametrize("format", ["markdown", "latex"])
def test_the_command_prints_what_python_gives(session, format, capsys):
    assert main(["--format", format, "--time-limit", "60", "-e", f"{MODEL}P(D)"]) == 0
    assert (
        capsys.readouterr().out.strip() == getattr(session.query("P(D)"), f"to_{format}")().strip()
    )
