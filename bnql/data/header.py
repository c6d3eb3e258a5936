"""Finds a text table's header, and with it the separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, islice
from typing import NamedTuple

from bnql.data.cells import UNKNOWN, Coder, Matcher, no_columns
from bnql.data.quoting import whole_rows
from bnql.data.weights import LIKE_A_NUMBER
from bnql.errors import Error
from bnql.model.cases import BLANK
from bnql.model.network import Model

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 100
_TOP = re.compile(rb"(?:[^\r\n]*+[\r\n]?){0,%d}" % (4 * MAX_TITLE_ROWS))


class Header(NamedTuple):
    names: list[str]
    separator: str
    line: int  # the last one that it takes up

    @property
    def filled(self) -> int:
        return sum(bool(name.strip()) for name in self.names)

    def has_shape_of(self, other: "Header") -> bool:
        return self.separator == other.separator and len(self.names) == len(other.names)


def _rows(top: bytes, separator: str, verbatim: bool) -> Iterator[tuple[int, list[str]]]:
    text = whole_rows(top, separator, True, verbatim).text.decode(errors="replace")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    try:
        for cells in islice(reader, MAX_TITLE_ROWS):
            yield reader.line_num, cells
    except csv.Error:
        return  # not a table with this separator


def _code(coder: Coder, cell: str) -> int:
    """Here any number will do for a state of a variable that has intervals or values."""
    return 0 if coder.variable.scale and LIKE_A_NUMBER.fullmatch(cell.strip()) else coder[cell]


def _by_shape(rows: list[Header]) -> Header:
    """Return, with no names to look for, the first row that is about as full as those
    of the table.
    """
    shapes = Counter((row.separator, len(row.names)) for row in rows)
    lengths = Counter(row.separator for row in rows)

    def merit(shape: tuple[str, int]) -> tuple[bool, int, int]:
        is_usual = 2 * shapes[shape] >= lengths[shape[0]] or shapes[shape] > 1
        return shape[1] > 1 and is_usual, shapes[shape], shape[1]

    separator, width = max(shapes, key=merit)
    rows = [row for row in rows if row.separator == separator]
    table = [row for row in rows if len(row.names) == width]
    most = max(row.filled for row in table)

    def is_full(row: Header) -> bool:  # an index column may have no name
        return 2 * row.filled > most or (row.filled == most - 1 and not row.names[0].strip())

    header = next(filter(is_full, table))
    like_data = [
        LIKE_A_NUMBER.fullmatch(name.strip())
        or any(row.names[at] == name for row in table if row.line > header.line)
        for at, name in enumerate(header.names)
        if name.strip()
    ]
    above = [row for row in rows if row.line < header.line and is_full(row)]
    if above and any(like_data):
        return above[-1]  # the true header, which the rows do not fit
    if all(like_data) and header.names != list(map(str, range(width))):
        raise Error(
            f"line {header.line} looks like data, and not like the names of the columns",
            "add a header row above it",
        )
    return header


def find_header(start: bytes, model: Model | None, keeps_tabs: bool = False) -> Header:
    """Return, of the rows that name variables, the one with the most states below those names.

    A title may name a variable, and so may a cell of data.
    """
    top = next(_TOP.finditer(start))[0]
    rows = [
        Header(cells, sign, line)
        for sign in SEPARATORS
        for line, cells in _rows(top, sign, keeps_tabs and sign == "\t")
        if "".join(cells).strip()
    ]
    if not rows:
        raise Error("this file is empty", "it needs a header row, and then the rows")
    rows.sort(key=lambda row: row.line)
    if model is None:
        return _by_shape(rows)
    matches = cache(Matcher(model.states).matches)
    coder = cache(lambda index: Coder(model.variables[index], ""))

    def named(row: Header) -> dict[int, int]:
        return {at: found[0] for at, name in enumerate(row.names) if (found := matches(name))}

    def codes(header: Header, below: Sequence[Header]) -> list[int]:
        columns = named(header).items()
        data = (row for row in below if row.has_shape_of(header))
        return [_code(coder(index), row.names[at]) for row in data for at, index in columns]

    def outranks(row: Header, earlier: Header) -> bool:
        """Where the cells below do not decide, only a title gives way, to a fuller row."""
        is_title = earlier.filled == 1 and not row.has_shape_of(earlier)
        covers = {*named(row).values()} >= {*named(earlier).values()}
        is_fuller = (len(named(row)), row.filled) > (len(named(earlier)), earlier.filled)
        return is_fuller and (is_title or covers)

    best, most = None, -1
    for _, group in groupby(rows, lambda row: row.line):
        row = max(group, key=lambda row: (len(named(row)), row.filled))
        if not named(row):
            continue
        below = [one for one in rows if one.separator == row.separator and one.line > row.line]
        first = codes(row, below[:1])
        if best is None and first and UNKNOWN not in first and max(first) > BLANK:
            return row
        states = sum(code > BLANK for code in codes(row, below))
        if best is None or states > most or (states == most and outranks(row, best)):
            best, most = row, states
    if best is None:
        raise no_columns(max((row.names for row in rows), key=len), model)
    for row in rows if not most else ():
        if row.line < best.line and row.has_shape_of(best) and row.filled >= max(best.filled, 2):
            raise no_columns(row.names, model)  # that is the header, and the best is a row of data
    return best
