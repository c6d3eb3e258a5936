"""Files that were saved in the middle of work: without numbers, or with findings."""

from pathlib import Path

import pytest
from pytest import approx

import bnql

FOLDER = Path(__file__).with_name("networks")
BIF = "variable A { type discrete [2] { y, n }; } variable B { type discrete [2] { y, n }; }\n"
BIF += "probability (A) { table 0.25, 0.75; } probability (B | A) { %s }"
XML = """<BIF VERSION="0.3"><NETWORK>
<VARIABLE><NAME>A</NAME><OUTCOME>y</OUTCOME><OUTCOME>n</OUTCOME></VARIABLE>
<VARIABLE><NAME>B</NAME><OUTCOME>y</OUTCOME><OUTCOME>n</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><GIVEN>A</GIVEN>%s</DEFINITION></NETWORK></BIF>"""
NET = 'node A { states = ("y" "n"); } node B { states = ("y" "n"); }\n'
NET += "potential (A) { data = (0.25 0.75); } potential (B | A) { %s }"
DNE = "bnet N { node A { states = (y, n); probs = (0.25, 0.75); };\n"
DNE += "node B { states = (y, n); parents = (A); %s }; };"
DSC = 'network "n" node A { type: discrete[2] = {"y", "n"}; }\n'
DSC += 'node B { type: discrete[2] = {"y", "n"}; } probability(A) { 0.25, 0.75; }\n'
DSC += "probability(B | A) { %s }"
TABLE = "probs = (0.1, 0.9, 0.5, 0.5);"


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("bif", BIF % "table -1.0 -1.0 -1.0 -1.0;"),
        ("bif", BIF % "(y) -1, -1;\n  (n) -1, -1;"),
        ("bif", BIF % "(y) 0 0; (n) 0 0;"),
        ("bif", BIF % ""),
        ("xml", XML % "<TABLE>-1 -1 -1 -1</TABLE>"),
        ("xml", XML % "<TABLE></TABLE>"),
        ("xml", XML % ""),
        ("net", NET % "data = ((0 0) (0 0));"),
        ("net", NET % ""),
        ("dne", DNE % ""),
        ("dsc", DSC % ""),
    ],
)
def test_a_table_that_was_never_filled_is_structure_only(format, text, tmp_path):
    with pytest.warns(bnql.Warning, match="no probabilities for B, so only the structure"):
        session = bnql.loads(text, format=format)
    assert session.dumps().endswith("cpt A = [0.25, 0.75]\ncpt B | A\n")
    with pytest.raises(bnql.Error, match="B has no table of probabilities yet"):
        session.posterior("B")
    (tmp_path / "rows.csv").write_text("A,B\ny,y\ny,n\ny,n\nn,y\n")
    session.run(f'fit "{tmp_path.as_posix()}/rows.csv" prior 0')
    assert session.query("P(B=y | A=y)").value == approx(1 / 3)


def test_a_table_that_is_filled_in_part_is_refused():
    with pytest.raises(bnql.Error, match="negative"):
        bnql.loads(BIF % "(y) 0.5, 0.5; (n) -1, -1;", format="bif")


def test_impossible_rows_beside_missing_numbers():
    more = "node C { states = (y, n); parents = (A, B); probs = (1, 0, 1, 0, 0, 1, 0, 0); }; };"
    with pytest.warns(bnql.Warning, match="no probabilities for B"):
        session = bnql.loads((DNE % "").removesuffix("};") + more, format="dne")
    with pytest.raises(bnql.Error, match="marked impossible"):
        session.run("cpt B | A { *: [0.5, 0.5] }; P(C)")


def test_pyagrums_unfilled_tables_are_structure_only():
    import pyagrum as gum

    network = gum.BayesNet()
    network.addVariables(["A", "B"], 2)
    network.addArc("A", "B")
    with pytest.warns(bnql.Warning, match="no probabilities for A and B"):
        assert bnql.from_pyagrum(network).dumps().endswith("cpt A\ncpt B | A\n")


@pytest.mark.parametrize("text", [(DNE % TABLE).replace("node A", "param A"), DNE % ""])
def test_no_prior_is_invented_for_a_param_or_in_an_unfinished_netica_file(text):
    with pytest.warns(bnql.Warning, match="no probabilities for A"):
        session = bnql.loads(text.replace("probs = (0.25, 0.75);", ""), format="dne")
    with pytest.raises(bnql.Error, match="A has no table"):
        session.posterior("A")


def test_a_netica_table_that_is_behind_its_equation():
    text = DNE % f'{TABLE} equation = "p(B | A) = 0.5"; EqnDirty = TRUE;'
    with pytest.warns(bnql.Warning, match="table of B as not built from a current equation"):
        assert bnql.loads(text, format="dne").posterior("B")["y"] == approx(0.4)
    assert bnql.loads(text.replace("TRUE", "FALSE"), format="dne").posterior("B")["y"] == approx(
        0.4
    )


@pytest.mark.parametrize(
    ("name", "old", "finding"),
    [
        ("version3.xml", "<outcome>a1</outcome>", "<OBS>a0</OBS>"),
        ("version3.xml", "<outcome>a1</outcome>", "<PROPERTY>observed a0</PROPERTY>"),
        ("labelled.bif", "{ a0, a1 };", 'property "observed a0" ;'),
        ("flat.dne", "(a0, a1);", "value = 1;"),
    ],
)
def test_a_saved_finding_is_warned_of_and_spared(name, old, finding, tmp_path):
    path = tmp_path / name
    path.write_text((FOLDER / name).read_text().replace(old, old + finding))
    with pytest.warns(bnql.Warning, match="finding that was saved for A is not loaded"):
        session = bnql.load(path)
    assert session.posterior("A")["a0"] == approx(0.25)
    with pytest.raises(bnql.Error, match=r"would lose its findings|cannot save as"):
        session.save(path)
