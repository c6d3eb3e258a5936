"""Array types that every layer shares, and the measure that keeps floats in range."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Final, TypeAlias

import numpy as np

# Floats, or Fractions under `exact`.
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# The variable on each axis of an array.
Scope = tuple[int, ...]
Sizes = Mapping[int, int]

EVERY = slice(None)
# While `range_bits` is at most this, floats can neither underflow nor overflow.
SAFE_BITS: Final = 1000.0
_LOG_TWO: Final = 0.6931471805599453


def extremes(values: Array) -> tuple[float, float]:
    """Return the smallest positive and the largest entry; (1, 1) if all are zero."""
    largest = float(values.max(initial=0))
    if largest == 0:
        return 1.0, 1.0
    smallest = float(values.min())
    if smallest == 0:
        # Positive floats sort as their bit patterns do, and subtracting 1 sends zero to the top.
        patterns = np.subtract(values.view(np.uint64), np.uint64(1))
        smallest = float((patterns.min() + np.uint64(1)).view(np.float64))
    return smallest, largest


def range_bits(smallest: float, largest: float, count: int) -> float:
    """Return how many powers of two lie between 1, the nonzero entries of a table and any sum of
    them.

    The figure for a product of tables, summed over any axes, is at most the sum of theirs.
    """
    return (math.log(max(largest, 1.0)) + math.log(count) - math.log(min(smallest, 1.0))) / _LOG_TWO


def nearest_float(value: Fraction | None) -> float:
    """Infinite beyond the range of floats, and NaN for what is undefined."""
    if value is None:
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def with_axes(values: Array, scope: Scope, axes: Scope) -> Array:
    """Return a view of a table that broadcasts against one over `axes`, which include its own."""
    if scope == axes:
        return values
    padded = values.reshape(values.shape + (1,) * (len(axes) - len(scope)))
    extra = iter(range(len(scope), len(axes)))
    return padded.transpose([scope.index(v) if v in scope else next(extra) for v in axes])
