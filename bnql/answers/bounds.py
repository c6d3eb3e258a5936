"""Guaranteed bounds on an estimate, as floats and as text that are bounds too."""

import math
from fractions import Fraction
from typing import NamedTuple

from bnql.display.blocks import figure
from bnql.engine.arrays import nearest_float
from bnql.spelling import log10, rounded

_DIGITS = 6


class Interval(NamedTuple):
    """None means no bound on that side."""

    lower: Fraction | None
    upper: Fraction | None

    @property
    def is_tight(self) -> bool:
        return self.lower is not None and self.lower == self.upper


def outward(value: Fraction | None, side: float) -> float:
    """Return the nearest float on the side of an infinity."""
    if value is None:
        return side
    near = nearest_float(value)
    is_inside = near != side and (math.isinf(near) or (near < value if side > 0 else near > value))
    return math.nextafter(near, side) if is_inside else near


def outward_log10(value: Fraction | None, side: float, is_tight: bool) -> float:
    if value is None or value <= 0:
        return side if value is None else -math.inf
    near = log10(value)
    return near if is_tight or value == 1 else near + math.copysign(1e-15 * (1 + abs(near)), side)


def spell_bound(value: Fraction | float | None, side: float) -> str:
    """Spell it rounded away from the estimate, so that what is printed is a bound too."""
    if value is None:
        return "any size"
    if value != value or not value:
        return figure(value)
    unit = Fraction(10) ** (math.floor(log10(abs(Fraction(value)))) + 1 - _DIGITS)
    return rounded((math.ceil if side > 0 else math.floor)(Fraction(value) / unit) * unit)
