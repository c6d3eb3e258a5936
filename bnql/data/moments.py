"""Columns of numbers or dates that say when each row happened."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np

from bnql.data.cells import is_blank, plain_text
from bnql.data.encoded import distinct, values_of
from bnql.engine.arrays import Array

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    r"(?:[12]\d{3}([-/.])\d\d?\1\d\d?|(?:19|20)\d\d-(?:0\d|1[0-2])|\d\d?([-/.])\d\d?\2[12]\d{3}"
    rf"|\d\d?/\d\d?/\d\d|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:[ T]\d\d?:\d\d.{0,20})?",
    re.IGNORECASE,
)
_LAYOUTS = (
    *("%Y-%m", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%b %d, %Y", "%B %d, %Y"),
)


def readings_of(cells: Any) -> list[Array]:
    """Return each way to read all the cells as floats or as dates. A blank is NaN or NaT."""
    from bnql.data.numbers import NumberReader

    values, positions = distinct(cells)
    numbers, values = NumberReader().floats(values), values_of(values)
    if all(is_blank(values[at]) for at in np.flatnonzero(~np.isfinite(numbers)).tolist()):
        exact = numbers if numbers.dtype == float else numbers.astype(str).astype(float)
        return [np.append(exact, np.nan).take(positions)]
    texts = [None if is_blank(one) else plain_text(str(one)) for one in values]
    return [dates.take(positions) for dates in _dates([*texts, None])]


def _dates(texts: Sequence[str | None]) -> list[Array]:
    found: dict[bytes, Array] = {}
    for layout in (None, *_LAYOUTS):
        with suppress(ValueError, OverflowError):
            dates = np.array([text and _date(text, layout) for text in texts], "datetime64[us]")
            found[dates.tobytes()] = dates
    return list(found.values())


def _date(text: str, layout: str | None) -> datetime:
    if layout is None:
        moment = datetime.fromisoformat(text)
    else:
        clock = ("", " %H:%M", " %H:%M:%S")[min(text.count(":"), 2)]
        moment = datetime.strptime(text, layout + clock)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def as_numbers(moments: Array) -> Array:
    """Count dates in months if they fall on one day of the month, since months differ in length."""
    if moments.dtype == float:
        return moments
    for shifted in (moments, moments + np.timedelta64(1, "D")):  # the second is for months' ends
        months = shifted.astype("datetime64[M]")
        if len(np.unique(shifted - months)) == 1:
            return months.astype(float)
    return np.asarray((moments - moments.min()).astype(float))
