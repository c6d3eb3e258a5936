"""Cutting a column of numbers into intervals. Each holds its lower end, and the tails are open."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from decimal import ROUND_HALF_EVEN, Decimal
from itertools import pairwise

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.learning.sample import Column, narrow

DEFAULT_BINS = 5
_SLACK = 0.12  # of a bin's weight, by which a cut may move to reach a rounder number


def binned(values: Array, cuts: Sequence[float]) -> Column:
    codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
    return Column(narrow(codes, len(cuts) + 1), len(cuts) + 1)


def cut_points(values: Array, bins: int, weights: Array | None = None) -> list[float]:
    """Return the ends of at most so many bins of about equal weight, none of them empty.

    A value that would fill a bin gets one to itself. NaN is a blank; infinities join the tails.
    """
    return Numbers(values).cut_points(bins, weights)


class Numbers:
    """A column that is sorted once, to be cut under many weights."""

    def __init__(self, values: Array) -> None:
        self._found, ranks = np.unique(values.astype(float), return_inverse=True)
        self._ranks = narrow(ranks, len(self._found))

    def cut_points(self, bins: int, weights: Array | None) -> list[float]:
        check_deadline()
        ranks = self._ranks
        if weights is not None and (weights != np.floor(weights)).any():
            rising = weights.argsort()  # so that rounding does not follow the rows' order
            ranks, weights = ranks[rising], weights[rising]
        masses = np.bincount(ranks, weights, len(self._found))
        kept = np.flatnonzero((masses > 0) & np.isfinite(self._found))
        return _cut_points(self._found[kept], masses[kept].astype(float), bins)

    def binned(self, cuts: Sequence[float]) -> Column:
        codes, size = binned(self._found, cuts)
        return Column(codes.take(self._ranks), size)


def _cut_points(found: Array, masses: Array, bins: int) -> list[float]:
    if len(found) <= bins:
        return [_roundest(low, high, high) for low, high in pairwise(found.tolist())]
    below = np.concatenate([[0.0], masses.cumsum()])  # the weight before each value
    edges = _around_common_values(masses, bins)
    segments = list(pairwise(edges))
    shares = [1] * len(segments)
    for _ in range(bins - len(segments)):
        loads = [
            (below[end] - below[start]) / share * (share < end - start)
            for (start, end), share in zip(segments, shares)
        ]
        shares[loads.index(max(loads))] += 1
    cuts = []
    for (start, end), share in zip(segments, shares):
        if start:
            cuts.append(_roundest(float(found[start - 1]), float(found[start]), found[start]))
        for left in range(share, 1, -1):
            cuts.append(_next_cut(found, below, start, end, left))
            start = bisect_left(found, cuts[-1])
    return cuts


def _around_common_values(masses: Array, bins: int) -> list[int]:
    edges = {0, len(masses)}
    common = np.flatnonzero(masses * bins >= masses.sum()).tolist()
    for at in sorted(common, key=lambda at: -masses[at]):
        if len(edges | {at, at + 1}) <= bins + 1:
            edges |= {at, at + 1}
    return sorted(edges)


def _next_cut(found: Array, below: Array, start: int, end: int, bins: int) -> float:
    """Return where the first of so many bins ends. It leaves a value for each of the others."""
    share = (below[end] - below[start]) / bins
    misses = np.abs(below[start + 1 : end - bins + 2] - below[start] - share)
    near = start + 1 + np.flatnonzero(misses <= max(misses.min(), _SLACK * share))
    ideal = found[start + 1 + misses.argmin()]
    return _roundest(float(found[near[0] - 1]), float(found[near[-1]]), ideal)


def _roundest(low: float, high: float, ideal: float) -> float:
    """Return the number above `low` and up to `high` with the fewest digits; of those,
    the nearest.
    """
    if low < 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, top - 17, -1):
        for step in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
            nearest = (Decimal(float(ideal)) / step).to_integral_value(ROUND_HALF_EVEN)
            for shift in (0, -1, 1):
                if low < (cut := float((nearest + shift) * step)) <= high:
                    return cut
    return high
