"""Decisions as they are typed. The values are worked out by hand, or are the textbooks'."""

from fractions import Fraction
from functools import cache

import pytest
from models import ROOT
from pytest import approx

import bnql

UMBRELLA = """
var Weather {dry, rain}; var Forecast {sunny, cloudy, rainy}
cpt Weather=rain { 0.3 }
cpt Forecast | Weather { dry: [0.7, 0.2, 0.1]; rain: [0.15, 0.25, 0.6] }
decision Umbrella {take, leave}
utility Comfort | Umbrella, Weather = [20, 70, 100, 0]
"""
INFORMED = UMBRELLA.replace("leave}", "leave} | Forecast")
TIE = """
var X {a, b, c}; cpt X = [0.1, 0.2, 0.7]
decision D {safe, bet}
utility U | D, X { safe, *: 0.3; bet, c: 0; else: 1 }
"""
INSPECTION = """
var Part {sound, faulty}; var Report {good, bad, none}
decision Inspect {yes, no}
decision Repair {yes, no} | Report
cpt Part=faulty { 20% }
cpt Report | Part, Inspect { sound, yes: good; faulty, yes: [0.1, 0.9, 0]; *, no: none }
utility Fee | Inspect { yes: -5; no: 0 }
utility Loss | Repair, Part { yes, *: -30; no, faulty: -100; no, sound: 0 }
"""
SIGNAL = """
var Bad, Signal {no, yes}
decision Test {no, yes}
decision Repair {no, yes} | Test, Signal
cpt Bad=yes { 0.2 }
cpt Signal=yes | Test, Bad { yes, yes: 0.9; yes, no: 0.1; no, *: 0 }
utility Fee | Test = [0, -2]
utility Loss | Repair, Bad = [0, -100, -30, -30]
"""
OIL = (ROOT / "examples" / "oil.bnql").read_text().partition("# Test, and")[0]
MODELS = {
    "oil": OIL,
    "umbrella": UMBRELLA,
    "informed": INFORMED,
    "tie": TIE,
    "inspection": INSPECTION,
    "signal": SIGNAL,
}


@cache
def reopened(name):
    return bnql.loads(bnql.loads(MODELS[name]).dumps())


def rules(policy, decision):
    [found] = [one for one in policy.to_dict()["decisions"] if one["decision"] == decision]
    return found["rules"]


@pytest.mark.parametrize(
    ("model", "asked", "value"),
    [
        ("oil", "eu()", "45/2"),
        ("oil", "eu(Test=no)", "20"),
        ("oil", "eu(do(Test=no))", "20"),
        ("oil", "eu(Test=yes, Result=open)", "160/7"),
        ("oil", "eu(Test=yes, open)", "160/7"),
        ("oil", "eu(Drill=yes | Test=yes, Result=diffuse)", "-1660/41"),
        ("oil", "eu(Oil!=dry)", "110"),
        ("oil", "eu(Oil ~ [0, 1, 1])", "110"),
        ("oil", "eu(do(Oil=wet))", "50"),
        ("oil", "eu(Test=yes) - eu(Test=no)", "5/2"),
        ("oil", "voi(Oil)", "65/2"),
        ("oil", "voi(Oil) before Drill", "65/2"),
        ("oil", "voi(Oil | Test=no) before Drill", "35"),
        ("oil", "P(Result=closed | Test=yes)", "6/25"),
        ("oil", "P(Drill=yes) optimal", "59/100"),
        ("oil", "P(Drill=yes | Oil=dry) optimal", "2/5"),
        ("umbrella", "eu()", "70"),
        ("umbrella", "eu(take)", "35"),
        ("umbrella", "voi(Weather)", "21"),
        ("umbrella", "voi(Forecast)", "7"),
        ("informed", "eu()", "77"),
        ("informed", "voi(Weather)", "14"),
        ("tie", "eu()", "3/10"),
        ("tie", "voi(X)", "21/100"),
        ("tie", "P(D=safe) optimal", "1"),
        ("inspection", "eu()", "-62/5"),
        ("inspection", "eu(Inspect=no)", "-20"),
        ("inspection", "eu(Inspect=yes, Report=good)", "-305/41"),
        ("inspection", "P(Repair=yes) optimal", "9/50"),
        ("inspection", "voi(Part)", "32/5"),
        ("signal", "eu()", "-59/5"),
        ("signal", "eu(Test=no)", "-20"),
    ],
)
def test_known_values_hold_after_saving(model, asked, value):
    session = reopened(model)
    assert session.query(asked) == approx(float(Fraction(value)))
    assert session.query(f"{asked} exact").exact == Fraction(value)


