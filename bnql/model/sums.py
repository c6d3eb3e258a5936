"""The check that most tables pass. On a small one, a loop is quicker than calls to numpy."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bnql.engine.arrays import Array
from bnql.engine.costs import COMPILED

ROUNDING: Final = 1e-15
_MOST_ENTRIES: Final[int] = 4096 if COMPILED else 32


def surely_sum_to_one(rows: Array) -> bool:
    """Return whether each row is a distribution, but for rounding. False leaves that open."""
    if rows.size > _MOST_ENTRIES:
        return False
    width: i64 = rows.shape[1]
    entries = vec[float](rows.ravel())
    total = 0.0
    left = width
    for entry in entries:
        if not entry >= 0.0:
            return False
        total += entry
        left -= 1
        if not left:
            if abs(total - 1.0) > ROUNDING:
                return False
            total, left = 0.0, width
    return True
