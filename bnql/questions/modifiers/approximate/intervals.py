"""Arithmetic that carries bounds."""

import math
from fractions import Fraction

from bnql.answers.bounds import Interval
from bnql.model.formula import Arithmetic, logarithm

_OPEN = Interval(None, None)
_ROUNDING = Fraction(1, 10**14)


def _combined(symbol: str, left: Interval, right: Interval) -> Interval:
    if symbol == "-":
        symbol, right = "+", Interval(*[None if end is None else -end for end in right[::-1]])
    if symbol == "+":
        return Interval(*[None if a is None or b is None else a + b for a, b in zip(left, right)])
    return _product(left, _reciprocal(right) if symbol == "/" else right)


def _reciprocal(interval: Interval) -> Interval:
    lower, upper = interval
    if lower is not None and lower >= 0 and upper != 0:
        return Interval(Fraction(0) if upper is None else 1 / upper, 1 / lower if lower else None)
    if upper is not None and upper <= 0 and lower != 0:
        return Interval(1 / upper if upper else None, Fraction(0) if lower is None else 1 / lower)
    return _OPEN


def _product(left: Interval, right: Interval) -> Interval:
    """An open end counts as an infinity, whose product with 0 is 0."""
    corners: list[Fraction | float] = []
    for a, a_side in zip(left, (-1, 1)):
        for b, b_side in zip(right, (-1, 1)):
            if a is None or b is None:
                signs = _sign(a, a_side) * _sign(b, b_side)
                corners.append(signs * math.inf if signs else Fraction(0))
            else:
                corners.append(a * b)
    return Interval(
        *[end if isinstance(end, Fraction) else None for end in (min(corners), max(corners))]
    )


def _sign(end: Fraction | None, side: int) -> int:
    return side if end is None else (end > 0) - (end < 0)


def _applied(function: str, interval: Interval) -> Interval:
    lower, upper = (logarithm(function, end) if end and end > 0 else None for end in interval)
    if interval.lower == interval.upper:
        return Interval(lower, upper)
    return Interval(
        None if lower is None else lower - abs(lower) * _ROUNDING,
        None if upper is None else upper + abs(upper) * _ROUNDING,
    )


INTERVALS = Arithmetic(_combined, _applied)
