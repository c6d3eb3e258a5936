"""Each way of bounding earns its place: on some grid, the bounds are wider without it."""

from functools import partial

import numpy as np
import pytest

import bnql
from bnql.engine.costs import WHEN_COMPILED
from bnql.inference.bounds import upper
from bnql.questions.modifiers.approximate import estimates


def ising(side, strength, budget):
    session, rng = bnql.Session(max_cost=budget), np.random.default_rng(0)
    for row, column in np.ndindex(side, side):
        session.add_variable(name := f"x{row}_{column}")
        session.add_factor(name, np.exp(rng.normal(size=2)))
        for r, c in (row - 1, column), (row, column - 1):
            if min(r, c) >= 0:
                pull = np.exp(rng.normal() * strength * np.array([[1, -1], [-1, 1]]))
                session.add_factor([f"x{r}_{c}", name], pull)
    return session


def of_sum(session, order=None):
    answer = session.partition(approximate=True, order=order)
    return answer.log10_upper - answer.log10_lower


def of_maximum(session):
    answer = session.mpe(approximate=True)
    return answer.log10_weight_upper - answer.log10_weight


def of_map(session):
    answer = session.map([name for name in session.variables if name[1] in "135"], approximate=True)
    return answer.log10_weight_upper - answer.log10_weight


def of_posterior(session):
    answer = session.posterior("x5_5", approximate=True)
    return answer.upper[0] - answer.lower[0]


def nothing(*_):
    return None


def first_round(buckets, plan, costs, rounds=upper.MiniBuckets.rounds):
    yield next(rounds(buckets, plan, costs))


# Made-up costs, which leave little of the budget to searches that would slow these tests.
SOME_SEARCH = {"wander": 1e4}
LITTLE = {"wander": 2e4, "sweep": 2e4, "job": 2e5, "tree": 2e5}
in_order = partial(of_sum, order="min_fill")
METHODS = {
    "shifts": ("upper.MiniBuckets.rounds", first_round, in_order, (12, 1, 1e5), SOME_SEARCH),
    "relaxed sum": ("tightening.relaxed", nothing, of_sum, (9, 2, 1e4), SOME_SEARCH),
    "relaxed maximum": ("tightening.relaxed", nothing, of_maximum, (11, 2, 3e4), SOME_SEARCH),
    "mean field": ("lower.MeanField.rounds", lambda *_: (), of_sum, (9, 2, 1e4), LITTLE),
    "local search": ("search.StateSearch.improve", nothing, of_maximum, (9, 2, 1e4), LITTLE),
    "rivals": ("tightening.Tightener._among_rivals", nothing, of_maximum, (16, 2, 1e5), LITTLE),
    "sums in a map": ("tightening.Tightener._with_sums", nothing, of_map, (9, 2, 1e4), LITTLE),
}


@pytest.mark.parametrize("method", METHODS)
def test_the_bounds_are_wider_without_it(method, with_costs, monkeypatch):
    name, idle, width, grid, costs = METHODS[method]
    with_costs(WHEN_COMPILED, **costs)
    with_it = width(ising(*grid))
    monkeypatch.setattr(f"bnql.inference.bounds.{name}", idle)
    assert width(ising(*grid)) > with_it + 0.1


def test_a_boundary_bounds_a_posterior_where_the_ratio_cannot(with_costs, monkeypatch):
    with_costs(WHEN_COMPILED, **LITTLE)
    assert of_posterior(ising(11, 0.3, 2e4)) < 0.5
    monkeypatch.setattr(estimates, "local_bounds", nothing)
    assert of_posterior(ising(11, 0.3, 2e4)) > 0.9
