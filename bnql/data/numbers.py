"""A column's cells as floats, in whichever way its numbers are written."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from bnql.data.encoded import Categories
from bnql.engine.arrays import Array

_PLAIN = r"^[-+]?(([0-9]+{0}?[0-9]*|{0}[0-9]+)([eE][-+]?[0-9]+)?|{2}({1}[0-9]{{3}})+({0}[0-9]*)?)$"
_LEADING = "[1-9][0-9]{0,2}"
_SPACES = "[ '’\u00a0\u2009\u202f]"
_SPACED = rf"^[-+]?{_LEADING}({_SPACES}[0-9]{{3}})+([.,][0-9]*)?$"
_INFINITY = "^[-+]?inf(inity)?$"
_AROUND = ' \t\r\n\u00a0"'
_HEAD = 64
_AS_THEY_ARE = {float, int, type(None), np.float64, np.int64}


class NumberReader:
    """Reads one column, batch after batch, and learns its decimal sign from the cells.

    `1,200` is in doubt until another cell shows that sign, and with `points_in_doubt` so is
    `1.200`. A text among `names` is never taken apart.
    """

    def __init__(self, points_in_doubt: bool = False, names: Sequence[str] = ()) -> None:
        self._points_in_doubt = points_in_doubt
        self._names = pa.array(names, pa.string())
        self._signs: set[str] = set()

    def floats(self, cells: Any) -> Array:
        """NaN for a blank, for what is no number, and for one in doubt. Narrow floats stay so."""
        if isinstance(cells, Categories):
            return np.append(self.floats(cells.values), np.nan).take(cells.positions)
        if not hasattr(cells, "dictionary_encode"):
            return self._of_objects(cells)
        if pa.types.is_floating(cells.type):
            return np.asarray(cells)
        if pa.types.is_integer(cells.type):
            return np.asarray(cells).astype(float, copy=False)
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
        if pa.types.is_dictionary(cells.type):
            positions = cells.indices.cast(pa.int32()).fill_null(-1)
            distinct = self.floats(cells.dictionary)
            return np.append(distinct, distinct.dtype.type("nan")).take(np.asarray(positions))
        if pa.types.is_decimal(cells.type) or pa.types.is_string_view(cells.type):
            cells = cells.cast(pa.large_string())
        if cells.type in (pa.string(), pa.large_string()):
            return self._of_text(cells)
        return np.full(len(cells), np.nan)

    def _of_objects(self, cells: Sequence[Any]) -> Array:
        kinds = set(map(type, cells))
        if kinds <= _AS_THEY_ARE:
            with suppress(OverflowError):
                return np.array(cells, float)
        numbers = np.full(len(cells), np.nan)
        if any(issubclass(kind, str) for kind in kinds):
            texts = [cell if isinstance(cell, str) else None for cell in cells]
            with suppress(UnicodeError):
                numbers = self._of_text(pa.array(texts, pa.large_string()))
        if numeric := {kind for kind in kinds - {bool} if issubclass(kind, Real | Decimal)}:
            rows = [row for row, cell in enumerate(cells) if type(cell) in numeric]
            numbers[rows] = [_float(cells[row]) for row in rows]
        return numbers

    def _of_text(self, cells: Any) -> Array:
        if len(cells) <= _HEAD:
            return self._carefully(cells)
        head = cells[:_HEAD]
        has_numbers = bool(self._signs) or not np.isnan(self._carefully(head)).all()
        sign = self._sign() or ("." if not (self._signs or self._points_in_doubt) else None)
        # A cast that fails is slow, so the head is tried first.
        if not (has_numbers and sign) or _cast(pa.concat_arrays([head]), sign) is None:
            return self._by_distinct(cells)
        if (numbers := _cast(cells, sign)) is None:
            return self._by_distinct(cells)
        rest = np.flatnonzero(np.isnan(numbers))
        if rest.size and compute.max(compute.binary_length(others := cells.take(rest))).as_py():
            numbers = numbers.copy()
            numbers[rest] = self._by_distinct(others)
        return numbers

    def _sign(self) -> str | None:
        return next(iter(self._signs)) if len(self._signs) == 1 else None

    def _by_distinct(self, cells: Any) -> Array:
        encoded = cells.dictionary_encode(null_encoding="encode")
        return self._carefully(encoded.dictionary).take(np.asarray(encoded.indices))

    def _carefully(self, cells: Any) -> Array:
        is_name = compute.is_in(cells, self._names.cast(cells.type))
        by_point, by_comma = _readings(compute.if_else(is_name, None, cells))
        no_point, no_comma = np.isnan(by_point), np.isnan(by_comma)
        for sign, is_shown in (".", no_comma & ~no_point), (",", no_point & ~no_comma):
            if is_shown.any():
                self._signs.add(sign)
        numbers = np.where(no_point, by_comma, by_point)
        doubtful = ~no_point & ~no_comma & (by_point != by_comma)
        if self._sign():
            return np.where(doubtful & (self._sign() == ","), by_comma, numbers)
        if not (self._signs or self._points_in_doubt):
            doubtful &= np.abs(by_point) > np.abs(by_comma)
        return np.where(doubtful, np.nan, numbers)


def _readings(texts: Any) -> tuple[Array, Array]:
    """Return each text's number if the decimal sign is a point, and if it is a comma; or NaN."""
    texts = compute.replace_substring(compute.utf8_trim(texts, _AROUND), "\u2212", "-")
    is_spaced = compute.match_substring_regex(texts, _SPACED)
    if compute.any(is_spaced).as_py():
        joined = compute.replace_substring_regex(texts, _SPACES, "")
        texts = compute.if_else(is_spaced, joined, texts)
    is_infinite = compute.match_substring_regex(texts, _INFINITY, ignore_case=True)
    infinite = np.asarray(compute.if_else(is_infinite, texts, None).cast(pa.float64()))
    return np.fmax(_read(texts, ".", ","), infinite), np.fmax(_read(texts, ",", "."), infinite)


def _read(texts: Any, decimal: str, thousands: str) -> Array:
    pattern = _PLAIN.format(f"[{decimal}]", f"[{thousands}]", _LEADING)
    numbers = compute.if_else(compute.match_substring_regex(texts, pattern), texts, None)
    numbers = compute.replace_substring(numbers, thousands, "")
    return np.asarray(compute.replace_substring(numbers, decimal, ".").cast(pa.float64()))


def _cast(cells: Any, sign: str) -> Array | None:
    """Return the cells that end in a digit, if they are all plain numbers. The others are NaN."""
    _, offsets, data = cells.buffers()
    width = np.int32 if cells.type == pa.string() else np.int64
    ends: Array = np.frombuffer(offsets, width)[cells.offset : cells.offset + len(cells) + 1]
    text = np.frombuffer(data or b" ", np.uint8)
    is_number = (text.take(ends[1:] - 1, mode="clip") - np.uint8(ord("0")) < 10) & (
        ends[1:] > ends[:-1]
    )
    if cells.null_count:
        is_number &= np.asarray(cells.is_valid())
    if sign == ",":
        written = text.tobytes()
        data = pa.py_buffer(written.translate(bytes.maketrans(b",.", b".,")))
    valid = None if is_number.all() else pa.py_buffer(np.packbits(is_number, bitorder="little"))
    plain = pa.Array.from_buffers(cells.type, len(cells), [valid, pa.py_buffer(ends), data])
    try:
        return np.asarray(plain.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _float(number: Any) -> float:
    try:  # a float32 is the decimal that it shows
        return float(str(number) if isinstance(number, np.floating) else number)
    except (OverflowError, ValueError, TypeError):
        return np.nan