def test_a_policy_as_json():
    policy = reopened("oil").query("decide()")
    assert policy.to_dict()["kind"] == "policy" and policy.value == approx(22.5)
    assert [rule["choose"] for rule in rules(policy, "Test")] == ["yes"]
    drilling = {rule["when"]["Result"]: rule for rule in rules(policy, "Drill")}
    assert [drilling[one]["choose"] for one in ("closed", "open", "diffuse")] == [
        "yes",
        "yes",
        "no",
    ]
    assert drilling["open"]["utilities"] == approx({"yes": 230 / 7, "no": 0})


def test_a_table_of_options_and_a_ranking():
    assert dict(reopened("oil").query("eu(Test)")) == approx({"yes": 22.5, "no": 20})
    ranked = reopened("umbrella").query("voi(*)").items
    assert [(one.variable, one.value) for one in ranked] == [
        ("Weather", approx(21)),
        ("Forecast", approx(7)),
    ]


def test_observations_apply_and_a_question_may_set_them_aside():
    session = bnql.loads(OIL + "observe Test=yes, Result=diffuse")
    assert session.query("eu()") == approx(-10)
    assert dict(session.query("eu(Drill)")) == approx({"yes": -1660 / 41, "no": -10})
    assert session.query("eu(Result=closed)") == approx(77.5)
    session.run("forget Result")
    assert dict(session.query("eu(Test)")) == approx({"yes": 22.5, "no": 20})


def test_before_stays_with_its_side_of_a_comparison():
    session = bnql.loads(
        "var X; cpt X = [0.5, 0.5]; decision A, B\n"
        "utility U | A, X = [2, 0, 0, 2]; utility V | B, X = [6, 0, 0, 6]"
    )
    session.run(
        "assert voi(X) before A == 4; assert voi(X) == 3 before B\n"
        "assert voi(X) before B == voi(X) - 1; assert voi(X) before A > voi(X) before B\n"
        "assert voi(X) before B < eu(); assert P(A=0) optimal == P(B=0) optimal"
    )


def test_utilities_follow_parameters():
    session = bnql.loads(OIL)
    swept = session.query("sweep eu() for price from 0 to 20 steps 3")
    assert swept.values == approx([32.5, 22.5, 20])
    assert session.query("solve eu(Test=yes) == eu(Test=no) for price from 0 to 50") == approx(12.5)
    swept = session.query("sweep P(Test=yes) optimal for price from 0 to 20 steps 3")
    assert swept.values == approx([1, 1, 0])
    session = bnql.loads(session.dumps() + "rename price to fee; let fee = 4")
    assert session.query("eu()") == approx(28.5)
    with pytest.raises(bnql.Error, match=r"used by .*Cost"):
        session.run("remove fee")


@pytest.mark.parametrize("body", ["= -2.5", "{ -2.5 }", "= [-5/2]", "= 1 - 3.5"])
def test_a_utility_without_parents_adds_a_constant(body):
    session = bnql.loads(f"{UMBRELLA}utility Fare {body}")
    assert bnql.loads(session.dumps()).query("eu()") == approx(67.5)


@pytest.mark.parametrize("body", ["{ leave: impossible; take: 0 }", "= [0, impossible]"])
def test_a_forbidden_choice_is_never_made(body):
    session = bnql.loads(bnql.loads(f"{UMBRELLA}utility Rule | Umbrella {body}").dumps())
    [rule] = rules(session.query("decide()"), "Umbrella")
    assert rule["choose"] == "take" and rule["utilities"] == {"take": approx(35), "leave": None}
    assert session.run("show Rule")[0].to_dict()["values"] == [0, None]
    with pytest.raises(bnql.Error, match="Umbrella"):
        session.query("eu(Umbrella=leave)")


@pytest.mark.parametrize(
    ("edit", "value"),
    [
        ("change Comfort { leave, rain: -200 }", 35),
        ("change Comfort { leave, *: impossible }", 35),
        ("change Comfort = [1, 1, 2, 2]", 2),
        ("utility Comfort | Weather { dry: 10; else: 0 }", 7),
        ("decision Umbrella | Forecast", 77),
        ("rename Comfort to Joy; rename Umbrella to Brolly; rename Brolly=take to carry", 70),
        ("remove Forecast", 70),
        ("remove Comfort, Weather, Forecast; utility V | Umbrella = [1, 2]", 2),
        ('describe Comfort "How it feels" at 1, 2; describe Umbrella note "at the door"', 70),
    ],
)
def test_edits_are_saved_and_undone(edit, value):
    session = bnql.loads(UMBRELLA)
    before = session.dumps()
    session.run(edit)
    assert session.query("eu()") == approx(value)
    assert session.dumps() == bnql.loads(session.dumps()).dumps() != before
    for _ in range(edit.count("; ") + 1 - edit.count("; else")):
        session.undo()
    assert session.dumps() == before


