"""Rows in a form that keeps no trace of the order of rows or columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.model.cases import BLANK, Cases, kinds

Graph = list[Scope]  # the parents of each column


class Column(NamedTuple):
    codes: Array  # from 0, and -1 for a blank
    size: int


class Sample(Cases):
    """Cases whose variables are not yet in a model: they are numbered from 0, and have weights."""

    weights: Array

    def __init__(self, columns: Iterable[Array], sizes: list[int], weights: Array) -> None:
        super().__init__(dict(enumerate(columns)), len(weights), weights)
        self.sizes = sizes

    def blank_columns(self) -> set[int]:
        return {at for at, codes in self.columns.items() if codes.min(initial=0) == BLANK}

    def at(self, rows: Array, weights: Array) -> "Sample":
        return Sample((codes[rows] for codes in self.columns.values()), self.sizes, weights)

    def weighted(self, weights: Array) -> "Sample":
        rows = np.flatnonzero(weights > 0)
        return self.at(rows, weights[rows])

    def merged(self) -> "Sample":
        columns = list(map(Column, self.columns.values(), self.sizes))
        return self.at(*distinct_rows(columns, self.weights))

    def counts(self, scope: Sequence[int]) -> Array:
        return self.tally([(one, self.sizes[one]) for one in scope])

    def renumbered(self, kept: Sequence[int]) -> "Sample":
        return Sample(
            map(self.columns.__getitem__, kept), [self.sizes[one] for one in kept], self.weights
        )


def narrow(codes: Array, size: int) -> Array:
    return codes.astype(np.min_scalar_type(-size - 1), copy=False)


def sample_of(columns: Mapping[str, Column], weights: Array | None) -> tuple[list[str], Sample]:
    """Return the names in order, and the distinct rows in order."""
    names = sorted(columns)
    sizes = [columns[name].size for name in names]
    codes = [narrow(*columns[name]) for name in names]
    if weights is None:
        weights = np.ones(len(codes[0]) if codes else 0)
    return names, Sample(codes, sizes, weights).merged()


def distinct_rows(columns: Sequence[Column], weights: Array) -> tuple[Array, Array]:
    """Return one row of each kind that has any weight, sorted by content, and each
    kind's weight.
    """
    rows = np.flatnonzero(weights > 0)
    _, keys = kinds(((codes + 1, size + 1) for codes, size in columns), len(weights))
    # Fractions are added from the smallest up, so that rounding does not follow the rows' order.
    whole = (weights == np.floor(weights)).all()
    rows = rows[keys[rows].argsort() if whole else np.lexsort((weights[rows], keys[rows]))]
    starts = np.flatnonzero(np.diff(keys[rows], prepend=-1))
    return rows[starts], np.add.reduceat(weights[rows].astype(float), starts)


def ranked(values: Array) -> Column:
    """Return numbers as codes in their own order. NaN is a blank."""
    found, codes = np.unique(values, return_inverse=True)
    return Column(np.where(np.isnan(values), -1, codes), len(found))
