"""The one tree of arithmetic, and the one way to work it out.

A formula is a `Chain`, an `Applied` or a leaf. As typed, its leaves are requests. Once their names
are looked up, they are fractions, the names of parameters as text, and questions.
"""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from bnql.errors import NOWHERE, Error, Span
from bnql.spelling import log10, rounded, spell_number

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
LOGARITHMS = {"log": math.log, "log2": math.log2, "log10": math.log10}

Formula = Any
Quantity = TypeVar("Quantity")


class Undefined(Error):
    """Arithmetic without a value."""


class Operand(NamedTuple):
    sign: str
    formula: Formula
    span: Span = NOWHERE


class Chain(NamedTuple):
    """Applied from left to right. Its signs are all of + and -, or all of * and /."""

    first: Formula
    rest: tuple[Operand, ...]
    span: Span = NOWHERE


class Applied(NamedTuple):
    function: str
    argument: Formula
    span: Span = NOWHERE


def leaves(formula: Formula) -> Iterator[Any]:
    if isinstance(formula, Chain):
        yield from leaves(formula.first)
        for operand in formula.rest:
            yield from leaves(operand.formula)
    elif isinstance(formula, Applied):
        yield from leaves(formula.argument)
    else:
        yield formula


def depth_of(formula: Formula) -> int:
    if isinstance(formula, Chain):
        return 1 + max(map(depth_of, [formula.first, *(one.formula for one in formula.rest)]))
    return 1 + (depth_of(formula.argument) if isinstance(formula, Applied) else 0)


def mapped(
    formula: Formula, replace: Callable[[Any], Formula], span: Span | None = None
) -> Formula:
    """Return the formula with each leaf replaced, and with `span`, if given, for all its spans."""
    if isinstance(formula, Chain):
        first = mapped(formula.first, replace, span)
        rest = [Operand(a, mapped(one, replace, span), span or at) for a, one, at in formula.rest]
        return Chain(first, tuple(rest), span or formula.span)
    if isinstance(formula, Applied):
        function, argument, own = formula
        return Applied(function, mapped(argument, replace, span), span or own)
    return replace(formula)


@dataclass(frozen=True)
class Arithmetic(Generic[Quantity]):
    """How to compute with one kind of quantity."""

    combined: Callable[[str, Quantity, Quantity], Quantity]  # takes a sign
    applied: Callable[[str, Quantity], Quantity]  # takes a function's name


def evaluate(
    formula: Formula, arithmetic: Arithmetic[Quantity], value_of: Callable[[Any], Quantity]
) -> Quantity:
    """Work out a formula, given the value of each leaf."""
    if isinstance(formula, Applied):
        argument = evaluate(formula.argument, arithmetic, value_of)
        try:
            return arithmetic.applied(formula.function, argument)
        except Error as error:
            raise error.at(formula.span) from None
    if not isinstance(formula, Chain):
        return value_of(formula)
    value = evaluate(formula.first, arithmetic, value_of)
    for sign, part, span in formula.rest:
        other = evaluate(part, arithmetic, value_of)
        try:
            value = arithmetic.combined(sign, value, other)
        except ZeroDivisionError:
            if span != NOWHERE:
                raise Undefined("division by zero", "the marked part is 0", span) from None
            raise Undefined(
                f"{spelled(formula)} divides by zero", f"{spelled(part)} is 0"
            ) from None
    return value


def logarithm(function: str, value: Fraction) -> Fraction:
    if value <= 0:
        raise Undefined(f"{function} of {rounded(value)} is undefined", "it needs a number above 0")
    of = LOGARITHMS[function]
    if abs(value - 1) < 1e-3:  # where a float would round away the distance from 1
        return Fraction(math.log1p(value - 1) / math.log(2) * of(2))
    return Fraction(of(value) if 1e-300 < value < 1e300 else log10(value) * of(10))


def _combined(sign: str, left: Any, right: Any) -> Any:
    return OPERATORS[sign](left, right)


FRACTIONS = Arithmetic[Fraction](_combined, logarithm)
FLOATS = Arithmetic[Any](_combined, lambda name, array: np.log(array) * LOGARITHMS[name](math.e))


class Rounded(NamedTuple):
    value: Any
    scale: Any  # its rounding error is a float's relative error times this


def with_rounding(arithmetic: Arithmetic[Any]) -> Arithmetic[Rounded]:
    """Return an arithmetic that also tracks how far rounding may have grown."""

    def combined(sign: str, left: Rounded, right: Rounded) -> Rounded:
        value = arithmetic.combined(sign, left.value, right.value)
        if sign in "+-":
            return Rounded(value, left.scale + right.scale)
        scale = left.scale * abs(right.value) + right.scale * abs(left.value)
        return Rounded(value, scale / right.value**2 if sign == "/" else scale)

    def applied(function: str, argument: Rounded) -> Rounded:
        value = arithmetic.applied(function, argument.value)
        return Rounded(value, abs(value) + argument.scale / abs(argument.value))

    return Arithmetic(combined, applied)


def slopes(
    formula: Formula, value_of: Callable[[Any], Fraction], weight: Fraction
) -> Iterator[tuple[Any, Fraction]]:
    """Yield each leaf with `weight` times the formula's derivative by it, in one reverse pass."""
    if isinstance(formula, Applied):
        weight *= Fraction(LOGARITHMS[formula.function](math.e))
        weight /= evaluate(formula.argument, FRACTIONS, value_of)
        yield from slopes(formula.argument, value_of, weight)
    elif isinstance(formula, Chain):
        steps, so_far = [], evaluate(formula.first, FRACTIONS, value_of)
        for sign, part, _ in formula.rest:
            steps.append((sign, part, so_far, other := evaluate(part, FRACTIONS, value_of)))
            so_far = _combined(sign, so_far, other)
        for sign, part, before, other in reversed(steps):
            if sign in "+-":
                own = weight if sign == "+" else -weight
            elif sign == "*":
                own, weight = weight * before, weight * other
            else:
                own, weight = -weight * before / other**2, weight / other
            yield from slopes(part, value_of, own)
        yield from slopes(formula.first, value_of, weight)
    else:
        yield formula, weight


def spelled(formula: Formula, within: str = "") -> str:
    """Return it as BNQL. `within` is the sign that it stands beside."""
    if isinstance(formula, Applied):
        return f"{formula.function}({spelled(formula.argument)})"
    if isinstance(formula, Fraction):
        text = spell_number(formula)
        return f"({text})" if "/" in text and within == "/" else text
    if not isinstance(formula, Chain):
        return str(formula)
    own = formula.rest[0].sign
    text = spelled(formula.first, "*" if own in "*/" else "")
    text += "".join(f" {sign} {spelled(part, sign)}" for sign, part, _ in formula.rest)
    return f"({text})" if within and (own in "+-" or within in "*/") else text
