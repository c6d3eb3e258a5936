"""Messages between steps: a weight for each linking state in each row, as floats or logarithms."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bnql.engine.arrays import Array, extremes, range_bits
from bnql.engine.running.chains import LEAST
from bnql.engine.running.ranged import Ranged
from bnql.errors import Error

# Weights further down are taken to be this many doublings down, as exponents are 32-bit integers.
_DEEPEST = -(2**26)
_STEPS_UNSCALED, _CACHE_LINE = 16, 64
_LOG_TWO = math.log(2)


class Messages(NamedTuple):
    values: Array  # rows by states; a row's scale means nothing
    are_logs: bool

    def take(self, rows: Array | slice) -> "Messages":
        return Messages(self.values[rows], self.are_logs)

    def logs(self) -> Array:
        return self.values if self.are_logs else logs_of(self.values)

    def ranged(self) -> Ranged:
        """Return states by rows."""
        values = np.ascontiguousarray(self.values.T)
        if self.are_logs and not is_narrow(values):
            powers = np.maximum(values / _LOG_TWO, _DEEPEST)
            exponents = np.floor(powers)
            mantissas = np.exp2(powers - exponents) * (values > -np.inf)
            return Ranged(mantissas, exponents.astype(np.int32))
        values = np.exp(values) if self.are_logs else values
        return Ranged(values, 0, range_bits(*extremes(values), len(values)))


def logs_of(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values))


def _lowest(logs: Array) -> float:
    return float(logs.min(where=logs > -np.inf, initial=0))


def is_narrow(logs: Array) -> bool:
    return _lowest(logs) > math.log(LEAST)


def require_comparable(*messages: Messages) -> None:
    """One message may overstate a hopeless state, as long as no other could make up for it."""
    if all(one.are_logs and _lowest(one.values) < _DEEPEST * _LOG_TWO / 2 for one in messages):
        raise Error(
            "both the earlier and the later rows put odds of over 10^10,000,000 against a state",
            "split the sequence, or give each state a small chance of changing",
        )


def levelled(logs: Array) -> tuple[Array, Array]:
    """Return each row less its largest entry, and that entry."""
    tops = logs.max(axis=1)
    return logs - np.where(tops > -np.inf, tops, 0)[:, None], tops


def pass_in_blas(
    tables: Array, kinds: Array, starts: Array, first: Array
) -> tuple[Array, Array, Array] | None:
    """Do as `pass_scaled` does, for tables that are worth a call each."""
    _, batch, size, _ = tables.shape
    shape = (size,) if batch == 1 else (batch, 1, size)
    multiply: Any = np.ndarray.dot if batch == 1 else np.matmul
    aligned = _aligned(tables.shape)
    aligned[...] = tables
    listed = list(aligned[:, 0] if batch == 1 else aligned)
    picked = list(map(listed.__getitem__, kinds.tolist()))
    messages, ends = _aligned((len(kinds) + 1, batch * size)), np.empty(first.shape)
    rows, scales = list(messages.reshape((-1, *shape))), np.zeros(len(first))
    for chain, (begin, end) in enumerate(pairwise(starts.tolist())):
        messages[begin], scale = first[chain], 0.0
        for start in range(begin, end, _STEPS_UNSCALED):
            stop = min(start + _STEPS_UNSCALED, end)
            *_, last = map(
                multiply, rows[start:stop], picked[start:stop], rows[start + 1 : stop + 1]
            )
            if total := last.sum():
                if total < LEAST:
                    return None
                last /= total
                scale += math.log(total)
        ends[chain], scales[chain] = messages[end], scale
    is_safe = all(one.min() > LEAST or extremes(one)[0] > LEAST for one in (messages, ends))
    return (messages[:-1], ends, scales) if is_safe else None


def _aligned(shape: tuple[int, ...]) -> Array:
    """Return an empty array that starts a line of the cache, which BLAS reads a fifth faster."""
    room = np.empty(math.prod(shape) + _CACHE_LINE // 8)
    return room[-room.ctypes.data % _CACHE_LINE // 8 :][: math.prod(shape)].reshape(shape)
