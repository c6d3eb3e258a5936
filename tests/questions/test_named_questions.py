"""Stored answers, named questions, and several parameters in one `let`."""

import pickle
from fractions import Fraction

import pytest

import bnql
from bnql.inference.time.mentions import Mentions
from bnql.language.completion import suggestions

MODEL = """
let p = 0.5; var Cured, Other; cpt Cured=1 { p }; cpt Other=1 { 0.25 }
decision D {none, treat}
utility U | D, Cured { none, *: 0.2; treat, 0: 0; treat, 1: 1 }
"""
GAIN = "eu(D=treat) - eu(D=none)"  # which is p - 0.2
ICERS = pytest.approx([10000, 10000 / 3, 2000])
WEATHER = "var R[t]; cpt R[0]=1 { 0.5 }; cpt R[t]=1 | R[t-1] { 0: 0; 1: q }"


@pytest.fixture
def session():
    return bnql.loads(f"{MODEL}let gain := {GAIN}; let icer = 1000 / gain")


def icers(session):
    return session.sweep("icer", "p", 0.3, 0.7, 3).values


def test_varying_nothing_but_a_stored_answer_is_an_error_that_offers_the_cure():
    session = bnql.loads(f"{MODEL}let gain = {GAIN}; let icer = 1000 / gain")
    for text in ("sweep icer for p", "solve icer == 2000 for p", "sweep icer * P(Other=1) for p"):
        with pytest.raises(bnql.Error, match=r"(?s)nothing here varies.*let gain := "):
            session.run(text)
    assert session.sweep("icer", "gain", 0.1, 0.5, 3).values == ICERS
    session.define("gain", GAIN)
    assert icers(session) == ICERS
    session.undo()
    assert session.parameters["icer"] == pytest.approx(10000 / 3)


@pytest.mark.parametrize("is_text", [True, False])
def test_a_baseline_is_held_and_said_to_be(is_text):
    session = bnql.loads(MODEL)
    session.let("base", "eu()" if is_text else session.expected_utility())
    swept, solved = session.sweep("eu() - base", "p", steps=3), session.solve("eu() == 2*base", "p")
    assert swept.values == pytest.approx([-0.3, 0, 0.5]) and solved == 1
    for answer in swept, pickle.loads(pickle.dumps(solved)):
        assert answer.to_dict()["held"] == ["base"]
        assert "held fixed: the stored answer in base" in repr(answer)
    session.let("base", 0.5)
    assert "held" not in session.sweep("eu() - base", "p").to_dict()


def test_a_named_question_is_asked_at_each_use(session):
    assert icers(session) == ICERS
    assert session.solve("icer == 2000", "p") == pytest.approx(0.7)
    session.run("let p = 0.6; assert gain == 0.4")
    assert session.query("icer exact").exact == 2500
    assert session.query("gain", evidence={"Cured": 1}) == pytest.approx(0.8)
    session.run("observe Cured=0")
    assert session.query("gain").to_dict()["observed"] == ["Cured=0"]
    assert session.query("sensitivity(Other=1)").items
    assert session.trace("gain").answer == pytest.approx(-0.2)


def test_a_named_question_keeps_its_clauses(session):
    session.run("let worth := voi(Cured) before D exact; let treated := P(D=treat) optimal")
    assert session.query("worth").exact == Fraction(1, 10)
    assert session.query("worth + treated + P(Other=1)") == pytest.approx(1.35)


def test_named_questions_are_shown_saved_and_renamed(session, tmp_path):
    session.run("let odd := (p) * P(Other=1 |  # soft\n Other ~ [p, 50%])\nrename p to r")
    written = {"gain": GAIN, "icer": "1000 / gain", "odd": "(r) * P(Other=1 | Other ~ [r, 50%])"}
    assert session.questions == session.run("show")[0].to_dict()["questions"] == written
    assert session.parameters == {"r": 0.5} and GAIN in repr(session.run("show")[0])
    shown = session.run("show gain; show r")
    assert [one.to_dict()["value"] for one in shown] == [None, 0.5]
    assert f"let gain := {GAIN}" in repr(shown[0])
    for _ in range(2):  # a file that holds them may be saved over
        session.run(f'save "{(tmp_path / "m.bnql").as_posix()}"')
    assert f"let gain := {GAIN}\n" in session.dumps()
    included = bnql.loads("var Z")
    included.include(tmp_path / "m.bnql")
    for twin in bnql.load(tmp_path / "m.bnql"), pickle.loads(pickle.dumps(session)), included:
        twin.run("rename r to p; rename gain to more")
        assert icers(twin) == ICERS and twin.query("odd") == pytest.approx(0.125)


