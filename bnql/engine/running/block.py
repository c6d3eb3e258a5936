"""The numbers in a slot, laid out for the core's loops, for numpy, or for both."""

import math
from typing import Any, Final, final

import numpy as np
from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.arrays import EVERY, Array, Scope, range_bits
from bnql.engine.running.ranged import Ranged

_LOG_TWO: Final = 0.6931471805599453
# A table whose largest entry lies between these is not worth rescaling.
_SMALL: Final = 1e-12
_LARGE: Final = 1e12


@final
class Block:
    """Its numbers times `2**exponent`. A block never changes once a run can see it."""

    def __init__(
        self,
        entries: vec[float],
        start: i64,
        axes: vec[i64],
        values: Any,
        exponent: i64,
        bits: float,
    ) -> None:
        self.entries = entries  # empty unless it is laid out for the loops
        self.start = start
        self.axes = axes  # the length and the stride of each, in turn
        self.values = values  # an array; None; or a Ranged, if each entry has its own exponent
        self.exponent = exponent
        self.bits = bits  # see `range_bits`; infinite for a Ranged

    def __reduce__(self) -> tuple[Any, ...]:
        return block_of, (self.ranged(),)

    def array(self) -> Any:
        """Return the values without the exponent."""
        if self.values is not None:
            return self.values
        axes = self.axes
        shape = [axes[at] for at in range(0, len(axes), 2)]
        strides = [8 * axes[at] for at in range(1, len(axes), 2)]
        return np.ndarray(shape, np.float64, memoryview(self.entries), 8 * self.start, strides)

    def ranged(self) -> Ranged:
        values = self.values
        return (
            values if isinstance(values, Ranged) else Ranged(self.array(), self.exponent, self.bits)
        )

    def flat(self) -> "Block":
        """Return the same, laid out for the loops. The axes keep their order in memory."""
        if len(self.entries):
            return self
        values = np.asarray(self.values)
        shape: Scope = values.shape
        ordered = values
        order: list[int] = list(range(len(shape)))
        if not values.flags.c_contiguous:
            order = [at for _, at in sorted(zip(values.strides, order), reverse=True)]
            ordered = values.transpose(order)
        axes = vec[i64]([0] * (2 * len(shape)))
        stride: i64 = 1
        for axis in reversed(order):
            axes[2 * axis], axes[2 * axis + 1] = shape[axis], stride
            stride *= shape[axis]
        return Block(vec[float](ordered.ravel()), 0, axes, self.values, self.exponent, self.bits)

    def at(self, scope: Scope, states: dict[int, int]) -> "Block":
        """Return a view without the axes of the variables that have a state."""
        if not len(self.entries):
            index: list[Any] = []
            for variable in scope:
                index.append(states.get(variable, EVERY))
            index.append(...)
            values = self.values[tuple(index)]
            return Block(self.entries, 0, self.axes, values, self.exponent, self.bits)
        start, axes = self.start, vec[i64](capacity=len(self.axes))
        for axis in range(len(scope)):
            state = states.get(scope[axis])
            if state is None:
                axes = append(append(axes, self.axes[2 * axis]), self.axes[2 * axis + 1])
            else:
                start += state * self.axes[2 * axis + 1]
        return Block(self.entries, start, axes, None, self.exponent, self.bits)

    def extremes(self) -> tuple[float, float]:
        """Return the smallest positive and the largest of a whole flat block; (1, 1) if all are
        zero.
        """
        smallest, largest = 1.7e308, 0.0
        for entry in self.entries:
            positive = entry if entry > 0.0 else smallest
            smallest = positive if positive < smallest else smallest
            largest = entry if entry > largest else largest
        return (smallest, largest) if largest > 0.0 else (1.0, 1.0)

    def measure(self) -> None:
        """Replace the bound on a new flat block's range by the range itself."""
        entries = self.entries
        smallest, largest = self.extremes()
        if largest > _LARGE or largest < _SMALL:
            top = math.ceil(math.log(largest) / _LOG_TWO)
            scale = math.pow(2.0, -float(top))
            for at in range(len(entries)):
                entries[at] *= scale
            self.exponent += top
            smallest, largest = smallest * scale, 1.0
        self.bits = range_bits(smallest, largest, len(entries))


_NO_ENTRIES: Final = vec[float]()
_NO_AXES: Final = vec[i64]()


def array_block(values: Array, bits: float, exponent: i64 = 0) -> Block:
    return Block(_NO_ENTRIES, 0, _NO_AXES, values, exponent, bits)


def block_of(table: Ranged) -> Block:
    if isinstance(table.exponent, np.ndarray):
        return Block(_NO_ENTRIES, 0, _NO_AXES, table, 0, math.inf)
    return Block(_NO_ENTRIES, 0, _NO_AXES, table.values, int(table.exponent), float(table.bits))


# Stands in a slot that is not filled yet, or has been freed.
NOTHING: Final = Block(_NO_ENTRIES, 0, _NO_AXES, None, 0, 0.0)
ONE: Final = Block(vec[float]([1.0]), 0, _NO_AXES, None, 0, 0.0)
