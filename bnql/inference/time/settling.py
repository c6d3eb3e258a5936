"""The steady state of a chain that forgets its start, found by looping one step on vectors.

It costs as much as the steps until the chain has forgotten, and needs no table over two states.
"""

import math
from typing import NamedTuple

import numpy as np

from bnql.engine.deadline import OutOfTime
from bnql.engine.plan import ENTRY_BYTES
from bnql.engine.running.ranged import Ranged
from bnql.errors import TooExpensive
from bnql.inference.contraction import WORKING_COPIES
from bnql.inference.limits import Limits
from bnql.inference.time.axes import Axes, OverAxes, Tables

MOST_STEPS = 8192
_PROBES = 3
# Once every start gives each random probe the same mean to within `_LEVEL`, as many steps again
# bring any two starts `_BITS` halvings closer. With a million states, a probe misses a larger
# difference once in ten million, and all of them would have to.
_LEVEL = 1e-13
_BITS = 10
_FLOAT_BITS = 53
_SAME = 1e-12  # relative, for each state
_ROUNDS = 6
_OPERATIONS = 6e10  # below the default limit, so that a search in vain ends soon


class Transition(NamedTuple):
    tables: Tables
    standing: Axes  # the parents that do not move
    before: Axes
    after: Axes
    shape: tuple[int, ...]  # of the standing axes, and then of the state


class Steady(NamedTuple):
    table: Ranged  # by the standing parents, and then the state
    shortest: int  # after so many steps it holds from any start, in all the digits of each state


def steady_state(step: Transition, limits: Limits) -> Steady | None:
    """Return None if the chain remembers, goes round, forgets too slowly, or has states that die
    out.
    """
    if not limits.fits(min(WORKING_COPIES * _PROBES * ENTRY_BYTES * math.prod(step.shape), 1e300)):
        return None
    try:
        return _settled(step, limits)
    except OutOfTime:
        raise
    except TooExpensive:
        return None  # the unrolling may still be sliced, or bounded


def _settled(step: Transition, limits: Limits) -> Steady | None:
    cases = math.prod(step.shape[: len(step.standing)])
    if not (period := _steps_to_forget(step, cases, limits)):
        return None
    table = Ranged(np.full(step.shape, cases / math.prod(step.shape))).tightened()
    tables = [*step.tables, ([*step.standing, *step.before], table)]
    forward = OverAxes(tables, [*step.standing, *step.after], limits)
    table = table.reshape((cases, -1))
    for rounds in range(1, _ROUNDS + 1):
        earlier = table
        for _ in range(period):
            table = forward.result(table).tightened()
        table = table.reshape((cases, -1))
        table = table.over(table.total((1,))).tightened()
        # A ratio is NaN for a state that no start can reach.
        if not (np.abs(table.over(earlier).floats() - 1) > _SAME).any():
            mantissas, exponents = table.parts()
            bits = _FLOAT_BITS - int(exponents.min(where=mantissas > 0, initial=0))
            return Steady(table, period * max(rounds, math.ceil(bits / _BITS)))
    return None


def _steps_to_forget(step: Transition, cases: int, limits: Limits) -> int | None:
    """Carry random functions of the state backwards, until they no longer depend on it."""
    probes = Ranged(1 + np.random.default_rng(0).random((_PROBES, *step.shape))).tightened()
    tables = [*step.tables, (["probe", *step.standing, *step.after], probes)]
    backward = OverAxes(tables, ["probe", *step.standing, *step.before], limits)
    budget = (limits.chosen_cost or _OPERATIONS) / _ROUNDS
    most = int(min(MOST_STEPS, budget / max(backward.contraction.operations, 1)))
    earlier = math.inf
    for done in range(1, most + 1):
        probes = backward.result(probes).tightened()
        spread = float(np.ptp(probes.floats().reshape(_PROBES * cases, -1), axis=1).max())
        if spread <= _LEVEL:
            return done
        if done >= 64 and done.bit_count() == 1:
            if spread * min(spread / earlier, 1) ** (2 * (most - done) / done) > _LEVEL:
                break  # at the pace of the latest half, it would not get there
            earlier = spread
    return None
