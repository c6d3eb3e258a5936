"""Turns the lists, arrays and frames of numbers that a session takes into tables and scales."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Any

import numpy as np

from bnql.answers.declared import DeclaredTable
from bnql.answers.number import Number
from bnql.answers.table import Table
from bnql.commands.requests import Given, Name, Row, Star
from bnql.engine.arrays import Array
from bnql.errors import NOWHERE, Error
from bnql.model.derived import Stored
from bnql.model.entries import Entries, entries_of
from bnql.model.nodes.table import Cpt
from bnql.model.nodes.utility import Utility
from bnql.model.rows import require_table_size
from bnql.model.scale import Intervals, Scale, Values
from bnql.model.subnormal import FULL_PRECISION
from bnql.model.variable import Variable, combinations, is_missing, shape_of
from bnql.spelling import listing, plural, spell_name


def states_given(
    states: Iterable[object] | None, bounds: Any = None, values: Any = None
) -> tuple[list[str], Scale | None]:
    """Without `states`, the bounds or values spell the names; with none of them, 0 and 1 do."""
    scale = _scale(bounds, values)
    if states is None:
        return ["0", "1"] if scale is None else scale.names(), scale
    if isinstance(states, str | Set) or not isinstance(states, Iterable):
        raise Error("states are given as a list, in order", 'for example: ["no", "yes"]')
    if any(map(is_missing, listed := list(states))):
        raise Error("a missing value cannot be a state", "drop None and NaN from the list")
    return list(map(str, listed)), scale


def _scale(bounds: Iterable[float] | None, values: Iterable[float] | None) -> Scale | None:
    if bounds is not None and values is not None:
        raise Error("a variable has intervals or values, not both", "drop bounds= or values=")
    if bounds is not None:
        return Intervals(_numbers(bounds, "bounds"))
    return None if values is None else Values(_numbers(values, "values"))


def _numbers(given: Iterable[float], title: str) -> list[float]:
    is_listed = isinstance(given, Iterable) and not isinstance(given, str | bytes | Set | Mapping)
    if not is_listed or getattr(given, "ndim", 1) != 1:
        raise Error(f"{title} are given as a list, in order", "for example: [0, 40, 65]")
    # Iterating over a frame's column would widen its float32s, and so change their decimals.
    numbers = list(np.asarray(given) if hasattr(given, "dtype") else given)
    for one in numbers:
        if isinstance(one, bool) or not isinstance(one, Real | Decimal):
            raise Error(f"{title} are numbers, and {one!r:.60} is not", "for example: [0, 40, 65]")
        if isinstance(one, int | Fraction) and abs(Fraction(one)) > sys.float_info.max:
            raise Error(f"one of the {title} is out of range", "use a size of up to 1e308")
    return numbers


def by_state(variable: Variable, numbers: Any, title: str) -> list[Fraction]:
    """Return a number for each state, from a list or a dict."""
    if isinstance(numbers, Mapping):
        named = {variable.position(state): number for state, number in numbers.items()}
        numbers = [named[position] for position in sorted(named)]
    written = entries_given(numbers, [variable], title)
    if not np.isfinite(written.floats).all():
        raise Error(f"{title} must hold finite numbers")
    return list(written.exact().ravel().tolist())


def entries_given(values: Any, axes: Sequence[Variable], title: str) -> Entries:
    """Return a copy of an array with an axis for each variable, as rows over the last one."""
    require_table_size(axes)
    if isinstance(values, Table):
        values = _aligned(values, axes, title)
    try:
        array: Array = np.array(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        floats = array.astype(float, order="C")
    except (TypeError, ValueError, OverflowError):
        raise Error(f"{title} must be a rectangular array of numbers") from None
    if array.squeeze().shape != shape_of(axes):
        raise Error(
            f"{title} has the shape {array.shape}, but needs {tuple(one.size for one in axes)}",
            f"its axes are {listing(map(str, axes))}, in that order",
        )
    for axis, positions in _labelled_axes(values, axes, title):
        array, floats = array.take(positions, axis), floats.take(positions, axis)
    rows = (-1, axes[-1].size)
    has_subnormal = ((floats > 0) & (floats < FULL_PRECISION)).any()
    if (array.dtype == object or has_subnormal) and np.isfinite(floats).all():
        exact = [
            one if isinstance(one, Fraction) else Fraction(repr(float(one))) for one in array.flat
        ]
        return entries_of(np.array(exact, dtype=object).reshape(rows))
    return Entries(floats.reshape(rows))


def cpt_given(child: Variable, parents: Sequence[Variable], values: Any) -> Cpt:
    axes, title, impossible = [*parents, child], f"the table of {child}", None
    if isinstance(values, DeclaredTable):
        values = _aligned(values, axes, title)
        impossible = np.isnan(values.astype(float)).all(axis=-1)
        if impossible.all():
            raise Error(f"every row of {child} is impossible", "give numbers for at least one")
        values[impossible] = 0
        impossible = impossible.reshape(-1)
    return Cpt(child, parents, entries_given(values, axes, title), impossible=impossible)


def utility_given(name: str, parents: Sequence[Variable], values: Any) -> Utility:
    title, forbidden = f"the utility {spell_name(name)}", None
    if not isinstance(values, Table) and not hasattr(values, "columns"):
        cells = np.array(values, dtype=object)
        if (
            len(parents) > 1
            and isinstance(values, list)
            and cells.shape == (combinations(parents),)
        ):
            values = cells = cells.reshape([parent.size for parent in parents])
        marked = [one is None or (type(one) is str and one == "impossible") for one in cells.flat]
        if any(marked):
            forbidden = np.reshape(marked, cells.shape)
            values = np.where(forbidden, 0, cells)
    axes = parents or [Variable(0, "its one number", ["only"])]
    return Utility(name, parents, entries_given(values, axes, title), forbidden)


def _aligned(table: Table, axes: Sequence[Variable], title: str) -> Array:
    """An answer is read by its variables where it shares them, and always by its states."""
    names, wanted = list(table.states), [variable.name for variable in axes]
    others = iter([name for name in names if name not in wanted])
    sources = [name if name in names else next(others, "") for name in wanted]
    if len(names) != len(axes) or any(
        set(table.states[source]) != set(variable.states) for source, variable in zip(sources, axes)
    ):
        raise Error(
            f"{title} is over {listing(map(str, axes))}, and {table.query} has other states",
            "ask about the same variables, or pass a plain array",
        )
    if isinstance(table, DeclaredTable):
        values = table.numbers()
    elif np.isnan(table.values).any():
        raise Error(f"{table.query} has undefined rows", "fill them in a copy of its .values")
    else:
        values = table.values if table.exact is None else table.exact
    places = [
        [table.axes[names.index(source)].positions[state] for state in variable.states]
        for source, variable in zip(sources, axes)
    ]
    aligned: Array = values.transpose(list(map(names.index, sources)))[np.ix_(*places)]
    return aligned


def _labelled_axes(
    values: Any, axes: Sequence[Variable], title: str
) -> Iterator[tuple[int, Array]]:
    """A series or a data frame is read by its labels: where each state lies along each axis."""
    labelled = getattr(values, "axes", None) or [getattr(values, "columns", ())]
    labelled = [(axis, one) for axis, one in enumerate(labelled, -len(labelled)) if len(one) > 1]
    for (axis, labels), variable in zip(labelled[::-1], [v for v in axes[::-1] if v.size > 1]):
        found = [variable.find(label) for label in labels]
        name = getattr(labels, "name", None)
        is_another = any(one.name == name for one in axes if one is not variable)
        if set(found) == set(range(variable.size)) and not is_another:
            yield axis, np.argsort(np.array(found))
        elif is_another or list(labels) != list(range(variable.size)):
            raise Error(
                f"{title} has an axis for {variable} whose labels are not its states",
                f"its axes are {listing(map(str, axes))}; relabel them, or pass a plain array",
            )


def fraction_of(value: object, title: str) -> Fraction:
    """A float counts as it is typed: 0.1 is 1/10."""
    if isinstance(value, Stored):
        return value
    if isinstance(value, Number) and math.isfinite(value):
        is_float = value.exact is None and abs(value) > 1e-300
        return Stored(repr(value.value)) if is_float else Stored(value.fraction)
    if isinstance(value, Rational) and not isinstance(value, bool):
        if abs(number := Fraction(int(value.numerator), int(value.denominator))) < 1e308:
            return number
    elif isinstance(value, Real | Decimal) and not isinstance(value, bool) and math.isfinite(value):
        return Fraction(str(value))
    raise Error(f"{title} must be a finite number, and {value!r:.60} is not")


def rows_given(parents: Sequence[Variable], rows: Any) -> tuple[Row, ...]:
    """Return a dict by the parents' states as the rows that would have been typed."""
    if not parents and not (isinstance(rows, Mapping) and () in rows):
        rows = {(): rows}
    if not isinstance(rows, Mapping) or not rows:
        raise Error(
            "the rows to change are given as a dict by the parents' states",
            'for example: {("yes", "*"): [0.1, 0.9]}',
        )
    return tuple([Row(_labels(parents, key), _cells(row), NOWHERE) for key, row in rows.items()])


def _labels(parents: Sequence[Variable], key: object) -> tuple[Name | Star, ...]:
    states = key if isinstance(key, tuple) else (key,)
    if len(states) != len(parents):
        raise Error(
            f"the row {key!r:.60} names {plural(len(states), 'state')}, but needs {len(parents)}",
            f'give a state or "*" for {listing(map(str, parents))}' if parents else None,
        )
    return tuple(
        Star() if state is ... or (state == "*" and "*" not in parent.positions) else Name(state)
        for parent, state in zip(parents, states)
    )


def _cells(row: Any) -> Name | Given:
    row = "impossible" if row is None else row
    return Name(row, row != "impossible") if isinstance(row, str) else Given(row)
