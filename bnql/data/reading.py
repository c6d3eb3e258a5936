"""A file of rows as cases, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute

from bnql.data.columns import Roles, Wanted
from bnql.data.parquet_table import ParquetTable
from bnql.data.text_table import TextTable
from bnql.engine.arrays import Array
from bnql.errors import Error, Source
from bnql.formats.files import extension
from bnql.model.cases import Cases
from bnql.model.network import Model


class Batch(NamedTuple):
    columns: list[Any]  # as read, to be passed through
    cases: Cases
    rows: Array  # their places in the file, from 0
    share: float  # of the whole file


def open_table(
    path: Path, model: Model | None, keeps_tabs: bool = False
) -> TextTable | ParquetTable:
    if extension(path) in (".parquet", ".pq"):
        return ParquetTable(path)
    return TextTable(path, model, keeps_tabs)


def name_row(table: TextTable | ParquetTable, index: int) -> str:
    line = table.line_of_row(index)
    return f"row {index + 1}" + f" (line {line})" * bool(line)


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    source = Source(str(path), "")
    try:
        yield
    except Error as error:
        raise error.within(source) from None
    except (pa.ArrowException, OSError) as error:
        raise Error(f"cannot read this table: {error}".partition("\n")[0]).within(source) from None


class TableFile:
    def __init__(self, path: Path, request: Wanted, keeps_tabs: bool = False) -> None:
        self.path = path
        self.empty_rows = 0  # so far, at the end, and taken for cases
        with file_errors(self.path):
            self.table = open_table(path, request.model, keeps_tabs)
            self._roles = Roles(self.table.schema.names, request, self.table.points_in_doubt)
        self._is_text = isinstance(self.table, TextTable)
        self._ids = self._roles.others  # those filled in every row so far that is not empty

    def __iter__(self) -> Iterator[Batch]:
        done = 0
        with file_errors(self.path):
            for batch, following in pairwise(chain(self.table.batches(), [None])):
                assert batch
                columns, share = batch
                rows = np.arange(done, done + len(columns[0]))
                yield self._batch(columns, rows, share, not done, not following)
                done += len(rows)
        self._roles.conclude()

    def _batch(
        self, columns: list[Any], rows: Array, share: float, is_first: bool, is_last: bool
    ) -> Batch:
        if self._is_text and len(columns) > 1 and (kept := self._cases_among(columns)) is not None:
            columns, rows = [column.filter(pa.array(kept)) for column in columns], rows[kept]
        cases = self._roles.cases(
            lambda at: self.table.spelled(at, columns[at]),
            len(rows),
            lambda row: self.name_row(rows[row]),
            is_first,
            is_last,
        )
        return Batch(columns, cases, rows, share)

    def _cases_among(self, columns: list[Any]) -> Array | None:
        """A row of empty cells is a case of blanks, unless every other row has, say, an id."""
        filled = np.zeros(len(columns[0]), bool)
        for column in columns:
            filled |= _is_filled(column)
            if filled.all():
                break
        self._ids = [at for at in self._ids if _is_filled(columns[at])[filled].all()]
        if self._ids and not filled.all():
            return filled
        self.empty_rows = (
            int(filled[::-1].argmax()) if filled.any() else self.empty_rows + len(filled)
        )
        return None

    def name_row(self, index: int) -> str:
        return name_row(self.table, index)


def _is_filled(column: Any) -> Array:
    return np.asarray(compute.binary_length(column)) > 0
