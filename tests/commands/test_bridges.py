import sys

import numpy as np
import pyagrum as gum
import pytest

import bnql
from bnql.commands.files import bridges
from bnql.commands.files.networks import dumps_network, loads_network
from bnql.inference.limits import Limits
from bnql.inference.solver import Solver

BIF = """
variable C { type discrete [2] { z, a }; }
variable A { type discrete [2] { 1, 0 }; }
variable B { type discrete [3] { "x y", "[1,2]", é }; }
variable One { type discrete [1] { only }; }
probability (A) { table 0.25, 0.75; }
probability (B) { table 0.2, 0.3, 0.5; }
probability (One | A) { table 1, 1; }
probability (C | B, One, A) { table 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4; }
"""
GATE = """<smile><nodes>
<cpt id="A"><state id="y"/><state id="n"/><probabilities>0.5 0.5</probabilities></cpt>
<noisymax id="B"><state id="y"/><state id="n"/><parents>A</parents>
<parameters>0.8 0.2 0 1 0.1 0.9</parameters></noisymax></nodes></smile>"""
IMPOSSIBLE = """
variable A { type discrete [2] { y, n }; } variable B { type discrete [2] { y, n }; }
probability (A) { table 1, 0; } probability (B | A) { (y) 0.3, 0.7; (n) 0, 0; }
"""


def quiet(kind, message):
    raise AssertionError(message)


def solver_of(text, format="bif"):
    return Solver(loads_network(text, format, quiet), Limits(None, None))


def dumped(model):
    return dumps_network(Solver(model, Limits(None, None)), "bnql", quiet)


@pytest.mark.parametrize("format", ["BIF", ".bif", ".XmlBif", "net"])
def test_text_goes_out_and_back(format):
    solver = solver_of(BIF)
    text = dumps_network(solver, format, lambda *_: None)
    assert dumped(loads_network("\ufeff" + text, format, quiet)) == dumped(solver.model)


@pytest.mark.parametrize(
    ("text", "format", "message"),
    [
        (BIF, "csv", "cannot read the format 'csv'"),
        (BIF, None, "cannot read the format None"),
        (b"", "bif", "not bytes"),
        ("<bif>\ud800", "xml", "no character"),
    ],
)
def test_bad_text_or_format_is_refused(text, format, message):
    with pytest.raises(bnql.Error, match=message):
        loads_network(text, format, quiet)


def test_pyagrum_gets_the_same_model_and_gives_it_back():
    solver = solver_of(BIF)
    network = bridges.to_pyagrum(solver, quiet)
    assert network.cpt("C")[{"B": "[1,2]", "One": 0, "A": 1}].tolist() == [0.4, 0.6]
    assert gum.getPosterior(network, target="C", evs={})[0] == pytest.approx(0.435)
    assert dumped(bridges.from_pyagrum(network, quiet)) == dumped(solver.model)


def test_pyagrums_other_variables_go_by_their_labels():
    network = gum.fastBN("R[2,4]->I{1|5|9}<-D[0.0,0.5,2.0];N{0.5|1.5}")
    model = bridges.from_pyagrum(network, quiet)
    assert model.states == {name: network.variable(name).labels() for name in "RIDN"}
    row = model.tables[model.by_name["I"].index].rows[3]
    assert row == pytest.approx(network.cpt("I")[{"R": 1, "D": 1}])


def test_pyagrums_gates_become_tables():
    network = gum.fastBN("A;B")
    network.addOR(gum.LabelizedVariable("C", "", 2))
    network.addArcs([("A", "C"), ("B", "C")])
    assert bridges.from_pyagrum(network, quiet).tables[2].rows[:, 1].tolist() == [0, 1, 1, 1]


def test_a_gate_becomes_a_table_with_a_warning():
    told = []
    network = bridges.to_pyagrum(solver_of(GATE, "xdsl"), lambda _, text: told.append(text))
    assert network.cpt("B").toarray() == pytest.approx(np.array([[0.82, 0.18], [0.1, 0.9]]))
    assert "full table" in told[0]


def test_an_impossible_row_is_zeros_in_pyagrum():
    told, solver = [], solver_of(IMPOSSIBLE)
    network = bridges.to_pyagrum(solver, lambda _, text: told.append(text))
    assert "zeros" in told[0]
    assert dumped(bridges.from_pyagrum(network, quiet)) == dumped(solver.model)
    network.cpt("A").fillWith([0.5, 0.5])
    with pytest.raises(bnql.Error, match="A=n"):
        bridges.from_pyagrum(network, quiet)


def test_what_cannot_cross_is_refused(monkeypatch):
    with pytest.raises(bnql.Error, match="pyAgrum cannot hold factors"):
        bridges.to_pyagrum(solver_of("MARKOV 1 2 1 1 0 2 3 4", "uai"), quiet)
    with pytest.raises(bnql.Error, match="expected a BayesNet of pyAgrum, not str"):
        bridges.from_pyagrum("asia.bif", quiet)
    monkeypatch.setitem(sys.modules, "pgmpy.models", None)
    with pytest.raises(bnql.Error, match="needs pgmpy"):
        bridges.to_pgmpy(solver_of(BIF), quiet)


@pytest.mark.filterwarnings("ignore")
def test_pgmpy_gets_the_same_model_and_gives_it_back():
    pytest.importorskip("pgmpy")
    solver = solver_of(BIF)
    network = bridges.to_pgmpy(solver, quiet)
    assert network.check_model()
    assert network.get_cpds("C").get_value(C="z", B="[1,2]", One="only", A="0") == 0.4
    assert dumped(bridges.from_pgmpy(network, quiet)) == dumped(solver.model)
    with pytest.raises(bnql.Error, match="pgmpy cannot hold the impossible rows of B"):
        bridges.to_pgmpy(solver_of(IMPOSSIBLE), quiet)


@pytest.mark.filterwarnings("ignore")
def test_pgmpys_names_become_text_and_states_are_matched_by_name():
    network = pytest.importorskip("pgmpy.models").DiscreteBayesianNetwork([(7, "B")])
    cpd = pytest.importorskip("pgmpy.factors.discrete").TabularCPD
    network.add_cpds(cpd(7, 2, [[0.4], [0.6]], state_names={7: [True, False]}))
    with pytest.raises(bnql.Error, match="no TabularCPD for B"):
        bridges.from_pgmpy(network, quiet)
    values = [[0.1, 0.2], [0.9, 0.8]]
    network.add_cpds(cpd("B", 2, values, [7], [2], {7: [False, True], "B": [0, 1]}))
    model = bridges.from_pgmpy(network, quiet)
    assert model.states == {"7": ("True", "False"), "B": ("0", "1")}
    assert model.tables[1].rows.tolist() == [[0.2, 0.8], [0.1, 0.9]]
    network.add_cpds(cpd("B", 2, values, [7], [2]))
    with pytest.raises(bnql.Error, match="the states 0 and 1"):
        bridges.from_pgmpy(network, quiet)
