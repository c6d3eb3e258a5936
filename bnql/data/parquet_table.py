"""Parquet files as batches of columns, with what pandas keeps in their metadata."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bnql.errors import Error
from bnql.formats.files import reading

_BATCH_CELLS = 2**20
_INTERVAL = re.compile(r"interval\[.*, (left|right|both|neither)\]")
_BRACKETS = {"left": "[)", "right": "(]", "both": "[]", "neither": "()"}


class ParquetTable:
    is_verbatim = points_in_doubt = False

    def __init__(self, path: Path) -> None:
        from pyarrow import parquet

        with reading(path):
            if not path.is_file():
                raise Error("Parquet cannot be read from a pipe", "save it as a file first")
        self._file = parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
        self.stored = self._file.schema_arrow
        try:
            pandas = self.stored.pandas_metadata or {}
            self._ranges = self._named_ranges(pandas)
            self._intervals = {
                column["field_name"]: _BRACKETS[match[1]]
                for column in pandas.get("columns", ())
                if (match := _INTERVAL.fullmatch(str(column["numpy_type"])))
            }
            self._categorical = {
                column["field_name"]
                for column in pandas.get("columns", ())
                if column["pandas_type"] == "categorical"
            }
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
            raise Error("what pandas wrote about this table's columns is damaged") from None
        self.schema = pa.schema([*self.stored, *((name, pa.int64()) for name in self._ranges)])

    def _named_ranges(self, pandas: dict[str, Any]) -> dict[str, range]:
        """An index of evenly spaced numbers is stored as its ends and step alone."""
        ranges = {
            str(index["name"]): range(index["start"], index["stop"], index["step"])
            for index in pandas.get("index_columns", ())
            if isinstance(index, dict) and index["name"] is not None
        }
        return {
            name: numbers
            for name, numbers in ranges.items()
            if name not in self.stored.names and len(numbers) == self._file.metadata.num_rows
        }

    def batches(self) -> Iterator[tuple[list[Any], float]]:
        done = 0
        for batch in self._file.iter_batches(max(_BATCH_CELLS // len(self.schema), 4096)):
            parts = (numbers[done : done + len(batch)] for numbers in self._ranges.values())
            indexes = [pa.array(np.arange(one.start, one.stop, one.step)) for one in parts]
            yield [*batch.columns, *indexes], len(batch) / self._file.metadata.num_rows
            done += len(batch)

    def spelled(self, at: int, column: Any) -> Any:
        """Return intervals as pandas shows them, its categories as such, and other columns as they
        are.
        """
        name = self.schema.field(at).name
        if not (brackets := self._intervals.get(name)):
            # Parquet itself keeps only categories of text.
            is_lost = name in self._categorical and pa.types.is_primitive(column.type)
            return column.dictionary_encode() if is_lost else column
        spelling = f"{brackets[0]}{{left}}, {{right}}{brackets[1]}"
        return pa.array([ends and spelling.format(**ends) for ends in column.to_pylist()], "string")

    def line_of_row(self, index: int) -> None:
        return None
