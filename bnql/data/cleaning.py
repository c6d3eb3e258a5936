"""Emptying the cells that are no data: those named as blanks, and rows of totals."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bnql.data.cells import Matcher, is_blank, number_of, plain_text
from bnql.data.encoded import Categories, distinct, values_of
from bnql.engine.arrays import Array
from bnql.errors import Tell
from bnql.model.variable import Variable
from bnql.spelling import plural

Columns = Callable[[int], Any]  # the cells at a position of the header

_TOTAL = re.compile(r"(?:grand |sub)?totals?\b.{0,20}|(?:sum|all|overall|summe|gesamt|σ):?", re.I)
_LAST_ROWS = 20  # empty rows may follow the totals
_SEPARATORS = re.compile(r"(?<=[0-9])[,.' \u00a0\u202f](?=[0-9]{3}\b)")


def emptied(cells: Any, marked: Array) -> Any:
    if not marked.any():
        return cells
    if isinstance(cells, Categories):
        return Categories(cells.values, np.where(marked, -1, cells.positions), cells.order)
    if hasattr(cells, "dictionary_encode"):
        import pyarrow as pa

        cells = cells.cast(pa.large_string()) if cells.type == pa.string_view() else cells
        return cells.take(pa.array(np.arange(len(cells)), mask=marked))
    return [None if is_marked else cell for cell, is_marked in zip(cells, marked.tolist())]


def _where(cells: Any, holds: Callable[[Any], object]) -> Array:
    values, positions = distinct(cells)
    return np.array([*(bool(holds(one)) for one in values_of(values)), False]).take(positions)


def has_value(cells: Any) -> Array:
    """Return for each cell whether it is not a blank."""
    return _where(cells, lambda cell: not is_blank(cell))


def without_blanks(column: Columns, blanks: Sequence[str]) -> Columns:
    """Empty the cells that spell one of these, or the same number."""
    if not blanks:
        return column
    matcher, numbers = Matcher(blanks), set(map(number_of, blanks)) - {None}

    def is_named(cell: object) -> bool:
        return bool(matcher.matches(str(cell))) or number_of(str(cell)) in numbers

    return lambda at: emptied(cells := column(at), _where(cells, is_named))


def without_totals(
    column: Columns,
    shape: tuple[int, int],
    variables: Mapping[int, Variable],
    name_row: Callable[[int], str],
    tell: Tell,
    is_whole: bool = True,
) -> Columns:
    """Empty a last row of totals, and any subtotals above it.

    `shape` counts the rows and the columns, and `variables` are by column. Unless the table
    `is_whole`, these rows are only its end.
    """
    count, width = shape
    if not (last := _last_row(column, count, width)):
        return column
    row, cells = last

    def is_label(at: int, cell: object) -> bool:
        is_word = isinstance(cell, str) and _TOTAL.fullmatch(plain_text(cell))
        return bool(is_word) and not (at in variables and variables[at].find(cell) is not None)

    labels = [at for at, cell in cells.items() if is_label(at, cell)]
    sums = {at: _readings(cell) for at, cell in cells.items() if at not in labels}
    if not sums or not all(sums.values()):
        return column
    marked = np.arange(count) >= row
    for at in range(width) if labels else ():
        marked |= _where(column(at), lambda cell, at=at: is_label(at, cell))  # type: ignore[misc]

    def evidence(at: int) -> int:
        """Return 0 if the cell is not its column's sum, and 2 if chance cannot explain that."""
        from bnql.data.numbers import NumberReader

        above = NumberReader().floats(column(at))[~marked]
        above = above[np.isfinite(above) & (above != 0)].astype(float)
        misses = (np.array(sums[at]) - above.sum()) / max(abs(above.sum()), 1e-300)
        if len(above) < 2 or not ((np.abs(misses) if is_whole else -misses) < 1e-6).any():
            return 0
        return 2 if len(above) > 5 and (above > 0).all() else 1

    if labels:
        is_total = any(map(evidence, sums))
    else:
        is_total = all(map(evidence, sums)) and max(map(evidence, sums)) + len(sums) > 2
    if not is_total:
        return column
    others = int(marked[:row].sum())
    subtotals = f", and {plural(others, 'row')} of subtotals" if others else ""
    tell("notice", f"left out {name_row(row)}, which holds totals{subtotals}")
    return lambda at: emptied(column(at), marked)


def _last_row(column: Columns, count: int, width: int) -> tuple[int, dict[int, Any]] | None:
    """Return the last row that is not empty and its filled cells, unless it is plainly data."""
    start, ends = max(count - _LAST_ROWS, 0), []
    for at in range(width):
        ends.append(values_of(column(at)[start:]))
        for cell in ends[-1][-1:]:
            if not (is_blank(cell) or _readings(cell) or _TOTAL.fullmatch(plain_text(str(cell)))):
                return None
    for row in reversed(range(count - start)):
        if cells := {at: end[row] for at, end in enumerate(ends) if not is_blank(end[row])}:
            return start + row, cells
    return None


def _readings(cell: object) -> list[float]:
    """Return the numbers that a cell may mean. A total is often the first to pass 1,000."""
    text = str(cell).removesuffix("%")
    numbers = (number_of(text), number_of(_SEPARATORS.sub("", text)))
    return [float(number) for number in numbers if number is not None]
