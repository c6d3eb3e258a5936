"""Rows of evidence as columns of state positions."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bnql.engine.arrays import Array, Sizes

BLANK = -1
# Rows that are steps have two more columns: the number of their sequence, and their step.
SEQUENCE, STEP = -1, -2
# The most steps of one table that may have no row.
MAX_SKIPPED = 10**8


class Cases:
    def __init__(self, columns: dict[int, Array], count: int, weights: Array | None = None) -> None:
        self.columns = columns  # by variable
        self.count = count
        self.weights = weights  # how many cases each row stands for; None is 1 each

    @staticmethod
    def joined(parts: Sequence["Cases"]) -> "Cases":
        variables = parts[0].columns if parts else ()
        columns = {v: np.concatenate([part.columns[v] for part in parts]) for v in variables}
        weights = [part.weights for part in parts if part.weights is not None]
        count = sum(part.count for part in parts)
        return Cases(columns, count, np.concatenate(weights) if weights else None)

    @property
    def total(self) -> float:
        """How many cases the rows stand for."""
        return self.count if self.weights is None else float(self.weights.sum())

    def total_of(self, marked: Array) -> float:
        return float(np.count_nonzero(marked) if self.weights is None else self.weights @ marked)

    def take(self, rows: Array | slice) -> "Cases":
        count = len(range(self.count)[rows]) if isinstance(rows, slice) else len(rows)
        columns = {variable: codes[rows] for variable, codes in self.columns.items()}
        return Cases(columns, count, None if self.weights is None else self.weights[rows])

    def only(self, variables: Iterable[int]) -> "Cases":
        columns = {v: self.columns[v] for v in variables if v in self.columns}
        return Cases(columns, self.count, self.weights)

    def any_filled(self) -> Array:
        """Return, for each row, whether it has a cell that is not blank."""
        filled = np.zeros(self.count, bool)
        for codes in self.columns.values():
            filled |= codes > BLANK
            if filled.all():
                break
        return filled

    def chunks(self, size: int) -> Iterator["Cases"]:
        return (self.take(slice(start, start + size)) for start in range(0, self.count, size))

    def filled(self) -> tuple[frozenset[int], frozenset[int]]:
        """Return the variables that are observed in every row, and those observed in only some."""
        complete = {variable for variable, codes in self.columns.items() if codes.min() > BLANK}
        others = self.columns.keys() - complete
        return frozenset(complete), frozenset(v for v in others if self.columns[v].max() > BLANK)

    def row(self, number: int) -> dict[int, int]:
        return {v: int(codes[number]) for v, codes in self.columns.items() if codes[number] > BLANK}

    def cells(self, axes: Iterable[tuple[int, int]]) -> Array:
        """Return each row's cell of a table, from 1; or 0 if it has a blank there.

        An axis is a variable and its number of states.
        """
        cells, seen = np.zeros(self.count, np.intp), np.ones(self.count, bool)
        for variable, size in axes:
            codes = self.columns.get(variable, np.array(BLANK))
            cells *= size
            cells += codes
            seen &= codes > BLANK
        cells += 1
        cells *= seen
        return cells

    def tally(self, axes: Sequence[tuple[int, int]]) -> Array:
        """Return a table of weights, from the rows in which all these columns are filled."""
        shape = [size for _, size in axes]
        counts = np.bincount(self.cells(axes), self.weights, math.prod(shape) + 1)
        return counts[1:].reshape(shape).astype(float, copy=False)

    def distinct(self, sizes: Sizes) -> tuple[Array, Array]:
        """Return one row of each kind, and each row's kind."""
        return kinds([(codes, sizes[v] + 1) for v, codes in self.columns.items()], self.count)

    def by_blanks(self, variables: Iterable[int]) -> list[Array]:
        """Return the row numbers of each pattern of blanks among some columns."""
        return groups(*kinds([(self.columns[v] == BLANK, 2) for v in variables], self.count))


def kinds(columns: Iterable[tuple[Array, int]], count: int) -> tuple[Array, Array]:
    """Each column comes with the length of the run of integers that its entries lie in."""
    keys, radix = np.zeros(count, np.int64), 1
    for column, length in columns:
        if radix * length >= 2**62:
            examples, keys = _number(keys, radix)
            radix = len(examples)
            if radix == count:
                return examples, keys
        keys *= length
        keys += column
        radix *= length
    return _number(keys, radix)


def _number(keys: Array, radix: int) -> tuple[Array, Array]:
    if radix > 4 * len(keys):
        values, kind = np.unique(keys, return_inverse=True)
        count = len(values)
    else:
        # Few enough to tick off without sorting. Negative keys index from the end, and as all
        # keys lie in one run of this length, none collide.
        seen = np.zeros(radix, bool)
        seen[keys] = True
        numbers = seen.cumsum() - 1
        kind, count = numbers[keys], numbers[-1] + 1
    examples = np.empty(count, np.intp)
    examples[kind] = np.arange(len(keys))
    return examples, kind


def groups(examples: Array, kind: Array) -> list[Array]:
    if len(examples) == 1:
        return [np.arange(len(kind))]
    return np.split(kind.argsort(kind="stable"), np.bincount(kind).cumsum()[:-1])


def run_starts(values: Array) -> Array:
    """Return where each run of equal values starts, and then the end."""
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
