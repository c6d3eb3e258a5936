"""Which rows must share a fold: those about one subject, and a row with a sampling weight."""

from collections.abc import Mapping

import numpy as np

from bnql.data.cleaning import has_value
from bnql.data.discovery import Survey, Unusable, discover
from bnql.data.encoded import distinct
from bnql.data.sequences import named_column
from bnql.data.settings import Reading
from bnql.data.whole_table import WholeTable
from bnql.engine.arrays import Array
from bnql.errors import Error, Tell
from bnql.spelling import spell_name

_LARGEST_SHARE = 0.25  # of the rows; a value that fills more of them names no single subject


def groups_of(
    table: WholeTable, unused: Mapping[str, int], survey: Survey, reading: Reading, tell: Tell
) -> Array | None:
    """Return each row's group, if there are any. An `unused` column may be an id that repeats."""
    if reading.by:
        return _numbered(table, named_column(table.header, str(reading.by), "group the rows by"))
    ids = []
    for name, at in unused.items() if reading.by is None else ():
        groups = _numbered(table, at)
        sizes = np.bincount(groups)
        if 1 < sizes.max() <= _LARGEST_SHARE * table.length and (why := _as_id(table, at, survey)):
            ids.append((why != "an id", np.count_nonzero(sizes), name, groups))
    if ids:
        # Of ids within one another, the coarsest keeps all the others together too.
        *_, name, groups = min(ids, key=lambda one: one[:3])
        tell(
            "notice", f"rows with one {spell_name(name)} share a fold; `by` names another grouping"
        )
        return groups
    return np.arange(table.length) if reading.kind == "sampling" else None


def _as_id(table: WholeTable, at: int, survey: Survey) -> str | None:
    try:
        found = discover(table.header[at], table.column(at), survey, is_wanted=False)
    except Error:
        return None  # a column that is not used may hold anything
    return found.why if isinstance(found, Unusable) and found.may_be_id else None


def _numbered(table: WholeTable, at: int) -> Array:
    """A row whose cell is blank is a group by itself."""
    values, positions = distinct(cells := table.column(at))
    return np.where(has_value(cells), positions, len(values) + np.arange(table.length))
