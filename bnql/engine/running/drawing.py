"""Choosing states from the tables of a finished run, in numpy: at random, or the best."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import repeat
from operator import add, mul
from typing import Any

import numpy as np

from bnql.engine.arrays import EVERY, SAFE_BITS, Array, Scope
from bnql.engine.plan import Step
from bnql.engine.running.ranged import Ranged
from bnql.engine.running.run import Run
from bnql.spelling import log10


def log_weights(run: Run, step: Step, states: dict[int, Any]) -> Array:
    """Do as `decoding.weights_of`, for tables that the core's loops cannot read."""
    tables = _at_each_choice(run, step, states)
    if not run.exact:
        return np.ravel(reduce(add, [table.logs() for table in tables]))
    # Only the very best get a logarithm of 0, however near the others are.
    weights = np.ravel(reduce(mul, [table.values for table in tables]))
    top = weights.max() or 1
    return np.array(
        [0.0 if one == top else min(log10(one / top) * math.log(10), -5e-324) for one in weights]
    )


def share_of_best(run: Run, states: list[int]) -> Fraction:
    """Return, in an exact run: the weight of some states of the maximised variables,
    over the best.
    """
    share = Fraction(1)
    for step in run.plan.steps:
        if step.maximise:
            given = {variable: states[variable] for variable in run.plan.scopes[step.result]}
            weights = reduce(mul, [table.values for table in _at_each_choice(run, step, given)])
            share *= weights[tuple([states[v] for v in step.eliminated])] / weights.max()
    return share


def _at_each_choice(run: Run, step: Step, states: dict[int, Any]) -> list[Ranged]:
    shape = [run.plan.sizes[variable] for variable in step.eliminated]
    states.update(zip(step.eliminated, np.indices(shape, sparse=True)))
    return _operands(run, step, states)


def _operands(run: Run, step: Step, states: Mapping[int, Any]) -> list[Ranged]:
    scopes = run.plan.scopes
    return [run[slot][tuple(map(states.get, scopes[slot], repeat(EVERY)))] for slot in step.inputs]


def random_states(run: Run, count: int, generator: "np.random.Generator") -> dict[int, Array]:
    """Exact draws of every eliminated variable, `count` of each."""
    states: dict[int, Array] = {}
    for step in reversed(run.plan.steps):
        for variable in step.eliminated:
            states[variable] = np.arange(run.plan.sizes[variable])
            states[variable] = _draw(_weights(run, step, states), count, generator)[:, None]
    return {variable: column[:, 0] for variable, column in states.items()}


def unsimplified(
    states: dict[int, Array],
    history: Sequence[tuple[int, Scope, Array]],
    count: int,
    generator: "np.random.Generator",
) -> dict[int, Array]:
    """Turn draws from a simplified problem into draws from the problem as it was."""
    for variable, given, weights in reversed(history):
        rows = weights[tuple([states.get(other, 0) for other in given])]
        states[variable] = _draw(rows, count, generator)
    return states


def _draw(weights: Array, count: int, generator: "np.random.Generator") -> Array:
    """Return a position along the last axis for each of `count` rows.

    A weight of zero is never drawn.
    """
    totals = weights.cumsum(axis=-1)
    return draw_cumulative(
        np.moveaxis(totals[..., :-1] / totals[..., -1:], -1, 0), count, generator
    )


def draw_cumulative(bounds: Any, count: int, generator: "np.random.Generator") -> Array:
    """`bounds` gives, for each state but the last, the share of it and those before it."""
    chances = generator.random(count)
    choices = np.zeros(count, np.intp)
    for bound in bounds:
        choices += chances >= bound
    return choices


def _weights(run: Run, step: Step, states: Mapping[int, Any]) -> Array:
    """Return the product that a step reduced, at the states drawn since; in proportion along each
    row.
    """
    tables = _operands(run, step, states)
    if sum([table.bits for table in tables]) <= SAFE_BITS:
        return np.asarray(reduce(mul, [table.values for table in tables]))
    mantissas, exponents = zip(*[table.parts() for table in tables])
    return Ranged(reduce(mul, mantissas), sum(exponents)).relative((-1,))[0]
