"""Reads many numbers at once. Anything unusual gives None, for a slower reader to explain."""

import re
from collections.abc import Sequence
from itertools import product, repeat
from math import prod

import numpy as np

from bnql.engine.arrays import Array

_VANISHING = re.compile(r"-0*+(?:[2-9]\d\d|\d{4})")
_MANY_ZEROS = "0" * 100


def floats(text: str, separator: str | None = None) -> Array | None:
    # float() would read 1_0 as ten, 1e-400 as zero, and 1e-320 without all its digits.
    if "_" in text or _MANY_ZEROS in text or ("-" in text and _VANISHING.search(text)):
        return None
    try:
        return np.array(list(map(float, text.split(separator))))
    except ValueError:
        return None


def rows_in_bulk(
    labels: Sequence[Sequence[str]], heads: Sequence[str], lists: Sequence[str], width: int
) -> Array | None:
    """Return rows of comma-separated numbers in table order, given each parent's labels
    as written.
    """
    commas = set(map(str.count, lists, repeat(",")))
    if len(heads) != prod(map(len, labels)) or commas != {width - 1}:
        return None
    separator = ", " if ", " in heads[0] else ","
    try:
        ordered = map(dict(zip(heads, lists)).__getitem__, map(separator.join, product(*labels)))
        numbers = floats(",".join(ordered), ",")
    except KeyError:
        return None
    return None if numbers is None else numbers.reshape(-1, width)
