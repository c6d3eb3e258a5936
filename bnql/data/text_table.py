"""CSV and TSV files as batches of text columns."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from bnql.data.header import find_header
from bnql.data.quoting import WholeRows, count_lines, row_starts, whole_rows
from bnql.errors import Error
from bnql.formats.files import decode, is_gzip, reading
from bnql.model.network import Model
from bnql.spelling import plural, quote, spell_bytes

# Also the longest that a row can be.
BLOCK_BYTES = 2**22
_MIXED_ENCODING = "this file's encoding changes part-way", "save it as UTF-8"


class _Block(NamedTuple):
    text: bytes  # whole rows
    line: int  # the first one's

    def rows(self) -> Iterator[tuple[int, bytes]]:
        starts, lines = row_starts(self.text)
        for line, (start, end) in zip(lines, pairwise([*starts, len(self.text)])):
            if start < end:
                yield self.line + int(line), self.text[start:end].rstrip(b"\r\n")


class TextTable:
    """Reads its file once, from start to end, so that may be a pipe."""

    def __init__(self, path: Path, model: Model | None, keeps_tabs: bool = False) -> None:
        """With `keeps_tabs`, cells between tabs stay exactly as written, quotes and all."""
        self.path = path
        pieces = _as_utf8(path)
        first = next(pieces, b"")
        self._header = find_header(first, model, keeps_tabs)
        self._pieces = chain([first], pieces)
        self.is_verbatim = keeps_tabs and self._header.separator == "\t"
        # Where the comma is the decimal sign, it is not the separator.
        self.points_in_doubt = self._header.separator != ","
        self._ragged: Any = None
        self.schema = self.stored = pa.schema([(name, pa.string()) for name in self._header.names])

    def spelled(self, at: int, column: Any) -> Any:
        return column

    def batches(self) -> Iterator[tuple[list[Any], float]]:
        """Yield columns, and about what share of the file they are."""
        size = self.path.stat().st_size * (5 if is_gzip(self.path) else 1)
        share = min(BLOCK_BYTES / size, 1) if size else 0
        batches = filter(None, map(self._parse, self._blocks(self._pieces)))
        for columns in batches if len(self.schema) > 1 else _without_last_empty_lines(batches):
            yield columns, share

    def _blocks(self, pieces: Iterator[bytes]) -> Iterator[_Block]:
        separator, above = self._header.separator, self._header.line
        titles = re.compile(rb"(?:[^\r\n]*+(?:\r\n|\r|\n|\Z)){%d}" % above)
        data, line = titles.sub(b"", next(pieces, b""), count=1), above + 1
        for piece in chain(filter(None, pieces), [b""]):
            rows = whole_rows(data, separator, not piece, self.is_verbatim)
            if not rows.used and len(data) > BLOCK_BYTES and piece:
                rows = self._overlong(data, line)
            if rows.unclosed is not None:
                raise Error(
                    f"a quote on line {line + count_lines(data[: rows.unclosed])} is not closed "
                    "where its cell ends",
                    'close it; inside quotes, write a quote twice: "5"" disk"',
                )
            if rows.text:
                yield _Block(rows.text, line)
            data, line = data[rows.used :] + piece, line + count_lines(rows.text)

    def _overlong(self, data: bytes, line: int) -> WholeRows:
        """Return the first line alone, if it is only a quote that keeps its row from ending."""
        if first := re.match(rb"[^\r\n]*+(?:\r\n|\r(?!\Z)|\n)", data):
            rows = whole_rows(first[0], self._header.separator, True, self.is_verbatim)
            if rows.unclosed is None:
                return rows
        raise Error(
            f"the row on line {line} is over {spell_bytes(BLOCK_BYTES)}, or has a quote that is "
            "never closed"
        )

    def _parse(self, block: _Block) -> list[Any]:
        keys = list(map(str, range(len(self.schema))))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(block.text),
                arrow_csv.ReadOptions(
                    column_names=keys, block_size=len(block.text) + 1, use_threads=False
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._header.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=len(keys) > 1,
                    invalid_row_handler=self._on_ragged_row,
                ),
                # Null marks an empty line in a file of one column, and nothing else.
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(keys, pa.string()),
                    null_values=[""] * (len(keys) == 1),
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            if self._ragged is None:
                raise
            raise self._ragged_error(block) from None
        return [column.combine_chunks() for column in table.columns] if len(table) else []

    def _is_empty(self, row: str) -> bool:
        return not row.strip(f" \t\x1a{self._header.separator}")

    def _on_ragged_row(self, row: Any) -> str:
        if self._is_empty(row.text):
            return "skip"
        self._ragged = row
        return "error"

    def _ragged_error(self, block: _Block) -> Error:
        row = self._ragged
        written = row.text.encode()
        line = next((line for line, text in block.rows() if text == written), None)
        where = f"line {line}, {quote(row.text[:40])}," if line else "a row"
        return Error(
            f"{where} has {plural(row.actual_columns, 'cell')}, but the header has "
            f"{row.expected_columns}",
            "give every row a cell for each column, and quote any cell that holds a separator",
        )

    def line_of_row(self, index: int) -> int | None:
        """Found by reading the file again, which a pipe does not allow."""
        if not self.path.is_file():
            return None
        separator, width = self._header.separator, len(self.schema)
        for block in self._blocks(_as_utf8(self.path)):
            for line, row in block.rows():
                text = row.decode()
                index -= not self._is_empty(text) or text.count(separator) + 1 == width
                if index < 0:
                    return line
        return None


def _as_utf8(path: Path) -> Iterator[bytes]:
    """Yield the file in pieces. Its first piece that is not ASCII settles its encoding."""
    decoder = None
    with reading(path) as file:
        while piece := file.read(BLOCK_BYTES):
            if decoder is None and piece.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                raise Error("this is a spreadsheet or an archive, not text", "save it as CSV")
            if decoder is None and not piece.isascii():
                piece += file.readline(BLOCK_BYTES)
                decoder = codecs.getincrementaldecoder(_encoding(piece, path))()
            try:
                yield decoder.decode(piece).encode() if decoder else piece
            except UnicodeError:
                raise Error(*_MIXED_ENCODING) from None
    if decoder and decoder.getstate()[0]:
        raise Error(*_MIXED_ENCODING)


def _encoding(piece: bytes, path: Path) -> str:
    if piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    # A full piece is judged up to the end of a line, where a character ends too.
    lines = piece[: max(piece.rfind(b"\n"), piece.rfind(b"\r")) + 1]
    is_cut = len(piece) >= BLOCK_BYTES and not lines.isascii()
    return decode(lines if is_cut else piece, str(path))[1].replace("utf_8", "utf_8_sig")


def _without_last_empty_lines(batches: Iterator[list[Any]]) -> Iterator[list[Any]]:
    """In a file of one column, an empty line is a blank cell if another row follows it."""
    held = 0
    for [column] in batches:
        filled = np.flatnonzero(column.is_valid().to_numpy(zero_copy_only=False))
        if filled.size:
            cells = pa.concat_arrays([pa.nulls(held, pa.string()), column[: filled[-1] + 1]])
            yield [cells.fill_null("")]
            held = len(column) - int(filled[-1]) - 1
        else:
            held += len(column)