def test_options_may_be_numbers_and_what_is_known_may_be_an_interval():
    session = bnql.loads(
        "var Demand {0..10, 10..20}; cpt Demand = [0.25, 0.75]; decision Stock {1 to 2} | Demand\n"
        "utility Profit | Demand, Stock { 0..10, 1: 3; 10..20, 2: 7; else: -1 }"
    )
    assert session.query("eu()") == approx(6)
    assert session.query("eu(Demand=4.5)") == approx(3)
    assert session.query("mean(Stock) optimal") == approx(1.75)


@pytest.mark.parametrize(
    "word", ["decision", "utility", "optimal", "before", "eu", "voi", "decide"]
)
def test_the_new_words_are_still_names(word):
    session = bnql.loads(
        f"decision {word} {{{word}, x}}; var Y; cpt Y = [0.5, 0.5]\n"
        f"utility U | {word}, Y {{\n {word}, 0: 4\n x, 1: 2\n else: 0 }}"
    )
    assert session.query(f"voi(Y) before {word}") == approx(1)
    assert session.query(f"P({word}={word}) optimal") == approx(1)


def test_show():
    model, drill, cost = bnql.loads(OIL).run("show; show Drill; show Cost")
    assert "4 variables (2 decisions), 4 links, 2 utilities" in str(model)
    assert model.to_dict()["utilities"]["Payoff"] == {"parents": ["Drill", "Oil"]}
    assert drill.to_dict()["table"] == "decision" and "knows: Test, Result" in str(drill)
    assert cost.to_dict()["values"] == [-10, 0]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("decision D | Oil {a, b}", "options come before the bar"),
        ("decision D {a b}", "commas"),
        ("decision Oil {dry, wet, soaking}", "Oil"),
        ("decision Test | Drill", "cycle"),
        ("decision D {a, b} | Cost", "Cost is a utility"),
        ("utility Oil = 1", "Oil"),
        ("utility U | Test", "write utility"),
        ("utility U | Test = [1,000]", "separators"),
        ("utility U | Test = [-inf, 0]", "impossible"),
        ("utility U | Test, Oil = [[1, 2, 3], [4, 5, 6]]", "flat list"),
        ("utility U | Test = 5", "needs a number for each"),
        ("utility U | Test = [1, 2, 3]", "3 entries.*needs 2"),
        ("utility U | Test { yes: 1 }", "no row for Test=no"),
        ("utility U | Test { yes: [1, 2]; no: 0 }", "one number"),
        ("utility U | Test { yes: $5; no: 0 }", "without a currency sign"),
        ("utility U | Test { yes: 1,000; no: 0 }", "separators"),
        ("utility U | Test { yes: 1, no: 0 }", "separate rows"),
        ("utility U { yes: 1; no: 0 }", "no parents"),
        ("cpt Drill = [0.5, 0.5]", "decision"),
        ("change Drill { yes, *: yes }", "decision"),
        ("remove Drill", "Payoff"),
        ("rename Cost to Oil", "already"),
        ("rename Oil to Cost", "already"),
        ("P(Cost)", "Cost is a utility"),
        ("P(Drill)", "optimal"),
        ("decide(Drill)", r"eu\(Drill\)"),
        ("decide(Result=open)", "Test"),
        ("eu(Oil)", "not a decision"),
        ("eu(Drill | Result)", "needs a state"),
        ("voi(Result)", "Test"),
        ("voi()", "one variable"),
        ("voi(Oil) before Result", "not a decision"),
        ("eu() before Drill", "only goes with voi"),
        ("EU(Test)", "eu"),
        ("decide", r"decide\(\)"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(typed, said):
    session = bnql.loads(OIL)
    with pytest.raises(bnql.Error, match=said) as caught:
        session.run(typed)
    assert caught.value.place and session.dumps() == reopened("oil").dumps()


@pytest.mark.parametrize("asked", ["decide()", "eu(Test)", "voi(Oil)", "P(Drill) optimal"])
def test_a_question_can_be_explained_and_traced(asked):
    session = reopened("oil")
    assert session.explain(asked).operations > 0
    assert (
        str(session.trace(asked).answer).splitlines()[1:]
        == (str(session.query(asked)).splitlines()[1:])
    )
