"""Answers that are estimates, with bounds that are guaranteed."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bnql.answers import plain
from bnql.answers.answer import Answer, left_out
from bnql.answers.assignment import Assignment
from bnql.answers.marginals import Marginals
from bnql.answers.number import Number
from bnql.answers.table import MAX_ROWS, Table
from bnql.display.blocks import Block, Grid, Line, Look, figure, state_cells
from bnql.engine.arrays import Array, nearest_float
from bnql.spelling import log10, rounded, spell_state, spell_variable

_DIGITS = 6


class Interval(NamedTuple):
    """None means no bound on that side."""

    lower: Fraction | None
    upper: Fraction | None


def outward(value: Fraction | None, side: float) -> float:
    """The nearest float on the side of an infinity."""
    if value is None:
        return side
    near = nearest_float(value)
    is_inside = near != side and (math.isinf(near) or (near < value if side > 0 else near > value))
    return math.nextafter(near, side) if is_inside else near


def _outward_log10(value: Fraction | None, side: float, is_tight: bool) -> float:
    if value is None or value <= 0:
        return side if value is None else -math.inf
    near = log10(value)
    return near if is_tight or value == 1 else near + math.copysign(1e-15 * (1 + abs(near)), side)


def _spelled(value: Fraction | float | None, side: float) -> str:
    """Rounded away from the estimate, so that what is printed is a bound too."""
    if value is None:
        return "any size"
    if value != value or not value:
        return figure(value)
    unit = Fraction(10) ** (math.floor(log10(abs(Fraction(value)))) + 1 - _DIGITS)
    return rounded((math.ceil if side > 0 else math.floor)(Fraction(value) / unit) * unit)


class Bounded(Answer):
    approximate = True
    remarks: Sequence[str] = ()  # why a bound says nothing, or that the answer is exact after all

    def heading(self, result: str = "", prefix: str = "") -> Line:
        return super().heading(result + "   [approximate]", prefix)

    def _notes(self) -> Iterator[Block]:
        yield from (Line(remark, "note") for remark in self.remarks)

    def _marks(self) -> dict[str, Any]:
        return {"approximate": True, **({"remarks": list(self.remarks)} if self.remarks else {})}


class BoundedNumber(Bounded, Number):
    interval: Interval

    @classmethod
    def of(cls, asked: object, value: Fraction, interval: Interval) -> "BoundedNumber":
        number = cls(asked, value)
        number.interval = interval
        return number

    @property
    def is_tight(self) -> bool:
        return self.interval.lower is not None and self.interval.lower == self.interval.upper

    def _end(self, end: Fraction | None, side: float) -> float:
        is_held = self.is_tight and 1e-300 < abs(self) < math.inf
        return self.value if is_held else outward(end, side)

    @property
    def lower(self) -> float:
        return self._end(self.interval.lower, -math.inf)

    @property
    def upper(self) -> float:
        return self._end(self.interval.upper, math.inf)

    @property
    def log10_lower(self) -> float:
        return _outward_log10(self.interval.lower, -math.inf, self.is_tight)

    @property
    def log10_upper(self) -> float:
        return _outward_log10(self.interval.upper, math.inf, self.is_tight)

    def __str__(self) -> str:
        return f"{self.spelled()} [approximate]"

    def spelled(self) -> str:
        if self.is_tight:
            return super().spelled()
        lower, upper = map(_spelled, self.interval, (-1, 1))
        return f"about {super().spelled()}, between {lower} and {upper}"

    def blocks(self, look: Look) -> Iterator[Block]:
        yield from super().blocks(look)
        yield from self._notes()

    def fields(self) -> dict[str, Any]:
        names = "lower", "upper", "log10_lower", "log10_upper"
        bounds = {name: plain.finite(getattr(self, name)) for name in names}
        return super().fields() | self._marks() | bounds


class BoundedTable(Bounded, Table):
    lower: Array
    upper: Array

    @classmethod
    def of(cls, table: Table, lower: Array, upper: Array) -> "BoundedTable":
        bounded = cls(table.asked, table.axes, table.values, table.given_count, table.precise)
        bounded.lower, bounded.upper = lower, upper
        return bounded

    def cells(self, positions: tuple[int, ...]) -> list[str]:
        lower, upper = float(self.lower[positions]), float(self.upper[positions])
        if lower == upper:
            return [figure(self.entry(positions))] * 3
        return [figure(self.entry(positions)), _spelled(lower, -1), _spelled(upper, 1)]

    def blocks(self, look: Look) -> Iterator[Block]:
        yield self.heading()
        shown = list(islice(np.ndindex(self.values.shape), MAX_ROWS))
        rows = [state_cells(self.axes, positions) + self.cells(positions) for positions in shown]
        bars = [float(self.values[positions]) for positions in shown]
        yield Grid([*map(str, self.axes), "estimate", "lower", "upper"], rows, bars)
        yield from left_out(self.values.size - MAX_ROWS, "more rows")
        yield from self._notes()

    def fields(self) -> dict[str, Any]:
        bounds = {"lower": plain.nested(self.lower), "upper": plain.nested(self.upper)}
        return super().fields() | self._marks() | bounds


class BoundedMarginals(Bounded, Marginals):
    _tables: dict[str, BoundedTable]  # type: ignore[assignment]

    @property
    def lower(self) -> dict[str, Array]:
        return {name: table.lower for name, table in self._tables.items()}

    @property
    def upper(self) -> dict[str, Array]:
        return {name: table.upper for name, table in self._tables.items()}

    def blocks(self, look: Look) -> Iterator[Block]:
        yield self.heading()
        rows = [
            [spell_variable(name) * (not position), spell_state(state), *table.cells((position,))]
            for name, table in self._tables.items()
            for position, state in enumerate(table.states[name])
        ]
        bars = [value for table in self._tables.values() for value in table.values.tolist()]
        yield Grid(["variable", "state", "estimate", "lower", "upper"], rows, bars)
        yield from self._notes()

    def fields(self) -> dict[str, Any]:
        bounds = {
            side: self._by_state(lambda table, side=side: getattr(table, side).tolist())  # type: ignore[misc]
            for side in ("lower", "upper")
        }
        return super().fields() | self._marks() | bounds


class BoundedAssignment(Bounded, Assignment):
    """Its bounds enclose the posterior probability of the best assignment, found or not."""

    chance: BoundedNumber
    log10_weight: float  # unnormalised; for `map`, a lower bound on it
    log10_weight_upper: float  # no assignment weighs more

    lower = property(lambda self: self.chance.lower)
    upper = property(lambda self: self.chance.upper)
    log10_lower = property(lambda self: self.chance.log10_lower)
    log10_upper = property(lambda self: self.chance.log10_upper)

    def blocks(self, look: Look) -> Iterator[Block]:
        yield from super().blocks(look)
        found, most = (figure(one) for one in (self.log10_weight, self.log10_weight_upper))
        yield Line(f"log10 of its weight is {found}, and of the best one's at most {most}", "note")
        yield from self._notes()

    def fields(self) -> dict[str, Any]:
        names = "log10_weight", "log10_weight_upper"
        weights = {name: plain.finite(getattr(self, name)) for name in names}
        return super().fields() | self._marks() | weights
