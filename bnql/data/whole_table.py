"""All the cells of a file or frame, before it is known which variables they make."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from bnql.data.cleaning import without_blanks, without_totals
from bnql.data.frames import columns_of_frame, frame_row
from bnql.data.settings import Reading
from bnql.engine.deadline import check_deadline
from bnql.engine.running.tasks import Runtime
from bnql.errors import Error, Source, Tell
from bnql.formats.files import as_path
from bnql.model.network import Model


class WholeTable(NamedTuple):
    header: list[str]
    column: Callable[[int], Any]  # the cells at a position of the header
    length: int
    name_row: Callable[[int], str]
    points_in_doubt: bool = False

    def cleaned(self, model: Model, reading: Reading, tell: Tell) -> "WholeTable":
        """Return it with its totals and its named blanks emptied."""
        variables = {
            at: model.by_name[one] for at, one in enumerate(self.header) if one in model.by_name
        }
        shape = self.length, len(self.header)
        column = without_totals(self.column, shape, variables, self.name_row, tell)
        return self._replace(column=without_blanks(column, reading.blank))


@contextmanager
def naming_the_file(rows: Any) -> Iterator[None]:
    try:
        yield
    except Error as error:
        if isinstance(rows, str | os.PathLike):
            error.within(Source(str(rows), ""))
        raise


def whole_table(rows: Any, runtime: Runtime, model: Model | None = None) -> WholeTable:
    """Read a table. With a model, a file's header is the row that names its variables."""
    if not isinstance(rows, str | os.PathLike):
        return WholeTable(*columns_of_frame(rows), frame_row)
    import pyarrow as pa

    from bnql.data.reading import file_errors, name_row, open_table

    path, batches = as_path(rows), []
    with file_errors(path), runtime.progress("reading", 1) as report:
        table = open_table(path, model)
        for columns, share in table.batches():
            check_deadline()
            batches.append(columns)
            report(share)

    def column(at: int) -> Any:
        parts = [table.spelled(at, columns[at]) for columns in batches]
        return pa.chunked_array(parts, None if parts else pa.string())

    length = sum(len(columns[0]) for columns in batches)
    return WholeTable(
        table.schema.names, column, length, lambda row: name_row(table, row), table.points_in_doubt
    )
