"""why, against sums over every world."""

import math
import pickle
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from models import session_of

import bnql

TEST = """
var Disease, Cough {yes, no}; var Test {positive, negative}
cpt Disease=yes { 0.1 }
cpt Test=positive | Disease { yes: 0.9; no: 0.2 }
cpt Cough=yes | Disease { yes: 0.5; no: 0.25 }
"""


def test_an_effect_is_the_probability_with_all_minus_that_without_one():
    session = session_of(TEST + "observe Cough=no")
    answer = session.query("why P(Disease=yes | Test=positive) exact")
    assert [(one.variable, one.state, one.exact) for one in answer.items] == [
        ("Test", "positive", Fraction(1, 4) - Fraction(2, 29)),
        ("Cough", "no", Fraction(1, 4) - Fraction(1, 3)),
    ]
    same = session.why({"Disease": "yes"}, evidence={"Test": "positive"}, exact=True)
    assert same.to_dict()["items"] == pickle.loads(pickle.dumps(answer)).to_dict()["items"]
    assert answer.to_dict()["probability"] == 0.25
    assert list(answer.to_pandas()["finding"]) == ["Test=positive", "Cough=no"]
    assert "-1/12" in str(answer)
    assert "Cough=no" in answer._repr_html_()


@pytest.mark.parametrize("seed", range(12))
def test_many_findings_of_every_kind(seed):
    rng, size = random.Random(seed), 9
    parents = [rng.sample(range(at), min(at, 2)) for at in range(size)]
    chances = [
        {row: Fraction(rng.randint(1, 9), 10) for row in product((0, 1), repeat=len(above))}
        for above in parents
    ]
    session = session_of("var " + ", ".join(f"V{at}" for at in range(size)))
    for at, above in enumerate(parents):
        rows = [[1 - chance, chance] for chance in chances[at].values()]
        table = np.reshape(rows, [2] * (len(above) + 1))
        session.add_cpt(f"V{at}", [f"V{one}" for one in above], table)
    target, forced, soft, barred, *seen = rng.sample(range(size), size)
    findings = {f"V{at}=1": lambda world, at=at: world[at] for at in seen}
    findings[f"V{soft} ~ [1, 3]"] = lambda world: 1 + 2 * world[soft]
    findings[f"V{barred}!=1"] = lambda world: 1 - world[barred]
    findings[f"V{target}=0 or V{soft}=0"] = lambda world: not (world[target] and world[soft])
    findings[do := f"do(V{forced}=1)"] = lambda world: world[forced]

    def chance(without):
        totals = [0, 0]
        for world in product((0, 1), repeat=size):
            weight = math.prod(weigh(world) for one, weigh in findings.items() if one != without)
            for at in range(size if weight else 0):
                if at != forced or without == do:
                    one = chances[at][tuple(world[above] for above in parents[at])]
                    weight *= one if world[at] else 1 - one
            totals[world[target]] += weight
        return totals[1] / sum(totals)

    expected = {one: chance(None) - chance(one) for one in findings}
    asked = f"why P(V{target}=1 | {', '.join(findings)})"
    assert {one.finding: one.exact for one in session.query(asked + " exact").items} == expected
    for answer in session.query(asked), session.trace(asked).answer:
        assert {one.finding: one.value for one in answer.items} == pytest.approx(expected)
    assert len(session.explain(asked).passes) < len(findings)


def test_an_intervention_that_the_other_findings_need_has_no_effect_to_give():
    session = session_of("var A, B, C; cpt A = [1, 0]; cpt B=1 iff A=1; cpt C = [0.5, 0.5]")
    answer = session.query("why P(C=1 | do(A=1), B=1)")
    assert [item["value"] for item in answer.to_dict()["items"]] == [0, None]
    assert "undefined" in str(answer)
    with pytest.raises(bnql.ImpossibleEvidence):
        session.query("why P(C=1 | B=1)")


def test_no_findings_and_a_variable_called_why():
    session = session_of("var why; cpt why = [0.75, 0.25]")
    assert "no findings" in str(session.query("why P(why=1)"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("why P(Disease | Cough=no)", "Disease needs a state"),
        ("why P(Disease=yes | Cough)", "Cough needs a state"),
        ("why mpe(Cough=no)", "one probability"),
        ("why P(Cough=no) + 1", "one probability"),
    ],
)
def test_only_a_single_probability_is_explained(text, message):
    with pytest.raises(bnql.Error, match=message):
        session_of(TEST).run(text)


@pytest.mark.parametrize("count", [3, 6])
@pytest.mark.parametrize("asked", ["H=1", "H=0", "H=1 or Never=1"])
@pytest.mark.parametrize("clause", ["", "exact"])
def test_the_odds_show_evidence_that_is_too_strong_to_have_an_effect(count, asked, clause):
    ratios = [Fraction(1, 9), 10**17, 10**18, 1, 2, Fraction(1, 4)][:count]
    session = session_of("var H, Never; cpt H=1 { 0.5 }; cpt Never=1 { 0 }")
    for at, ratio in enumerate(ratios):
        session.run(f"var F{at}; cpt F{at}=1 | H {{ 0: 0.1 / ({ratio}); 1: 0.1 }}; observe F{at}=1")
    answer = session.query(f"why P({asked}) {clause}")
    found = {one["variable"]: one["ratio"] for one in answer.to_dict()["items"]}
    power = -1 if asked == "H=0" else 1
    expected = {f"F{at}": float(ratio) ** power for at, ratio in enumerate(ratios)}
    assert found == pytest.approx(expected, rel=1e-12, abs=0)
    assert list(found)[:2] == ["F2", "F1"]
    assert list(session.trace(f"why P({asked}) {clause}").answer.to_pandas()["ratio"]) == (
        pytest.approx(list(found.values()))
    )


def test_a_finding_that_settles_the_matter_has_no_finite_ratio():
    session = session_of("var A, B, C; cpt A=1 { 0.5 }; cpt B=1 iff A=1; cpt C=1 { 0.5 }")
    answer = session.why({"A": 1}, evidence={"C": 1, "B": 1})
    assert answer.items[0].ratio == math.inf and math.isnan(answer.items[1].ratio)
    assert [one["ratio"] for one in answer.to_dict()["items"]] == [None, None]
    assert session.why({"A": 0}, evidence={"B": 1}).items[0].ratio == 0
