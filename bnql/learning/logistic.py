"""A main-effects logistic fit of a table's counts."""

from collections.abc import Sequence

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline

_RIDGE = 1.0  # a parent's effect on the log odds has a prior spread of 2
_MOST_STEPS = 60
_LONGEST_STEP = 2.0  # in log odds; beyond it the curvature no longer holds


def _softmax(logs: Array) -> Array:
    shares = np.exp(logs - logs.max(axis=0))
    return np.asarray(shares / shares.sum(axis=0))


def logistic_rows(counts: Array, sizes: Sequence[int], base: Array, least_gain: float) -> Array:
    """Return the fitted probabilities of every row, also of those without cases.

    `sizes` are those of the parents. Effects shrink towards the probabilities `base`. The method
    is conjugate gradients, which treats all parents alike, so their order does not matter.
    It stops at a step that gains less than `least_gain` nats.
    """
    sizes = [1, *(size for size in sizes if size > 1)]  # the first is the intercept
    starts, states = np.cumsum([0, *sizes]), len(base)
    reached = np.flatnonzero(counts.any(axis=1))
    seen = np.ascontiguousarray(counts[reached].T)
    totals, offset = seen.sum(axis=0), np.log(base)[:, None]
    effects = np.zeros(starts[-1] * states)
    # For each parent, child state and row: which effect applies.
    parent_states = np.array(np.unravel_index(reached, sizes)) + starts[:-1, None]
    places = parent_states[:, None] * states + np.arange(states)[:, None]

    def by_effect(cells: Array) -> Array:
        return np.bincount(places.ravel(), np.tile(cells.ravel(), len(sizes)), len(effects))

    logs, direction = offset + np.zeros(seen.shape), np.zeros(len(effects))
    before: tuple[Array, float] | None = None
    for _ in range(_MOST_STEPS):
        check_deadline()
        chances = _softmax(logs)
        expected = chances * totals
        slope = by_effect(seen - expected) - _RIDGE * effects
        scaled = slope / (by_effect(expected) + _RIDGE)
        if (promise := float(slope @ scaled)) < 1e-12:
            break
        carried = max(0.0, float(promise - before[0] @ scaled) / before[1]) if before else 0.0
        direction, before = scaled + carried * direction, (slope, promise)
        moves = direction[places].sum(axis=0)
        moves -= (chances * moves).sum(axis=0)
        curvature = np.vdot(expected, moves * moves) + _RIDGE * (direction @ direction)
        reach = max(np.abs(moves).max(), np.abs(direction).max())
        step = min(slope @ direction / curvature, _LONGEST_STEP / reach)
        effects += step * direction
        logs += step * moves
        if step * (slope @ direction) < least_gain:
            break
    logs = offset
    for own in np.split(effects.reshape(-1, states).T, starts[1:-1], axis=1):
        logs = (logs[:, :, None] + own[:, None, :]).reshape(states, -1)
    return _softmax(logs).T