def test_a_question_that_can_no_longer_be_asked_says_why_and_is_still_saved(session):
    session.run("rename D to Choice")
    session = bnql.loads(session.dumps())
    with pytest.raises(bnql.Error, match="in icer: in gain: there is no variable D") as caught:
        session.query("1 + icer")
    assert caught.value.place.column == 5
    session.run("rename Choice to D")
    assert icers(session) == ICERS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cpt Other=1 { gain }", "no table"),
        ("utility V = 2 * icer", "no table"),
        ("P(Cured=1 | Other ~ [gain, 1])", "likelihood"),
        ("let p := P(Other=1)", "the table of Cured would use a named question"),
        ("let p = gain", "the table of Cured would use a named question"),
        ("let gain := icer + 1", "cycle"),
        ("let new := new", "cycle"),
        ("let new := P(Curd=1)", "no variable Curd"),
        ("let new := P(Cured)", "single number"),
        ("let new := nothing", "no parameter"),
        ("let new := P(Cured=1) approximate", "cannot hold `approximate`"),
        ("let a, b := P(Cured=1)", "one question at a time"),
        ("remove gain", "used by icer"),
        ("sweep icer for gain", "cannot be varied"),
        ("let a, b = 1", "2 names but 1 value"),
        ("let a = 0,5", "decimals with a point"),
        ("let a, a = 1, 2", "twice"),
        ("let a, b = b, a", "cycle"),
        ("let a, p = 1, 2", "with a = 1 and p = 2"),
    ],
)
def test_a_mistake_changes_nothing(session, text, message):
    before = session.dumps()
    with pytest.raises(bnql.Error, match=message):
        session.run(text)
    assert session.dumps() == before


@pytest.mark.parametrize(("formula", "message"), [("{0} + 1", "deep"), ("{0} + {0}", "1,000")])
def test_nesting_is_bounded(formula, message):
    chain = "".join(f"let a{at + 1} = {formula.format(f'a{at}')}\n" for at in range(100))
    start = f"let q = 0.5; {WEATHER}; let a0 = 1\n"
    for text in (f"let a0 := P(R[1]=1)\n{chain}", f"{chain}let a0 := P(R[1]=1)"):
        session = bnql.loads(start)
        with pytest.raises(bnql.Error, match=message):
            session.run(text)
        assert bnql.loads(session.dumps()).query("a5") == session.query("a5") > 0


def test_the_deepest_brackets_can_stand_beside_a_named_question():
    session = bnql.loads(f"let q = 0.5; {WEATHER}; let wet := P(R[0]=1)")
    assert session.query(f"wet + {'(1 + 2 * -' * 59}1{')' * 59}") == pytest.approx(-(2**60) / 3)


def test_a_named_question_can_mention_steps():
    session = bnql.loads(f"let q = 0.5; {WEATHER}; let wet := P(R[1 to 3]=1); let half = wet / 2")
    assert session.query("wet") == pytest.approx(1 / 16)
    assert session.sweep("half", "q", steps=3).values == pytest.approx([0, 1 / 32, 1 / 4])
    assert session.solve("wet == 0.004", "q") == pytest.approx(0.2)
    session.run("observe R[2]=1; assert wet == 0.5")


def test_a_let_that_asks_nothing_unrolls_nothing(monkeypatch):
    monkeypatch.delattr(Mentions, "unrolled")
    session = bnql.loads(f"let q = 0.5; {WEATHER}; let x = 2 * q; let q = 0.25")
    assert session.parameters == {"q": 0.25, "x": 0.5}


def test_several_parameters_are_set_in_one_step():
    session = bnql.loads("let a, b = 0.5, 0.4; var X {x, y, z}; cpt X = [a, b, rest]")
    session.run("let a, b = 0.7, 0.1")
    assert session.query("P(X)").values == pytest.approx([0.7, 0.1, 0.2])
    session.let({"b": 0.8, "a": 0.1})
    assert session.query("P(X)").values == pytest.approx([0.1, 0.8, 0.1])
    session.let({"a": "c / 2", "b": "P(X=x)", "c": 1.5})
    assert session.query("P(X)").values == pytest.approx([0.75, 0.1, 0.15])
    session.undo()
    assert session.parameters == {"a": 0.1, "b": 0.8}


def test_a_faint_parameter_is_read_back():
    saved = bnql.loads("var A; let a = 3e-400").dumps()
    assert bnql.loads(saved).query("a").fraction == Fraction("3e-400")


def test_named_questions_are_completed_outside_tables(session):
    def offered(text):
        return [one.text for one in suggestions(text, session.workspace.model)]

    for text in ("sweep ga", "let x := 1 + ga", "let p, ga", "let a, b = 1, ga"):
        assert offered(text) == ["gain"]
    assert offered("let x := P(Cu") == ["Cured"] and not offered("cpt Other=1 { ga")
