"""The textbooks' notation, and the graphs that they draw."""

import re
from fractions import Fraction
from itertools import combinations, permutations

import pytest
from models import LECTURE, session_of

import bnql
from bnql.language.completion import suggestions
from bnql.model.description import Description

TEST = """
var Disease {sick, well}; var Test {negative, positive}
cpt Disease=sick {
  1%  # rare
}
cpt Test=positive ∣ Disease { sick: 0.9; else: 1/20 }
"""
MORAL = {"AB", "AC", "AD", "BD", "BC", "BF", "CF", "FG"}


@pytest.mark.parametrize(
    "question",
    [
        "P(sick | positive)",
        "P(not well | not negative)",
        "Pr(¬well ∣ Test≠negative)",
        "P(sick ∧ positive) / P(positive ∧ (sick ∨ well))",
        "partition(sick, positive) / partition(positive)",
        "observe positive; P(sick)",
        "observe negative; P(sick | positive)",
        "var Ill; cpt Ill=1 iff sick; P(Ill=1 | positive)",
    ],
)
def test_every_spelling_gives_bayes_rule(question):
    [answer] = session_of(TEST).run(question + " exact")
    assert answer.exact == Fraction(90, 90 + 495)


def test_a_bare_state_stands_wherever_a_finding_does():
    session = session_of(TEST)
    assert session.query("P(positive | do(sick))") == pytest.approx(0.9)
    assert session.query("mpe(positive)").states == {"Disease": "well"}
    assert session.query("marginals(* | sick)")["Test"]["positive"] == pytest.approx(0.9)


def test_a_variable_comes_before_a_state_of_its_name():
    session = session_of(TEST + "var sick; cpt sick=1 { 1 }")
    assert session.query("P(sick)").values.tolist() == [0, 1]


def test_one_probability_is_a_number_even_where_it_spells_a_state():
    session = session_of("var A, B; cpt A=0 { 1 }; cpt B=0 | A { 0: 0; 1: impossible }")
    assert session.query("P(A=0, B=1)") == 1


def test_partition_sums_unnormalised_weights():
    session = session_of("var A, B; factor A, B { 0, 0: 2; 1, 1: 5; else: 1 }")
    found = session.run("partition(); partition(A=1); partition(A=1, A!=1); partition(A ~ [2, 0])")
    assert found == pytest.approx([9, 6, 0, 6])


def test_map_may_eliminate_its_own_variables_last():
    answer = session_of(LECTURE).query("map(A | B=1, C=1) eliminate A")
    assert answer.states == {"A": "1"}  # 0.3 × 0.4 × 0.33 against 0.7 × 0.1 × 0.25


def drawn(session, path, what):
    session.run(f'draw "{path}" {what}')
    edges = {"": set(), "style": set(), "color": set()}
    for one, other, look in re.findall(r"v(\d) -- v(\d)(?: \[(\w+))?", path.read_text()):
        edges[look].add("ABCDFG"[int(one)] + "ABCDFG"[int(other)])
    return tuple(edges.values())


def test_the_moral_graph_marries_parents(tmp_path):
    assert drawn(session_of(LECTURE), tmp_path / "g.dot", "moral") == (MORAL, set(), set())


@pytest.mark.parametrize("order", list(permutations("ABCDFG"))[::90])
def test_eliminate_governs_the_steps_and_the_fill_in(order, tmp_path):
    edges = set(MORAL)
    for at, variable in enumerate(order):
        around = [one for one in order[at + 1 :] if "".join(sorted(one + variable)) in edges]
        edges |= set(map("".join, combinations(sorted(around), 2)))
    session, question = session_of(LECTURE), f"partition() unpruned eliminate {','.join(order)}"
    assert tuple(step.variable for step in session.run("explain " + question)[0].steps) == order
    assert drawn(session, tmp_path / "g.dot", "induced " + question)[:2] == (MORAL, edges - MORAL)


def test_what_a_question_does_not_use_is_grey(tmp_path):
    _, fill, idle = drawn(session_of(LECTURE), tmp_path / "g.dot", "induced P(G=1) eliminate B")
    assert (fill, idle) == ({"AF"}, {"AD", "BD", "FG"})


def test_a_gate_is_drawn_as_one_table(tmp_path):
    causes = "".join(f"cpt {one}=1 {{ 0.5 }};" for one in "ABCDF")
    gate = "cpt G=1 noisy_or { A=1: .5; B=1: .5; C=1: .5; D=1: .5; F=1: .5 }"
    session = session_of("var A, B, C, D, F, G;" + causes + gate)
    edges, fill, _ = drawn(session, tmp_path / "g.dot", "induced P(G)")
    assert (len(edges), fill) == (15, set())


def test_a_question_without_a_plan_has_no_induced_graph(tmp_path):
    with pytest.raises(bnql.Error, match="no plan"):
        drawn(session_of(LECTURE), tmp_path / "g.dot", "induced 1 + 1")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("what", ["", "moral"])
def test_pictures_use_descriptions_as_text(what, tmp_path):
    session = session_of("var A; cpt A=1 { 0.5 }")
    session.workspace.model.descriptions[0] = Description("<b>&", 'say "\\', (120, 40))
    drawn(session, tmp_path / "g.dot", what)
    dot = (tmp_path / "g.dot").read_text()
    assert "&lt;b&gt;&amp;" in dot and r'tooltip="say &quot;\\\\"' in dot
    assert 'pos="120,-40!"' in dot and "layout=neato" in dot


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("P(Disease | pos", "positive"),
        ("observe ¬si", "sick"),
        ("Pr(Test≠n", "negative"),
        ("cpt Test=positive | Disease { w", "well"),
        ("P(Test) eli", "eliminate"),
        ('draw "g.svg" mo', "moral"),
        ('draw "g.svg" induced par', "partition("),
    ],
)
def test_completion(typed, offered):
    assert [one.text for one in suggestions(typed, session_of(TEST).workspace.model)] == [offered]
