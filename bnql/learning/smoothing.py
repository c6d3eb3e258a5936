"""What a row with few cases leans on."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.learning.logistic import logistic_rows
from bnql.learning.sample import Sample

# From a table's rows of counts and its parents' sizes, to the counts that its prior adds.
Leaning = Callable[[Array, Sequence[int]], Array]

# A row of so many cases has shaped the logistic fit itself. Leaning on that would count it twice,
# and make what it never showed far too rare.
_MANY_CASES = 50.0
_LEAST_GAIN = 0.02  # nats, where the fit alone makes some row; more where it has less influence


def _shares(counts: Array) -> Array:
    return np.asarray((counts + 0.5) / (counts + 0.5).sum())


def on_main_effects(cases: float) -> Leaning:
    """Lean each row on so many cases from a logistic fit of the parents."""

    def prior_counts(counts: Array, sizes: Sequence[int]) -> Array:
        if len(counts) == 1:
            return np.full(counts.shape, cases / counts.size)
        totals, overall = counts.sum(axis=1, keepdims=True), _shares(counts.sum(axis=0))
        trust = _MANY_CASES / (totals + _MANY_CASES)
        influence = float((trust * cases / (totals + cases)).max())
        fitted = logistic_rows(counts, sizes, overall, _LEAST_GAIN / influence**2)
        return np.asarray(cases * (trust * fitted + (1 - trust) * overall))

    return prior_counts


def on_fewer_parents(cases: float, first: int | None) -> Leaning:
    """Lean each row as `smoothed` does. The parent at `first` is the last to be let go."""

    def prior_counts(counts: Array, sizes: Sequence[int]) -> Array:
        if not sizes:
            return np.full(counts.shape, 0.5)
        levels = levels_of(np.moveaxis(counts.reshape(*sizes, -1), first or 0, 0))
        coarser = np.broadcast_to(_coarser(levels, cases)[..., None, :], levels[-1].shape)
        return cases * np.moveaxis(coarser, 0, first or 0).reshape(counts.shape)

    return prior_counts


def levels_of(counts: Array) -> list[Array]:
    """Return the child's counts given none of the parents, the first, the first two, and so on."""
    levels = [counts]
    while levels[0].ndim > 1:
        levels.insert(0, levels[0].sum(axis=-2))
    return levels


def leaning_counts(sample: Sample, child: int, parents: Scope) -> list[Array]:
    """Do as `levels_of` does, but let each level use every row in which its own columns
    are filled.
    """
    return [sample.counts([*parents[:count], child]) for count in range(len(parents) + 1)]


def _leaned(counts: Array, coarser: Array, cases: float) -> Array:
    table = counts + cases * coarser[..., None, :]
    return np.asarray(table / table.sum(axis=-1, keepdims=True))


def _coarser(levels: list[Array], strength: float) -> Array:
    table = _shares(levels[0])
    for counts in levels[1:-1]:
        table = _leaned(counts, table, math.sqrt(strength))
    return table


def smoothed(levels: list[Array], strength: float) -> Array:
    """`strength` is how many cases the coarser table counts as, in each row of the last."""
    table = _coarser(levels, strength)
    return _leaned(levels[-1], table, strength) if levels[1:] else table
