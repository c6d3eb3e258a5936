"""Rows in a form that keeps no trace of the order of rows or columns."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.deadline import check_deadline

Graph = list[Scope]  # the parents of each column


class Column(NamedTuple):
    codes: Array  # from 0, and -1 for a blank
    size: int


class Sample(NamedTuple):
    columns: list[Array]
    sizes: list[int]
    weights: Array

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    @property
    def has_blanks(self) -> bool:
        return any(column.min(initial=0) < 0 for column in self.columns)

    def weighted(self, weights: Array) -> "Sample":
        rows = np.flatnonzero(weights > 0)
        return Sample([column[rows] for column in self.columns], self.sizes, weights[rows])

    def distinct(self) -> "Sample":
        rows, weights = distinct_rows(list(map(Column, self.columns, self.sizes)), self.weights)
        return Sample([column[rows] for column in self.columns], self.sizes, weights)

    def counts(self, scope: Sequence[int]) -> Array:
        """A table of weights, from the rows in which all these columns are filled."""
        keys, filled = np.zeros(len(self.weights), np.intp), np.ones(len(self.weights), bool)
        shape = [self.sizes[one] for one in scope]
        for one in scope:
            keys *= self.sizes[one]
            keys += self.columns[one]
            filled &= self.columns[one] >= 0
        counts = np.bincount(keys * filled, self.weights * filled, math.prod(shape))
        return counts.reshape(shape).astype(float, copy=False)

    def only(self, kept: Sequence[int]) -> "Sample":
        columns, sizes = [self.columns[one] for one in kept], [self.sizes[one] for one in kept]
        return Sample(columns, sizes, self.weights)


def narrow(codes: Array, size: int) -> Array:
    return codes.astype(np.min_scalar_type(-size - 1), copy=False)


def sample_of(columns: Mapping[str, Column], weights: Array | None) -> tuple[list[str], Sample]:
    """The names in order, and the distinct rows in order."""
    names = sorted(columns)
    sizes = [columns[name].size for name in names]
    codes = [narrow(*columns[name]) for name in names]
    if weights is None:
        weights = np.ones(len(codes[0]) if codes else 0)
    return names, Sample(codes, sizes, weights).distinct()


def distinct_rows(columns: Sequence[Column], weights: Array) -> tuple[Array, Array]:
    """One row of each kind that has any weight, sorted by content, and each kind's weight."""
    rows = np.flatnonzero(weights > 0)
    keys, span = np.zeros(len(weights), np.int64), 1
    for codes, size in columns:
        if span * (size + 1) >= 2**62:
            check_deadline()
            found, keys = np.unique(keys, return_inverse=True)
            span = len(found)
            if span == len(keys):
                break
        keys *= size + 1
        keys += codes
        keys += 1
        span *= size + 1
    # Fractions are added from the smallest up, so that rounding does not follow the rows' order.
    whole = (weights == np.floor(weights)).all()
    rows = rows[keys[rows].argsort() if whole else np.lexsort((weights[rows], keys[rows]))]
    starts = np.flatnonzero(np.diff(keys[rows], prepend=-1))
    return rows[starts], np.add.reduceat(weights[rows].astype(float), starts)


def ranked(values: Array) -> Column:
    """Numbers as codes in their own order. NaN is a blank."""
    found, codes = np.unique(values, return_inverse=True)
    return Column(np.where(np.isnan(values), -1, codes), len(found))
