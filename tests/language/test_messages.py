"""What answers, notices and errors say when there is much to say, or something was left out."""

import pytest
from models import AB, COPY, session_of, spell, star

import bnql

BRIEF = "K0=y, K1=y, K2=y, 43 more, K46=y, K47=y"


def test_a_heading_abridges_many_observations_and_the_data_keep_them():
    session, evidence = star([(0.6, 0.5)] * 48)
    session.observe(evidence)
    asked, called = session.query("P(C)"), session.posterior("C")
    assert repr(asked).splitlines()[0] == f"P(C)   [observed: {BRIEF}]"
    assert repr(called).splitlines()[0] == f"P(C | {BRIEF})"
    assert asked.to_dict()["observed"] == spell(evidence).split(", ")
    assert called.to_dict()["query"] == f"P(C | {spell(evidence)})"
    assert spell(evidence) in " ".join(repr(session.run("show")[0]).split())


def test_a_likelihood_counts_as_one_finding_in_a_heading():
    session, evidence = star([(0.6, 0.5)] * 20)
    answer = session.posterior("C", likelihood=dict.fromkeys(evidence, (2, 1)))
    assert "K2 ~ [2, 1], 15 more, K18 ~ [2, 1], K19 ~ [2, 1])" in repr(answer)


def test_a_failed_assertion_names_only_the_observations_that_applied():
    session = session_of(COPY + "observe A=y, Child=y")
    with pytest.raises(bnql.AssertionFailed) as caught:
        session.run("assert P(B=y | Child=n) == 0.3")
    assert caught.value.message.endswith("is 1 and the right side is 0.3, having observed A=y")
    assert "within" not in str(caught.value)


def test_a_clash_from_python_brackets_its_alternatives():
    session = session_of(AB + "observe A=y or B=y")
    with pytest.raises(bnql.ImpossibleEvidence, match=r"B=n and \(A=y or B=y\) cannot") as caught:
        session.mpe(evidence={"A": "n", "B": "n"})
    assert caught.value.findings == ("A=n", "B=n", "A=y or B=y")


@pytest.mark.parametrize("mode", ["explain", "trace"])
def test_a_long_order_shows_where_elimination_starts(mode):
    names = [f"X{number}" for number in range(40)]
    tables = [f"cpt X{at + 1}=1 | X{at} {{ 0: 0.2; 1: 0.7 }}" for at in range(39)]
    session = session_of("\n".join([f"var {', '.join(names)}; cpt X0=1 {{ 0.5 }}", *tables]))
    [plan] = session.run(f"{mode} P(X39) order {', '.join(reversed(names))}")
    shown = " ".join(repr(plan).split())
    assert "order X39, X38, X37, X36, X35, 17 more, X17," in shown
    assert "X1, X0 (processed from last to first)" in shown
    if mode == "explain":
        assert f"{plan.planners.order[-1]}: width" in shown


@pytest.mark.parametrize("path", ["m.bnql", "m.bif"])
def test_save_says_that_it_left_the_observations_out(command, caplog, path):
    notice = "the observations are left out of what is saved: B=y"
    assert command("-e", f'{AB} save "{path}"') == (0, "", "")
    assert command("-e", f'{AB} observe B=y; save "{path}"') == (0, "", f"note: {notice}\n")
    session = session_of(AB + "observe B=y")
    with caplog.at_level("INFO", "bnql"):
        session.save(path)
        session.dumps()
    assert caplog.messages == [notice, notice]
