"""Makes the columns of an answer's tidy frame, which is never abridged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bnql.model.variable import Variable, combinations

Columns = dict[str, Any]


def of_records(records: Sequence[Mapping[str, Any]], first: Sequence[str]) -> Columns:
    names = dict.fromkeys([*first, *(name for record in records for name in record)])
    return {name: [record.get(name) for record in records] for name in names}


def state_columns(axes: Sequence[Variable]) -> Columns:
    """Return every combination, the last variable changing fastest."""
    rows, columns = np.arange(combinations(axes)), {}
    stride = len(rows)
    for variable in axes:
        stride //= variable.size
        states = np.array(variable.states, dtype=object)
        columns[variable.name] = states[rows // stride % variable.size]
    return columns


def with_numbers(columns: Columns, **numbers: Any) -> Columns:
    """Add those that are not None, under names that no variable has."""
    for name, column in numbers.items():
        while name in columns:
            name += "_"
        if column is not None:
            columns[name] = np.ravel(column)
    return columns
