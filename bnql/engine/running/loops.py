"""A small step, in the core's own loops.

An offset packs three into one integer: into the larger operand, the smaller one and the result.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bnql.engine.arrays import Scope
from bnql.engine.running.block import Block

_RIGHT: Final = 21
_RESULT: Final = 42
_MASK: Final = (1 << 21) - 1
_LEVEL_ENTRIES: Final = 128


@final
class Loops:
    """The working space of one run."""

    def __init__(self, sizes: vec[i64]) -> None:
        self.sizes = sizes
        self.strides = vec[i64]([0] * len(sizes))  # by variable; zero between steps
        self.offsets = vec[i64]([0] * 32)

    def _add_axis(self, first: i64, count: i64, variable: i64) -> i64:
        """Extend the offsets from `first` on along one more axis, and give their new count."""
        stride, total = self.strides[variable], count * self.sizes[variable]
        self.strides[variable] = 0
        if first + total + 2 > len(self.offsets):
            larger = vec[i64]([0] * (2 * (first + total + 2)))
            for at in range(first + count):
                larger[at] = self.offsets[at]
            self.offsets = larger
        offsets = self.offsets
        for at in range(first + count, first + total):
            offsets[at] = offsets[at - count] + stride
        return total

    def _level(self, first: i64, scope: Scope, count: i64, most: i64, barred: i64) -> i64:
        """Add the axes still left in a scope that fit, and have none of the barred strides."""
        strides = self.strides
        for axis in range(len(scope) - 1, -1, -1):
            variable: i64 = scope[axis]
            stride = strides[variable]
            if (
                stride
                and not stride & barred
                and (count == 1 or count * self.sizes[variable] <= most)
            ):
                count = self._add_axis(first, count, variable)
        return count

    def contract(
        self,
        left: Block,
        left_scope: Scope,
        right: Block,
        right_scope: Scope,
        scope: Scope,
        maximise: bool,
    ) -> Block:
        """The innermost loop runs along axes that `right` lacks, and is skipped at its zeros."""
        strides, sizes = self.strides, self.sizes
        axes = vec[i64]([0] * (2 * len(scope)))
        size: i64 = 1
        for axis in range(len(scope) - 1, -1, -1):
            variable: i64 = scope[axis]
            axes[2 * axis], axes[2 * axis + 1] = sizes[variable], size
            strides[variable] = size << _RESULT
            size *= sizes[variable]
        for axis in range(len(left_scope)):
            strides[left_scope[axis]] += left.axes[2 * axis + 1]
        for axis in range(len(right_scope)):
            strides[right_scope[axis]] += right.axes[2 * axis + 1] << _RIGHT

        self.offsets[0] = 0
        inner = self._level(0, left_scope, 1, _LEVEL_ENTRIES, _MASK << _RIGHT)
        self.offsets[inner] = 0
        middle = inner + self._level(inner, left_scope, 1, _LEVEL_ENTRIES, 0)
        self.offsets[middle] = left.start + (right.start << _RIGHT)
        outer = self._level(middle, left_scope, 1, _MASK, 0)
        outer = middle + self._level(middle, right_scope, outer, _MASK, 0)

        result = vec[float]([0.0] * size)
        offsets, a, b = self.offsets, left.entries, right.entries
        if maximise:
            _maximum(result, a, b, offsets, inner, middle, outer)
        elif offsets[inner - 1] >> _RESULT:
            _scatter(result, a, b, offsets, inner, middle, outer)
        else:
            _gather(result, a, b, offsets, inner, middle, outer)
        return Block(result, 0, axes, None, left.exponent + right.exponent, left.bits + right.bits)


def _scatter(
    result: vec[float],
    a: vec[float],
    b: vec[float],
    offsets: vec[i64],
    inner: i64,
    middle: i64,
    outer: i64,
) -> None:
    for x in range(middle, outer):
        for y in range(inner, middle):
            base = offsets[x] + offsets[y]
            weight = b[base >> _RIGHT & _MASK]
            if weight != 0.0:
                for z in range(inner):
                    at = base + offsets[z]
                    result[at >> _RESULT & _MASK] += a[at & _MASK] * weight


def _gather(
    result: vec[float],
    a: vec[float],
    b: vec[float],
    offsets: vec[i64],
    inner: i64,
    middle: i64,
    outer: i64,
) -> None:
    """Run a step where the innermost loop adds up one entry of the result."""
    for x in range(middle, outer):
        for y in range(inner, middle):
            base = offsets[x] + offsets[y]
            weight = b[base >> _RIGHT & _MASK]
            if weight != 0.0:
                total = a[base & _MASK]
                for z in range(1, inner):
                    total += a[(base + offsets[z]) & _MASK]
                result[base >> _RESULT & _MASK] += total * weight


def _maximum(
    result: vec[float],
    a: vec[float],
    b: vec[float],
    offsets: vec[i64],
    inner: i64,
    middle: i64,
    outer: i64,
) -> None:
    for x in range(middle, outer):
        for y in range(inner, middle):
            base = offsets[x] + offsets[y]
            weight = b[base >> _RIGHT & _MASK]
            if weight != 0.0:
                for z in range(inner):
                    at = base + offsets[z]
                    product, best = a[at & _MASK] * weight, result[at >> _RESULT & _MASK]
                    result[at >> _RESULT & _MASK] = product if product > best else best
