"""Puts the decisions and utilities that a reader found into its assembly."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bnql.engine.arrays import Array
from bnql.errors import Error, Span
from bnql.formats.assembly import Assembly, require_count
from bnql.model.entries import Entries
from bnql.model.nodes.decision import Decision
from bnql.model.nodes.utility import Utility
from bnql.model.potential import as_typed
from bnql.model.rows import require_table_size
from bnql.model.variable import Variable, combinations
from bnql.spelling import spell_name

# A utility's own property, naming the number that stands for `impossible` in its table.
FORBIDDEN = "BNQL_impossible"


def add_decision(
    assembly: Assembly, decision: Variable, known: Sequence[Variable], span: Span
) -> None:
    if decision.index in assembly.model.decision_indices:
        raise Error(f"the parents of {decision} are given twice", span=span)
    assembly.add(lambda: Decision(decision, known), span)


def add_utility(
    assembly: Assembly,
    name: str,
    parents: Sequence[Variable],
    numbers: Array,
    span: Span,
    forbidden: float | None = None,
    weight: Fraction = Fraction(1),
) -> None:
    """The last parent changes fastest. A number equal to `forbidden` forbids the choice."""
    try:
        if name in assembly.model.utilities:
            raise Error(f"{spell_name(name)} has two tables")
        require_table_size(parents)
        require_count(spell_name(name), numbers.size, combinations(parents), span)
        marked = None if forbidden is None else np.asarray(numbers == forbidden)
        utility = Utility(name, parents, Entries(numbers), marked)
        if weight != 1:
            utility = Utility(name, parents, _weighted(utility, weight), marked)
        assembly.model.set_utility(utility)
    except Error as error:
        raise error.at(span) from None


def _weighted(utility: Utility, weight: Fraction) -> Entries:
    fractions = utility.written.exact() * weight
    try:
        floats = fractions.astype(float)
    except OverflowError:
        raise Error(f"with its weight, {utility} is too large for a float") from None
    if ((floats == 0) & (fractions != 0)).any():
        raise Error(f"with its weight, {utility} is too small for a float")
    return Entries(floats, None if (as_typed(floats) == fractions).all() else fractions)
