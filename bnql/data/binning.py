"""Puts raw numbers into the states of a variable that has intervals or values."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from bnql.data.cells import UNKNOWN, Coder, is_blank
from bnql.data.encoded import Categories, codes_of
from bnql.data.numbers import NumberReader
from bnql.engine.arrays import Array
from bnql.errors import Error
from bnql.model.cases import BLANK
from bnql.model.scale import NO_STATE, NOT_A_NUMBER, TWO_STATES
from bnql.model.variable import Variable
from bnql.spelling import quote, spell_name, spell_number

assert (NOT_A_NUMBER, NO_STATE) == (BLANK, UNKNOWN)  # so that positions serve as codes
_TWO_READINGS = re.compile(r'[\s"]*([-+]?[1-9][0-9]{0,2})[.,]([0-9]{3})[\s"]*')


class Binner(Coder):
    """As a coder, it sees only the cells that are left once the numbers are placed."""

    def __init__(self, variable: Variable, column: str, points_in_doubt: bool) -> None:
        super().__init__(variable, column)
        assert variable.scale is not None
        self._scale = variable.scale
        self._reader = NumberReader(points_in_doubt, variable.states)

    def column_codes(self, cells: Any) -> Array:
        if isinstance(cells, Categories):
            return self.column_codes([*cells.values, None]).take(cells.positions)
        if self._starts_with_names(cells):
            return self.column_codes(_encoded(cells))
        codes = self._scale.locate(self._reader.floats(cells)).astype(self.dtype)
        if not len(codes) or codes.min() >= 0:
            return codes
        is_arrow = hasattr(cells, "dictionary_encode")
        is_left = codes == TWO_STATES  # one of which may have that number for its name
        if not (is_arrow and _is_numeric(cells.type)):
            is_left |= codes == NOT_A_NUMBER
        if (rows := np.flatnonzero(is_left)).size:
            if is_arrow and pa.types.is_string_view(cells.type):
                cells = cells.cast(pa.large_string())
            left = cells.take(rows) if is_arrow else [cells[row] for row in rows.tolist()]
            codes[rows] = codes_of(self, left)
        return codes

    def _starts_with_names(self, cells: Any) -> bool:
        if getattr(cells, "type", None) not in (pa.string(), pa.large_string()):
            return False
        return all(self._is_name(one) or is_blank(one) for one in cells[:16].to_pylist())

    def _is_name(self, cell: str | None) -> bool:
        return cell is not None and self._matcher.exactly(cell) is not None

    def _text_code(self, text: str) -> int:
        if not self._is_name(text) and (numbers := _in_doubt(text)):
            one, other = map(self._scale.locate_one, numbers)
            return one if one == other >= 0 else UNKNOWN
        return super()._text_code(text)

    def unknown(self, value: object, row: str) -> Error:
        place = f"{row}, column {spell_name(self.column)}"
        if isinstance(value, str):
            [number] = self._reader.floats([value]).tolist()
            if number != number and (numbers := _in_doubt(value)):
                less, more = map(spell_number, numbers)
                return Error(
                    f"{place}: {quote(value.strip())} could be {less} or {more}",
                    "write the column without thousands separators, and if those are decimals, "
                    "with more or fewer than three",
                )
            if number != number:
                error = super().unknown(value, row)
                error.hint = f"write a plain number, such as 2.5; or {error.hint}"
                return error
            value = spell_number(number)
        error = self.variable.no_state(value)
        return Error(f"{place}: {error.message}", error.hint)


def _is_numeric(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _encoded(texts: Any) -> Categories:
    encoded = texts.dictionary_encode(null_encoding="encode")
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    return Categories(encoded.dictionary.to_pylist(), np.asarray(encoded.indices))


def _in_doubt(text: str) -> list[float]:
    """Return the two numbers that a text such as 1,200 may mean, the smaller in size first; or
    none.
    """
    match = _TWO_READINGS.fullmatch(text.replace("\u2212", "-"))
    return [float(f"{match[1]}.{match[2]}"), float(match[1] + match[2])] if match else []
