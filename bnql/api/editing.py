"""Changing a model that is already there."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bnql.api.base import Base, warn
from bnql.commands.declare import arrays
from bnql.errors import Error
from bnql.formats.files import PathLike, as_path
from bnql.fronts import arguments
from bnql.fronts.arguments import Names
from bnql.language.editing import describe, remove, table_to_change
from bnql.methods import changes
from bnql.model import editing, parameters
from bnql.model.description import Description
from bnql.model.entries import entries_of
from bnql.model.nodes.utility import Utility
from bnql.model.rows import Pattern
from bnql.model.time.editing import whole_name
from bnql.model.utility_rows import Cell, with_cells
from bnql.model.variable import Variable
from bnql.spelling import listing, plural


class Editing(Base):
    def _utility(self, name: object) -> Utility | None:
        return self.workspace.model.utilities.get(name) if isinstance(name, str) else None

    @changes
    def change(self, name: str, rows: Any) -> None:
        """Replace some rows of a table, and keep the others.

        `rows` maps the parents' states to a row: {("yes", "*"): [0.1, 0.9]}. "*" or ... is any
        state. A row is a list, a dict by state, the state that is certain, or "impossible".
        For a variable without parents, `rows` may be its one row. A utility's row is a number.
        """
        model = self.workspace.model
        if utility := self._utility(name):
            patterns, cells = _patterns(utility.parents, rows)
            worths = [_worth(name, cell) for cell in cells]
            model.set_utility(with_cells(utility, patterns, worths))
            return
        table = table_to_change(model, model.variable(name))
        child, (patterns, rows) = table.child, _patterns(table.parents, rows)
        marked = np.array([_is_impossible(child, row) for row in rows])
        numbers = entries_of(np.array([_row(child, row) for row in rows], dtype=object))
        table = editing.with_rows(table, patterns, numbers, marked)
        if table.warning:
            warn("warning", table.warning)
        model.set_table(table)

    @changes
    def remove(self, *variables: Names) -> None:
        """Drop parameters, utilities, or variables with their tables and observations."""
        model, names = self.workspace.model, arguments.flat(variables)
        if not names:
            raise Error("name at least one variable")

        def look_up(positions: list[int]) -> list[Variable]:
            return self._variables(*[whole_name(model, names[at]) for at in positions])

        remove(self.workspace, names, look_up)

    @changes
    def rename(self, name: str, to: str, *, state: object = None) -> None:
        """Rename a variable or a parameter everywhere, or with `state` one of its states."""
        model = self.workspace.model
        if state is None and self._utility(name) and isinstance(to, str):
            model.rename_utility(name, to)
            return
        if state is None and parameters.is_meant(model, name):
            parameters.rename(model, name, to)
            return
        old = self._whole(name)
        if state is not None:
            new = editing.with_state_renamed(old, old.position(state), *arguments.state_names([to]))
        elif isinstance(to, str):
            new = editing.renamed(model, old, to)
        else:
            raise Error(f"a variable's name is text, and {to!r:.60} is not")
        self.workspace.substitute({old: new})

    def undo(self) -> None:
        """Take back the last statement or call that changed the model or the observations."""
        self.workspace.undo()

    @changes
    def include(self, path: PathLike) -> None:
        """Add the variables and tables of a network file or a script to the model."""
        editing.include(self.workspace.model, self._evaluator().read_part(as_path(path)))

    @changes
    def describe(
        self,
        name: str,
        label: str | None = None,
        note: str | None = None,
        position: Sequence[float] | None = None,
    ) -> None:
        """Give a variable a label, a note or a position (x, y). What is left out stays."""
        model = self.workspace.model
        for text in (label, note):
            if not isinstance(text, str | None):
                raise Error(f"a label or a note is text, and {text!r:.60} is not")
        newer = Description(label, note, None if position is None else _position(position))
        describe(model, self._utility(name) or self._whole(name), newer)


def _position(position: Any) -> tuple[float, float]:
    try:
        x, y = position
        if math.isfinite(x) and math.isfinite(y):
            return float(x), float(y)
    except (TypeError, ValueError, OverflowError):
        pass
    raise Error("a position is two finite numbers", "for example: position=(120, 40)")


def _patterns(parents: Sequence[Variable], rows: Any) -> tuple[list[Pattern], list[Any]]:
    if not parents and not (isinstance(rows, Mapping) and () in rows):
        rows = {(): rows}
    if not isinstance(rows, Mapping) or not rows:
        raise Error(
            "the rows to change are given as a dict by the parents' states",
            'for example: {("yes", "*"): [0.1, 0.9]}',
        )
    return [_pattern(parents, key) for key in rows], list(rows.values())


def _worth(name: str, cell: object) -> Cell:
    if cell is None or (isinstance(cell, str) and cell == "impossible"):
        return None
    worth: Fraction = arrays.utility(name, (), [cell]).written.exact().item()
    return worth


def _pattern(parents: Sequence[Variable], key: object) -> Pattern:
    states = key if isinstance(key, tuple) else (key,)
    if len(states) != len(parents):
        raise Error(
            f"the row {key!r:.60} names {plural(len(states), 'state')}, but needs {len(parents)}",
            f'give a state or "*" for {listing(map(str, parents))}' if parents else None,
        )
    return [
        None
        if state is ... or (state == "*" and "*" not in parent.positions)
        else parent.position(state)
        for parent, state in zip(parents, states)
    ]


def _is_impossible(child: Variable, row: object) -> bool:
    return isinstance(row, str) and row == "impossible" and row not in child.positions


def _row(child: Variable, row: Any) -> list[Fraction]:
    if isinstance(row, str):
        certain = None if _is_impossible(child, row) else child.position(row)
        return [Fraction(position == certain) for position in range(child.size)]
    return arrays.by_state(child, row, f"this row of {child}")
