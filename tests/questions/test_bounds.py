"""With too small a budget for the exact answer, the bounds hold the one that enumeration gives."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import AB, grid, session_of
from oracle import Oracle, call
from pytest import approx

import bnql
from bnql.engine.deadline import time_limit
from bnql.inference.bounds import tightening

seeds, flags = st.randoms(use_true_random=True), st.booleans()


def holds(lower, truth, upper):
    """Bounds that are equal are the exact answer, rounded as any other."""
    if lower == upper:
        return lower == approx(float(truth), rel=1e-9, abs=1e-300)
    return lower <= truth <= upper


@settings(max_examples=settings().max_examples // 2)
@given(seeds, flags, flags, st.sampled_from([1, 8, 30]))
def test_bounds_hold_on_random_models(rng, factors, extreme, budget):
    oracle = Oracle(rng, gates=True, factors=factors, extreme=extreme)
    findings, session = oracle.evidence(rich=True), session_of(oracle.source, max_cost=budget)
    targets, event = oracle.some(oracle.names, 1, 2), oracle.event(oracle.names)
    if not oracle.total(findings):
        return

    def ask(function, left):
        return session.query(call(function, left, findings) + " approximate")

    table, posterior = ask("P", targets), oracle.posterior(targets, findings)
    assert table.values.sum() == approx(1) and all(
        map(holds, table.lower.flat, posterior.values(), table.upper.flat)
    )
    assert (table.lower <= table.values).all() and (table.values <= table.upper).all()
    for name, one in ask("marginals", ["*"]).items():
        assert all(map(holds, one.lower, oracle.posterior([name], findings).values(), one.upper))
    chance = ask("P", [event.text])
    assert holds(
        chance.lower, oracle.total([*findings, event]) / oracle.total(findings), chance.upper
    )
    assert chance.lower <= chance <= chance.upper
    best = ask("map", targets)
    assert holds(best.lower, max(posterior.values()), best.upper)
    assert best.lower <= posterior[tuple(best.states.values())] * (1 + 1e-9) + 1e-300


def spin_glass(rng, count, zeros, **limits):
    """A session, and the logarithm of the weight of every combination of states."""
    session, sizes = bnql.Session(**limits), rng.integers(2, 4, count)
    logs = np.zeros(sizes)
    for number, size in enumerate(sizes):
        session.add_variable(f"V{number}", range(size))
    for first in range(count):
        for second in range(first + 1, count):
            if second == first + 1 or rng.random() < 0.7:
                table = np.exp(rng.normal(0, rng.choice([0.2, 2, 40]), sizes[[first, second]]))
                table[-1, rng.integers(sizes[second])] *= rng.random() > zeros
                session.add_factor([f"V{first}", f"V{second}"], table)
                others = tuple(set(range(count)) - {first, second})
                with np.errstate(divide="ignore"):
                    logs = logs + np.expand_dims(np.log(table), others)
    return session, logs


@settings(max_examples=settings().max_examples // 30)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.3]), st.sampled_from([500, 3000, 10_000]))
def test_every_method_stays_on_its_side(seed, zeros, budget):
    session, logs = spin_glass(np.random.default_rng(seed), 10, zeros, max_cost=budget)
    total, ten = np.logaddexp.reduce(logs, axis=None), math.log(10)
    whole = session.partition(approximate=True)
    assert whole.log10_lower - 1e-11 <= total / ten <= whole.log10_upper + 1e-11
    best = session.mpe(approximate=True)
    assert best.log10_weight == approx(logs[tuple(map(int, best.states.values()))] / ten)
    assert logs.max() / ten <= best.log10_weight_upper + 1e-11
    summed = np.logaddexp.reduce(logs.reshape(*logs.shape[:4], -1), axis=-1)
    some = session.map("V0", "V1", "V2", "V3", approximate=True)
    assert some.log10_weight <= summed[tuple(map(int, some.states.values()))] / ten + 1e-11
    assert summed.max() / ten <= some.log10_weight_upper + 1e-11
    for number, table in enumerate(session.marginals(approximate=True).values()):
        truth = np.exp(
            np.logaddexp.reduce(np.moveaxis(logs, number, 0).reshape(logs.shape[number], -1), 1)
            - total
        )
        assert (table.lower <= truth * (1 + 1e-11)).all() and (
            truth <= table.upper * (1 + 1e-11)
        ).all()


def test_bounds_tighten_with_the_budget_and_are_the_same_each_time():
    seen = {f"x9_{column}": 1 for column in range(10)}
    truth = grid(10, np.random.default_rng(0)).partition(evidence=seen)
    gaps = []
    for budget in (300, 30_000, 30_000):
        found = grid(10, np.random.default_rng(0), max_cost=budget).partition(
            evidence=seen, approximate=True
        )
        assert found.lower < truth < found.upper
        gaps.append(found.log10_upper - found.log10_lower)
    assert gaps[0] > gaps[1] and gaps[1] == gaps[2]


def test_arithmetic_and_assert_carry_the_bounds():
    formula = "1 - log(P(x4_4=1) / P(x4_3=0))"
    truth = grid(5, np.random.default_rng(0)).query(formula)
    session = grid(5, np.random.default_rng(0), max_cost=200)
    found = session.query(formula + " approximate")
    assert found.lower < truth < found.upper and found.lower <= found <= found.upper
    session.run(f"assert {formula} < {found.upper + 0.01} approximate")
    session.run(f"assert not {formula} == {found.upper + 0.01} approximate")
    for claim in (f"{formula} < {truth + 1e-6}", f"not {formula} == {truth + 1e-6}"):
        with pytest.raises(bnql.AssertionFailed, match="throughout the bounds"):
            session.run(f"assert {claim} approximate")


def test_an_affordable_answer_is_exact_and_still_marked():
    answer = session_of(AB).query("P(A=y | B=y) approximate")
    assert answer.lower == answer == answer.upper == approx(27 / 41)
    assert answer.to_dict()["approximate"] and "[approximate]" in repr(answer)
    assert not session_of(AB).query("P(A=y | B=y)").approximate


def test_a_refusal_offers_the_clause_and_the_plan_names_the_splits():
    session = grid(8, np.random.default_rng(0), max_cost=2000)
    with pytest.raises(bnql.TooExpensive, match="add `approximate`"):
        session.query("P(x7_7=1)")
    for plan in (session.explain("P(x7_7=1) approximate"), session.trace("P(x7_7=1) approximate")):
        assert set(plan.split) < set(session.variables) and f"{plan.split[0]} in " in repr(plan)
        assert json.loads(json.dumps(plan.to_dict(), allow_nan=False))["split"] == plan.split


def test_ctrl_c_and_the_time_limit_give_the_best_so_far(monkeypatch):
    truth = grid(9, np.random.default_rng(0)).probability({"x8_8": 1})
    session = grid(9, np.random.default_rng(0), max_cost=3000)
    with time_limit(0):
        stopped = session.probability({"x8_8": 1}, approximate=True)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(tightening.Tightener, "_from_below", interrupt)
    interrupted = grid(9, np.random.default_rng(0), max_cost=3000).probability(
        {"x8_8": 1}, approximate=True
    )
    for answer in (stopped, interrupted):
        assert answer.lower <= truth <= answer.upper and "stopped early" in repr(answer)


def test_bounds_round_outwards_past_the_range_of_floats():
    for weight, side, limit in ((1e300, "lower", 1.7e308), (1e-300, "upper", 5e-324)):
        session = session_of("var A, B, C", max_cost=1)
        for pair in ("A", "B"), ("B", "C"), ("A", "C"):
            session.add_factor(pair, np.full((2, 2), weight))
        answer = pickle.loads(pickle.dumps(session.partition(approximate=True)))
        assert answer.log10_lower <= 3 * math.log10(weight) + math.log10(8) <= answer.log10_upper
        assert getattr(answer, side) == approx(limit, rel=0.1, abs=0)
        assert answer.to_dict()["upper" if weight > 1 else "lower"] in (None, 0)


@given(seeds, flags, flags, flags, st.integers(1, 30))
def test_top_agrees_with_enumeration(engine_path, rng, factors, extreme, exact, count):
    oracle = Oracle(rng, gates=True, factors=factors, extreme=extreme, most=4)
    findings, targets = oracle.evidence(rich=True), oracle.some(oracle.names, 1, 4)
    if not oracle.total(findings):
        return
    query = call("map", targets, findings) + f" top {count}" + " exact" * exact
    posterior, items = (
        oracle.posterior(targets, findings),
        session_of(oracle.source).query(query).items,
    )
    expected = sorted(filter(None, posterior.values()), reverse=True)[:count]
    assert len({tuple(item.states.values()) for item in items}) == len(items) == len(expected)
    for item, chance in zip(items, expected):
        for truth in (chance, posterior[tuple(item.states.values())]):
            assert abs(item.chance.fraction / truth - 1) <= (0 if exact else Fraction(1, 10**10))


def test_the_competitions_layouts(command, tmp_path):
    (tmp_path / "m.uai").write_text("MARKOV 3  2 2 2  2  2 0 1  2 1 2  4 1 2 3 1  4 1 1 1 5")
    (tmp_path / "m.query").write_text("2 2 0")
    # Over (V0, V2): 3 and 11 for V0=0, and 4 and 8 for V0=1.
    for flags in ([], ["--approximate", "--max-cost", "1"]):
        assert (
            command("m.uai", "--uai", "MMAP", "--query", "m.query", *flags)[1]
            == "MMAP\n2 2 1 0 0\n"
        )
    status, printed, told = command("m.uai", "--uai", "PR", "--approximate")
    assert (status, float(printed.split()[1])) == (0, approx(math.log10(26))) and "between" in told


def test_a_pass_that_does_not_fit_in_memory_is_left_out():
    session, logs = spin_glass(np.random.default_rng(0), 12, False, memory=2000, max_cost=3000)
    best = session.mpe(approximate=True)
    assert best.log10_weight - 1e-9 <= logs.max() / math.log(10) <= best.log10_weight_upper + 1e-9
