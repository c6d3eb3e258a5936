"""Counting one family with each of many further parents."""

from typing import Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i32, i64

from bnql.engine.arrays import Array

_COMPILED: Final = not __file__.endswith(".py")


@final
class Counter:
    """Visits only the rows outside a column's commonest state, whose counts are what is left."""

    def __init__(self, columns: list[Array], sizes: list[int], weights: Array) -> None:
        self.weights = weights
        self.flat_weights = vec[float](weights)
        self.commonest: list[int] = []
        self.rows: list[list[Array]] = []  # by column and state
        self.flat_rows: list[list[vec[i32]]] = []
        for column, size in zip(columns, sizes):
            counts = np.bincount(column, minlength=size)
            commonest = int(counts.argmax())
            rows = np.split(column.argsort(kind="stable"), counts.cumsum()[:-1])
            rows[commonest] = rows[commonest][:0]
            self.commonest.append(commonest)
            if _COMPILED:
                self.flat_rows.append([vec[i32](one.astype(np.int32)) for one in rows])
            else:
                self.rows.append(rows)

    def tables(self, keys: Array, cells: i64, others: list[int]) -> Array:
        """Return the weight of each key, along a row for each state of each of the
        other columns.
        """
        if _COMPILED:
            counts = self._in_loops(vec[i32](keys), cells, others)
            return np.frombuffer(memoryview(counts)).reshape(-1, cells)
        whole = np.bincount(keys, self.weights, cells)
        tables = []
        for other in others:
            table = [np.bincount(keys[at], self.weights[at], cells) for at in self.rows[other]]
            table[self.commonest[other]] = whole - sum(table)
            tables += table
        return np.array(tables)

    def _in_loops(self, keys: vec[i32], cells: i64, others: list[int]) -> vec[float]:
        weights = self.flat_weights
        whole = vec[float]([0.0] * cells)
        for at in range(len(keys)):
            whole[i64(keys[at])] += weights[at]
        states: i64 = 0
        for other in others:
            states += len(self.flat_rows[other])
        counts = vec[float]([0.0] * (states * cells))
        start: i64 = 0
        for other in others:
            commonest: i64 = self.commonest[other]
            rest = start + commonest * cells
            for cell in range(cells):
                counts[rest + cell] = whole[cell]
            for rows in self.flat_rows[other]:
                if start != rest:
                    _add(counts, start, rows, keys, weights)
                    for cell in range(cells):
                        counts[rest + cell] -= counts[start + cell]
                start += cells
        return counts


def _add(
    counts: vec[float], start: i64, rows: vec[i32], keys: vec[i32], weights: vec[float]
) -> None:
    # Sorted rows come in runs of one key. Taking the halves in turn keeps two sums under way.
    half = len(rows) >> 1
    for at in range(half):
        one, other = i64(rows[at]), i64(rows[half + at])
        counts[start + i64(keys[one])] += weights[one]
        counts[start + i64(keys[other])] += weights[other]
    if len(rows) & 1:
        one = i64(rows[2 * half])
        counts[start + i64(keys[one])] += weights[one]
