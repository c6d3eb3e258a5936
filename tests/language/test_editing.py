"""change, remove, rename, undo, include and describe, as statements and as methods."""

import copy
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnql
from bnql.language.completion import suggestions

LAWN = """
var Spare {a, b, c}; var Rain, Hose {no, yes}; var Grass {dry, damp, wet}; var Slip, Any {no, yes}
cpt Spare = [1/3, 1/3, 1/3]; cpt Rain = [0.8, 0.2]; cpt Hose = [0.5, 0.5]
cpt Grass | Rain, Hose { no, no: dry; else: [0.1, 0.3, 0.6] }
cpt Slip=yes noisy_or { Grass=wet: 0.5; leak: 0.1 }
cpt Any=yes iff Rain=yes or Hose=yes
"""


@pytest.fixture
def lawn():
    return bnql.loads(LAWN)


def test_change_replaces_only_the_rows_listed(lawn):
    twin = copy.copy(lawn)
    lawn.run("change Grass { yes, *: [1/3, 1/3, rest] }; change Rain=yes { 0.5 }")
    twin.change("Grass", {("yes", "*"): [Fraction(1, 3)] * 3})
    twin.change("Rain", {"no": 0.5, "yes": 0.5})
    assert lawn.dumps() == twin.dumps()
    assert lawn.query("P(Grass=wet) exact").exact == Fraction(1, 6) + Fraction(3, 20)


def test_remove_keeps_the_order_and_the_other_observations(lawn):
    lawn.run('observe Spare=a, Rain=yes or Spare=b, Slip=yes; describe Hose "Garden hose"')
    lawn.remove("Spare", "Any")
    assert list(lawn.marginals()) == list(lawn.variables) == ["Rain", "Hose", "Grass", "Slip"]
    assert lawn.observations == {"Slip": "yes"}
    assert lawn.query("P(Rain=yes)") == pytest.approx(0.2 * 0.37 / (0.6 * 0.37 + 0.4 * 0.1))
    assert lawn.run("show Hose")[0].to_dict()["label"] == "Garden hose"


def test_rename_reaches_rules_and_observations_but_no_old_answer(lawn):
    lawn.run("observe Rain=yes or Hose=yes, Grass=wet")
    before = lawn.posterior("Rain")
    lawn.run("rename Rain to to; rename to=yes to at")
    lawn.rename("Grass", "soaked", state="wet")
    assert "iff to=at or Hose=yes" in lawn.dumps() and "Grass=soaked: 0.5" in lawn.dumps()
    assert lawn.observations == {"to=at or Hose=yes": "to=at or Hose=yes", "Grass": "soaked"}
    assert lawn.posterior("to")["at"] == before["yes"] == pytest.approx(1 / 3)
    assert before.variables == ("Rain",) and list(lawn.marginals())[1] == "to"


def test_factors_follow_edits():
    session = bnql.loads("var A, B, C; factor A { 0: 1; 1: 1 }; factor B, C { 0, 0: 5; else: 1 }")
    saved = session.dumps()
    with pytest.raises(bnql.Error, match="factor over B and C needs it"):
        session.remove("B")
    session.run("remove A; rename B to D")
    assert session.query("P(D=0)") == pytest.approx(0.75)
    session.run("undo; undo")
    assert session.dumps() == saved and session.query("P(B=0)") == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("remove Spare, Rain", "tables of Grass and Any need it"),
        ("rename Rain to Hose", "already a variable Hose"),
        ("rename Grass=dry to wet", "already has a state wet"),
        ('rename Rain to ""', "cannot be empty"),
        ("change Slip { wet: no }", "declared with noisy_or"),
        ("change Grass { yes, *: [1, 1, 1] }", "sums to 3"),
        ("change Grass { yes, *: dry; *, no: wet }", "twice"),
        ("change Grass { yes: dry }", "needs 2"),
        ("change Grass = [1, 0, 0]", "which of its rows"),
        ("change Grass=wet { no, no: 0.5 }", "needs two states"),
        ("change Grass { }", "no rows"),
        ("change Rain = impossible", "every row"),
        ("undo", "nothing to undo"),
    ],
)
def test_a_wrong_edit_changes_nothing(lawn, text, message):
    saved = lawn.dumps()
    with pytest.raises(bnql.Error, match=message):
        lawn.run(text)
    assert lawn.dumps() == saved


def test_include_joins_models_whole_or_not_at_all(lawn, tmp_path):
    pump, saved = tmp_path / "pump.bnql", lawn.dumps()
    pump.write_text('var Pump; cpt Pump=1 | Rain { no: 0; yes: 0.5 }; P(Pump); save "x.bif"')
    lawn.run(f'include "{pump}"')
    assert lawn.query("P(Pump=1)") == pytest.approx(0.1) and not (tmp_path / "x.bif").exists()
    lawn.undo()
    for text, message in [
        ("var New; var Rain {yes, no}", "Rain has the states no and yes in the model"),
        ("var New; cpt Rain = [0.5, 0.5]", "a second one"),
        ('include "pump.bnql"', "loads itself"),
    ]:
        pump.write_text(text)
        with pytest.raises(bnql.Error, match=message):
            lawn.include(pump)
        assert lawn.dumps() == saved
    bnql.loads("var Sun; cpt Sun = [0.4, 0.6]").save(tmp_path / "sun.bif")
    lawn.include(tmp_path / "sun.bif")
    assert lawn.query("P(Sun=1, Rain=yes)") == pytest.approx(0.12)


