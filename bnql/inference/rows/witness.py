"""Settles, for many rows at once, whether their blanks can be filled so that no table gives zero.

Each variable has a bit for each of its states and each row: whether that state is still open.
Tables narrow the open states, and each variable in turn takes its first. That never backtracks, so
a few rows are left undecided.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from bnql.engine.arrays import Array, Scope

_ALL = ~np.uint64(0)


def _packed(flags: Array) -> Array:
    padded = np.pad(flags, [(0, 0), (0, -flags.shape[1] % 64)])
    return np.packbits(padded, axis=1).view(np.uint64)


class _Filling:
    def __init__(
        self,
        scopes: Sequence[Scope],
        tables: Sequence[Array],
        known: Mapping[int, Array],
        rows: int,
    ) -> None:
        self.scopes, self.rows = scopes, rows
        self.allowed = [np.where(table > 0, _ALL, 0)[..., None] for table in tables]
        self.holders: dict[int, list[int]] = defaultdict(list)
        self.open: dict[int, Array] = {}
        for slot, (scope, table) in enumerate(zip(scopes, tables)):
            for variable, size in zip(scope, table.shape):
                self.holders[variable].append(slot)
                if variable not in self.open:
                    codes = known.get(variable, np.full(rows, -1, np.int8))
                    self.open[variable] = _packed((codes == np.arange(size)[:, None]) | (codes < 0))
        self.alive = _packed(np.ones((1, rows), bool))[0]

    def narrow(self, slot: int) -> list[int]:
        """Close the states that no entry of a table supports; gives the variables that lost any."""
        scope, entries = self.scopes[slot], self.allowed[slot] & self.alive
        axes = range(len(scope))
        for axis, variable in enumerate(scope):
            entries &= self.open[variable][(slice(None), *[None] * (len(scope) - axis - 1))]
        supported = [np.bitwise_or.reduce(entries, (*axes[:at], *axes[at + 1 :])) for at in axes]
        self.alive = np.bitwise_or.reduce(supported[0] if scope else entries[None], 0)
        changed = [
            v for v, left in zip(scope, supported) if (self.open[v] & self.alive != left).any()
        ]
        self.open.update(zip(scope, supported))
        return changed

    def propagate(self, slots: Sequence[int]) -> None:
        pending = dict.fromkeys(slots)
        while pending:
            slot = next(iter(pending))
            for variable in self.narrow(slot):
                pending.update(dict.fromkeys(self.holders[variable]))
            del pending[slot]

    def choose(self, variable: int) -> None:
        states = self.open[variable]
        passed_over = states[1:] & np.bitwise_or.accumulate(states[:-1])
        if (passed_over & self.alive).any():
            states[1:] ^= passed_over
            self.propagate(self.holders[variable])

    def survivors(self) -> Array:
        return np.unpackbits(self.alive.view(np.uint8), count=self.rows).astype(bool)


def settle(
    scopes: Sequence[Scope], tables: Sequence[Array], known: Mapping[int, Array], rows: int
) -> tuple[Array, Array]:
    """Return the rows that are certainly possible, and those that are certainly not.

    `known` has a state for each row, or -1. It works best with parents' tables before children's.
    """
    filling = _Filling(scopes, tables, known, rows)
    filling.propagate(range(len(scopes))[::-1])
    impossible = ~filling.survivors()
    for variable in filling.holders:
        filling.choose(variable)
    return filling.survivors(), impossible
