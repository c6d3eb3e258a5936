"""Arithmetic that cannot underflow or overflow: floats times powers of two.

Each table carries a bound on its range. While the bounds show that a step is safe, it runs on
plain floats. When they do not, the operands are measured and rescaled; and if that is not enough,
each entry gets an exponent of its own. So a zero is always a true zero.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bnql.engine.arrays import EVERY, SAFE_BITS, Array, extremes, nearest_float, range_bits
from bnql.engine.costs import Costs
from bnql.engine.plan import Step
from bnql.engine.running.kernels import contract, split_subscripts

# A table whose largest entry is within so many doublings of 1 is not worth rescaling.
_NEAR_ONE = 40
# The exponent given to zero: below all others, yet a few of them add up within an int32.
_ZERO_EXPONENT = -(2**28)


class Ranged:
    """`values * 2**exponent`, where the exponent is one integer or an array of them."""

    __slots__ = ("bits", "exponent", "values")

    def __init__(self, values: Array, exponent: Any = 0, bits: float = math.inf) -> None:
        self.values = values
        self.exponent = exponent
        self.bits = bits  # see `range_bits`; infinite if unknown or if exponents differ

    @staticmethod
    def of_logs(logs: Array) -> "Ranged":
        doublings = np.asarray(logs / math.log(2))
        top, possible = float(doublings.max()), doublings > -math.inf
        if top == -math.inf:
            return Ranged(np.zeros(doublings.shape), 0, 0.0)
        spread = math.ceil(top) - float(doublings.min(where=possible, initial=top))
        if spread < SAFE_BITS / 2:
            values = np.asarray(np.exp2(doublings - math.ceil(top)))
            return Ranged(values, math.ceil(top), spread + math.log2(doublings.size))
        whole = np.ceil(doublings, out=np.zeros(doublings.shape), where=possible)
        return Ranged(np.asarray(np.exp2(doublings - whole)), whole.astype(np.int32))

    def raised(self, power: float) -> "Ranged":
        """Zeros stay zeros, whatever the power."""
        logs = self.logs()
        return Ranged.of_logs(np.multiply(logs, power, out=logs, where=logs > -math.inf))

    @property
    def is_exact(self) -> bool:
        return not isinstance(self.values, np.ndarray | float) or self.values.dtype == object

    def parts(self) -> tuple[Array, Array]:
        """Return mantissas in [0.5, 1) or 0, and an exponent for each."""
        mantissas, exponents = map(np.asarray, np.frexp(self.values))
        exponents += self.exponent
        if not mantissas.all():
            np.copyto(exponents, _ZERO_EXPONENT, where=mantissas == 0)
        return mantissas, exponents

    def tightened(self) -> "Ranged":
        """Return the same numbers with their range measured, and one exponent for all if it will
        do.
        """
        if isinstance(self.exponent, np.ndarray):
            mantissas, exponents = self.parts()
            top = int(exponents.max())
            if top == _ZERO_EXPONENT:
                return Ranged(mantissas, 0, 0.0)
            spread = top - int(exponents.min(where=mantissas > 0, initial=top))
            if spread > SAFE_BITS / 2:
                return self
            bits = spread + 1 + math.log2(mantissas.size)
            return Ranged(np.ldexp(mantissas, exponents - top), top, bits)
        values = np.asarray(self.values)
        smallest, largest = extremes(values)
        top = math.frexp(largest)[1]
        if top - math.log2(smallest) > SAFE_BITS or abs(top) > SAFE_BITS:
            return Ranged(*self.parts())
        if abs(top) > _NEAR_ONE:
            scale = 2.0**-top
            bits = range_bits(smallest * scale, 1.0, values.size)
            return Ranged(values * scale, self.exponent + top, bits)
        return Ranged(values, self.exponent, range_bits(smallest, largest, values.size))

    def __getitem__(self, index: Any) -> "Ranged":
        exponent = self.exponent
        if isinstance(exponent, np.ndarray):
            exponent = np.asarray(np.broadcast_to(exponent, self.values.shape)[index])
        return Ranged(np.asarray(np.asarray(self.values)[index]), exponent, self.bits)

    def reshape(self, shape: Sequence[int]) -> "Ranged":
        exponent = self.exponent
        if isinstance(exponent, np.ndarray):
            exponent = np.broadcast_to(exponent, self.values.shape).reshape(shape)
        return Ranged(np.reshape(self.values, shape), exponent, self.bits)

    def transpose(self, axes: Sequence[int]) -> "Ranged":
        whole = self.reshape(np.shape(self.values))
        exponent = whole.exponent.transpose(axes) if np.ndim(whole.exponent) else whole.exponent
        return Ranged(whole.values.transpose(axes), exponent, self.bits)

    def relative(self, axes: tuple[int, ...] | None = None) -> tuple[Array, Any]:
        """Plain numbers in the right proportions along the axes, and their common exponent."""
        if self.bits <= SAFE_BITS or self.is_exact:
            return np.asarray(self.values), self.exponent
        mantissas, exponents = self.parts()
        top = np.asarray(exponents.max(axis=axes, keepdims=True))
        return np.ldexp(mantissas, exponents - top), top

    def total(self, axes: tuple[int, ...] | None = None) -> "Ranged":
        values, exponent = self.relative(axes)
        return Ranged(np.asarray(values.sum(axis=axes, keepdims=True)), exponent, self.bits)

    def times(self, other: "Ranged") -> "Ranged":
        (first, raised), (second, more) = self.parts(), other.parts()
        return Ranged(np.asarray(first * second), np.asarray(raised + more))

    def over(self, divisor: "Ranged") -> "Ranged":
        """Return the quotient; NaN, or None among Fractions, where the divisor is zero."""
        if self.is_exact:
            divide = np.frompyfunc(lambda top, bottom: top / bottom if bottom else None, 2, 1)
            return Ranged(np.asarray(divide(self.values, divisor.values), dtype=object))
        (top, raised), (bottom, lowered) = self.parts(), divisor.parts()
        with np.errstate(invalid="ignore"):
            return Ranged(np.asarray(top / bottom), np.asarray(raised - lowered))

    def floats(self) -> Array:
        """Return the nearest floats, which may be 0 for numbers that are not."""
        if self.is_exact:
            return np.array(np.frompyfunc(nearest_float, 1, 1)(self.values), dtype=float)
        return np.asarray(np.ldexp(self.values, self.exponent))

    def logs(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.values) + self.exponent * math.log(2))

    def fraction(self) -> Fraction:
        """Return the value of a table with one entry."""
        exponent = int(np.asarray(self.exponent).item())
        value = Fraction(np.asarray(self.values).item())
        return value * Fraction(2) ** exponent if value else value


def contract_ranged(step: Step, operands: Sequence[Ranged], costs: Costs) -> Ranged:
    """Run a step for operands whose bounds do not show the step to be safe."""
    operands = [one if one.bits < SAFE_BITS / 4 else one.tightened() for one in operands]
    bits = sum([operand.bits for operand in operands])
    if bits > SAFE_BITS:
        return _contract_wide(step, operands, costs)
    values = contract(step, [np.asarray(operand.values) for operand in operands], costs)
    result = Ranged(values, sum([operand.exponent for operand in operands]), bits)
    return result if bits < SAFE_BITS / 2 else result.tightened()


def _contract_wide(step: Step, operands: Sequence[Ranged], costs: Costs) -> Ranged:
    """Scale each operand along the eliminated axes only, so that the plain kernel still serves."""
    terms, output = split_subscripts(step.subscripts)
    scaled, exponent, spread = [], np.zeros((), np.int32), 0
    for operand, term in zip(operands, terms):
        mantissas, exponents = operand.parts()
        eliminated = tuple([axis for axis, letter in enumerate(term) if letter not in output])
        top = exponents
        if eliminated:
            top = exponents.max(axis=eliminated, keepdims=True)
            exponents -= top
            spread -= int(exponents.min(where=mantissas > 0, initial=0))
            if spread > SAFE_BITS:
                return _contract_in_halves(step, operands, costs)
            np.ldexp(mantissas, exponents, out=mantissas)
        scaled.append(mantissas)
        kept = [letter for letter in term if letter in output]
        missing = tuple([axis for axis, letter in enumerate(output) if letter not in term])
        aligned = top.squeeze(eliminated).transpose(np.argsort([output.index(k) for k in kept]))
        exponent = np.asarray(exponent + np.expand_dims(aligned, missing))
    return Ranged(np.asarray(contract(step, scaled, costs)), exponent)


def _contract_in_halves(step: Step, operands: Sequence[Ranged], costs: Costs) -> Ranged:
    """Run a step for terms of one sum that are themselves too far apart for a float."""
    terms, output = split_subscripts(step.subscripts)
    length, letter = max(
        (length, letter)
        for operand, term in zip(operands, terms)
        for length, letter in zip(np.shape(operand.values), term)
        if letter not in output
    )
    halves = []
    for half in (slice(length // 2), slice(length // 2, None)):
        indexes = [tuple([half if axis == letter else EVERY for axis in term]) for term in terms]
        halves.append(_contract_wide(step, list(map(Ranged.__getitem__, operands, indexes)), costs))
    return merge(halves[0], halves[1], step.maximise)


def merge(one: Ranged, other: Ranged, maximise: bool = False) -> Ranged:
    """Return the entrywise sum, or maximum, of two tables."""
    combine = np.maximum if maximise else np.add
    if one.is_exact:
        return Ranged(combine(one.values, other.values))
    if max(one.bits, other.bits) < SAFE_BITS - 1 and one.exponent == other.exponent:
        return Ranged(
            combine(one.values, other.values), one.exponent, max(one.bits, other.bits) + 1
        )
    (first, raised), (second, lowered) = one.parts(), other.parts()
    top = np.asarray(np.maximum(raised, lowered))
    merged = combine(np.ldexp(first, raised - top), np.ldexp(second, lowered - top))
    return Ranged(np.asarray(merged), top)