def test_load_and_fit_are_one_step_each(lawn, tmp_path):
    script, saved = tmp_path / "other.bnql", lawn.dumps()
    script.write_text("var A; var B; undo; cpt A = [0.5, 0.5]")
    lawn.observe({"Hose": "no"})
    lawn.fit({"Rain": ["yes"] * 8}, only="Rain")
    lawn.load(script)
    assert list(lawn.variables) == ["A"]
    lawn.undo()
    assert lawn.query("P(Rain=yes)") == pytest.approx(0.84)
    lawn.undo()
    assert (lawn.dumps(), lawn.observations) == (saved, {"Hose": "no"})


def test_undo_goes_deep_and_shares_the_tables(lawn):
    rows = lawn.workspace.model.tables[3].rows
    lawn.run("".join(f"rename Grass to G{at}; rename G{at} to Grass\n" for at in range(100)))
    assert lawn.workspace.model.tables[3].rows is rows
    twin = pickle.loads(pickle.dumps(lawn))
    lawn.run("undo\n" * 199)
    assert "G0" in lawn.variables and "Grass" in twin.variables


def test_describe_keeps_what_is_left_out(lawn):
    lawn.run('describe Grass "State of the lawn" note "at 7 am" at 120, -40')
    lawn.describe("Grass", note="")
    [whole, one] = lawn.run("show; show Grass")
    said = {key: one.to_dict().get(key) for key in ("label", "note", "position")}
    assert said == {"label": "State of the lawn", "note": None, "position": [120, -40]}
    assert "State of the lawn" in repr(whole) and "at 120, -40" in repr(one)
    with pytest.raises(bnql.Error, match="two finite numbers"):
        lawn.describe("Grass", position=(1, float("nan")))


def test_edits_are_completed(lawn):
    def offered(text):
        return [one.text for one in suggestions(text, lawn.workspace.model)]

    assert offered("change Grass { no, ") == ["no", "yes"]
    assert offered("rename Grass=d") == ["dry", "damp"]
    assert offered("rename Grass ") == ["to"] and offered("rename Grass to ") == []
    assert offered("describe Grass ") == ["at", "note"] and offered("und") == ["undo"]


def random_edit(session, draw, number):
    name, other = (draw(st.sampled_from(list(session.variables))) for _ in range(2))
    first, *rest = session.variables[name]
    stars = ", ".join("*" * len(session.parents(name)))
    edits = [
        f"change {name} {{ {stars}: {first} }}" if stars else f"change {name} = {first}",
        f"remove {name}",
        f"rename {name} to V{number}",
        f"rename {name}={first} to s{number}",
        f'describe {name} "label {number}" at {number}, 0',
        f"observe {name}={first}",
        f"observe {name}={first} or {other}={session.variables[other][-1]}",
        f"forget {name}",
        f"var N{number} {{u, v}}",
        f"cpt {name} | {other} {{ *: {first} }}",
        f"cpt {name} noisy_max({', '.join([first, *rest])}) {{ leak: {first} }}",
    ]
    return draw(st.sampled_from(edits))


def state_of(session):
    try:
        answers = [np.round(table.values, 12).tolist() for table in session.marginals().values()]
    except bnql.Error as error:
        answers = type(error)
    return session.dumps(), list(session.observations.items()), answers


@settings(max_examples=40)
@given(st.data())
def test_random_edits_are_all_undone(data):
    session = bnql.loads(LAWN)
    states = [state_of(session)]
    for number in range(data.draw(st.integers(1, 12))):
        edit = random_edit(session, data.draw, number)
        try:
            session.run(edit)
        except bnql.Error:
            assert state_of(session) == states[-1]
            continue
        if not session.variables:
            session.undo()
        elif not edit.startswith("forget") or state_of(session) != states[-1]:
            states.append(state_of(session))
            afresh = bnql.loads(session.dumps())
            if not session.observations:
                assert state_of(afresh) == states[-1]
    for earlier in states[-2::-1]:
        session.undo()
        assert state_of(session) == earlier
    with pytest.raises(bnql.Error, match="nothing to undo"):
        session.undo()


def test_remove_takes_a_list_of_any_kinds():
    session = bnql.loads("var A, R[t]; let p = 0.5; utility U | A = [p, 1]")
    session.remove(["p", "A", "U", "R"])
    assert not session.variables and not session.parameters
    assert not session.workspace.model.utilities


@pytest.mark.parametrize("names", [(), ([],), (3,), ({"A": "1"},), (["A", "A"],)])
def test_remove_refuses_what_names_no_variable_once(names):
    session = bnql.loads("var A")
    with pytest.raises(bnql.Error):
        session.remove(*names)
    assert list(session.variables) == ["A"]


def test_a_decision_has_no_rows_to_change_from_python_either():
    with pytest.raises(bnql.Error, match="D is a decision"):
        bnql.loads("decision D").change("D", [0.5, 0.5])


@pytest.mark.parametrize(
    ("states", "old", "misleading", "truthful"),
    [
        ("10..20, 20..30", "20..30", "20..100", "20.0..30"),
        ("10..20, 20..30", "20..30", "25", "high"),
        ("low: ..0.2, high: 0.2..", "low", "..30%", "..20%"),
        ("10, big: 50", "10", "20", "small"),
    ],
)
def test_a_state_cannot_be_renamed_to_other_numbers(states, old, misleading, truthful):
    session = bnql.loads(f"var B {{{states}}}; cpt B = [0.25, 0.75]")
    before = session.query(f"P(B={old})")
    with pytest.raises(bnql.Error, match="would not change that"):
        session.run(f"rename B={old} to {misleading}")
    with pytest.raises(bnql.Error, match="would not change that"):
        session.rename("B", misleading, state=old)
    session.run(f"rename B={old} to {truthful}")
    assert session.query(f"P(B={truthful})") == before
