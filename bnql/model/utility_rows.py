"""Replacing some rows of a utility."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bnql.model.entries import entries_of
from bnql.model.nodes.utility import Utility
from bnql.model.rows import Pattern, cover

Cell = Fraction | None  # None forbids the choice


def with_cells(
    utility: Utility, patterns: Sequence[Pattern | None], cells: Sequence[Cell]
) -> Utility:
    """Return the utility with a cell wherever its pattern applies, and the rest as written."""
    kept = [] if None in patterns else [None]
    covering = cover(utility.parents, [*patterns, *kept], f"this change of {utility}")
    changed = covering < len(patterns)
    numbers = utility.written.exact().ravel().copy()
    forbidden = np.zeros(len(numbers), dtype=bool)
    if utility.forbidden is not None:
        forbidden |= utility.forbidden
    given = np.array([Fraction(0) if cell is None else cell for cell in cells], dtype=object)
    numbers[changed] = given[covering[changed]]
    forbidden[changed] = np.array([cell is None for cell in cells])[covering[changed]]
    return Utility(
        utility.name, utility.parents, entries_of(numbers), forbidden, utility.description
    )
