"""The column that says how many cases each row stands for."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bnql.data.cells import Matcher, is_blank, number_of
from bnql.data.encoded import values_of
from bnql.data.settings import ColumnChoice, Reading
from bnql.engine.arrays import Array
from bnql.errors import Error, suggest
from bnql.spelling import quote, spell_name

MAX_WEIGHT = 1e100
_COUNTS = Matcher(["count", "counts", "freq", "frequency"])
_CELLS_JUDGED = 1000
_THOUSANDS_POINT = r"^\W*[1-9][0-9]{0,2}\.[0-9]{3}\W*$"
LIKE_A_NUMBER = re.compile(r"[-+.,']*[0-9][-+.,'%eE0-9\s]*")


def weight_column(
    header: Sequence[str], variables: Collection[int], weight: ColumnChoice
) -> int | None:
    """Return its position. `variables` are the positions of the columns that are variables."""
    if weight is False:
        return None
    name = "NumCases" if weight is None else str(weight)
    matcher = Matcher([name])
    found = [at for at, column in enumerate(header) if column == name]
    found = found or [at for at, column in enumerate(header) if matcher.matches(column)]
    free = [at for at in found if at not in variables]
    if len(free) > 1:
        raise Error(f"more than one column is named {spell_name(name)}", "rename or remove one")
    if free or weight is None:
        return free[0] if free else None
    if found:
        raise Error(f"{spell_name(name)} is a variable, so it cannot be the weight as well")
    hint = suggest(name, header, spell_name, "the columns are")
    raise Error(f"there is no column {spell_name(name)} to take the weights from", hint)


def may_be_counts(header: Sequence[str], at: int) -> bool:
    """A column `n` may be anything, but a table of counts ends in it."""
    return bool(_COUNTS.matches(header[at])) or (at == len(header) - 1 and header[at] == "n")


def refuse_counts(name: str, cells: Any) -> None:
    """Refuse if a column that has the name of a count mostly holds numbers."""
    first = values_of(cells[:_CELLS_JUDGED])
    filled = [_text(cell) for cell in first if not is_blank(cell)]
    if filled and 2 * sum(bool(LIKE_A_NUMBER.fullmatch(one)) for one in filled) >= len(filled):
        name = name.strip()
        raise Error(
            f"the column {spell_name(name)} may say how many cases each row stands for",
            f"if so, add `weight {spell_name(name)}`, and if not, `weight none` "
            f"(in Python, weight={quote(name)} or weight=False)",
        )


def weights_of(
    name: str, cells: Any, used: Array, name_row: Callable[[int], str], points_in_doubt: bool
) -> Array:
    """A row that is not `used` needs no weight."""
    if points_in_doubt:
        _refuse_thousands_points(name, cells, name_row)
    weights = numbers_of(cells)
    weights = np.where(np.isnan(weights) & ~used, 0.0, weights)
    valid = (weights >= 0) & (weights <= MAX_WEIGHT)
    if valid.all():
        return weights
    row = int(valid.argmin())
    raise Error(
        f"{name_row(row)}, column {spell_name(name)}: a weight {complaint(cells, row)}",
        f"write a number from 0 to {MAX_WEIGHT:g}, with no separator between thousands",
    )


def as_cases(weights: Array, reading: Reading) -> Array:
    """Scale sampling weights so that they add up to Kish's effective sample size."""
    if reading.kind != "sampling" or not weights.any():
        return weights
    shares = weights / weights.max()
    return np.asarray(shares * (math.fsum(shares) / math.fsum(shares * shares)))


def _refuse_thousands_points(name: str, cells: Any, name_row: Callable[[int], str]) -> None:
    """Refuse such points in text that may come from where 1.200 is 1200, unless another cell shows
    that it is not.
    """
    from pyarrow import compute

    cells = cells.fill_null("")
    doubtful = np.asarray(compute.match_substring_regex(cells, _THOUSANDS_POINT))
    if doubtful.any() and (doubtful == np.asarray(compute.match_substring(cells, "."))).all():
        row = int(doubtful.argmax())
        text = _text(cells[row].as_py())
        raise Error(
            f"{name_row(row)}, column {spell_name(name)}: the point in the weight {quote(text)} "
            "could mark decimals or thousands",
            f"write {text}0 or {text.replace('.', '')}",
        )


def _text(cell: object) -> str:
    return str(cell).strip().strip('"')


def complaint(cells: Any, row: int) -> str:
    """Return what to say of a cell that does not hold the number that is needed."""
    [cell] = values_of(cells[row : row + 1])
    return "is blank" if is_blank(cell) else f"cannot be {quote(str(cell)[:200])}"


def numbers_of(cells: Any) -> Array:
    """NaN where a cell is no number."""
    if hasattr(cells, "to_pylist"):
        import pyarrow as pa

        if pa.types.is_string(cells.type) or cells.type in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                return np.asarray(cells.cast(pa.float64()))
    numbers = (number_of(str(cell)) for cell in values_of(cells))
    return np.array([np.nan if one is None else float(one) for one in numbers], float)
