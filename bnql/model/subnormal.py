"""Numbers that are too small for a float to hold all their digits, as products of two floats."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.potential import Potential
from bnql.errors import Error
from bnql.model.rows import row_error
from bnql.spelling import rounded

SMALLEST = Fraction(1, 10**600)
FULL_PRECISION = float(np.finfo(float).smallest_normal)

_RARE = Fraction(1, 2**1000)
# The chances of a helper variable's two states: the usual case, and a rare one.
_RARITY = np.array([1.0, float(_RARE)])


def subnormal_entries(fractions: Array, floats: Array) -> Array | None:
    """Return where they are, if there are any."""
    subnormal: Array = floats < FULL_PRECISION
    subnormal[subnormal] = fractions[subnormal] > 0
    return subnormal if subnormal.any() else None


def require_in_range(rows: Array, subnormal: Array) -> None:
    for row, column in np.argwhere(subnormal):
        if rows[row, column] < SMALLEST:
            raise row_error(
                int(row),
                f"an entry of {rounded(rows[row, column])} is too small",
                f"use 0, or at least {rounded(SMALLEST)}",
            )


def conditional_potentials(scope: Scope, fractions: Array, helper: int) -> list[Potential]:
    """Return a table as floats, whose subnormal entries are scaled up in a rare case."""
    floats = fractions.astype(float)
    subnormal = subnormal_entries(fractions, floats)
    if subnormal is None:
        return [Potential(scope, floats)]
    cases = np.stack([floats, floats])
    cases[0][subnormal], cases[1][subnormal] = 0, fractions[subnormal] / _RARE
    return [Potential((helper,), _RARITY), Potential((helper, *scope), cases)]


def is_rarity(one: Potential) -> bool:
    """Return whether it is the first of such a pair."""
    return len(one.scope) == 1 and one.scope[0] < 0 and np.array_equal(one.values, _RARITY)


def require_likelihood_in_range(weights: Sequence[Fraction]) -> None:
    """Weights that are all tiny are scaled up, so only their ratios matter."""
    top = max(weights)
    least = min(filter(None, weights), default=1) / (top if 0 < top < 1e-100 else 1)
    if 0 < least < FULL_PRECISION:
        raise Error(
            "a weight of this likelihood is too small to keep its digits",
            "multiply all the weights by a large number, which changes no answer",
        )
