"""change, remove, rename, undo, include and describe."""

from typing import NamedTuple, Self

import numpy as np

from bnql.commands import names, requests
from bnql.commands.declare.cpt import read_rows
from bnql.commands.declare.decisions import change_utility
from bnql.commands.declare.tables import cases_of, pattern, set_table
from bnql.commands.registry import Context, Topic, statement
from bnql.commands.requests import Children, Name, span_of_head, span_of_last
from bnql.errors import Error, Span
from bnql.language.editing import describe, remove, table_to_change
from bnql.model import editing, parameters
from bnql.model.description import Description
from bnql.model.entries import entries_of
from bnql.model.rows import RowError
from bnql.model.time.steps import Timed
from bnql.model.time.timeline import declared
from bnql.model.variable import Variable
from bnql.spelling import listing, plural


@statement(
    "change",
    Topic(
        "change",
        "replace some rows of a table, and keep the others",
        (
            "change Wet { yes: [0.1, 0.9] }",
            "change Wet=yes { no: 0.2 }",
            "change Rain = [0.7, 0.3]",
        ),
        "Rows are written as in cpt, with the parents in the order that `show` gives.",
        hints=((r"^change\s+\S+\s*§\|", "leave out the parents: change X { a: [0.1, 0.9] }"),),
    ),
    changes_model=True,
)
class Change(NamedTuple):
    child: Name
    state: Name | None
    body: tuple[requests.Row, ...] | requests.PlainTable
    span: Span

    @classmethod
    def build(cls, children: Children) -> Self:
        _, child, *state, body = children
        return cls(child, state[0] if state else None, body, span_of_head(children))

    def run(self, context: Context) -> None:
        if utility := context.model.utilities.get(self.child.text):
            if self.state:
                message = f"{utility} is a utility, and has no states"
                raise Error(message, f"write change {utility} {{ ... }}", self.state.span)
            change_utility(context, utility, self.body)
            return
        child, rows = names.variable(context.model, self.child), self.body
        table = table_to_change(context.model, child)
        if isinstance(rows, requests.PlainTable):
            rows = context.rows(rows)
        if not rows:
            raise Error("this change lists no rows", "for example: { yes: [0.1, 0.9] }")
        if not table.parents and rows[0].labels:
            raise Error(
                f"{child} has no parents, so its table is a single list",
                f"write change {child} = [...]",
            )
        if table.parents and not rows[0].labels:
            raise Error(
                f"{child} has parents, so say which of its rows to change",
                f"start each row with a state or * for {listing(map(str, table.parents))}",
            )
        patterns = [pattern(table.parents, row) for row in rows]
        state = names.state(child, self.state) if self.state else None
        if state is not None and child.size != 2:
            raise Error(
                f"one probability a row needs two states, and {child} has {child.size:,}",
                f"write change {child} without a state, and give each row as a list",
            )
        marked, read = read_rows(context.model, child, state, rows)
        numbers = entries_of(np.array([read(row.cells) for row in rows], dtype=object))
        try:
            table = editing.with_rows(table, patterns, numbers, marked, cases_of(rows, marked))
        except RowError as error:
            raise error.at(rows[error.row].span) from None
        set_table(context, table, self.span, is_change=True)


@statement(
    "remove",
    Topic(
        "remove",
        "drop parameters, utilities, or variables with their tables",
        ("remove Coin",),
        "No table that stays may need them.",
    ),
    changes_model=True,
)
class Remove(NamedTuple):
    variables: tuple[Name, ...]
    span: Span

    def run(self, context: Context) -> None:
        def look_up(positions: list[int]) -> list[Variable]:
            return names.variables(context.model, [self.variables[at] for at in positions])

        remove(context.workspace, [one.text for one in self.variables], look_up)


@statement(
    "rename",
    Topic(
        "rename",
        "give a variable, state, utility or parameter another name",
        ("rename Coin to Toss", "rename Toss=1 to heads"),
        words=("to",),
        hints=((r"^rename\b.*§", "write rename OLD to NEW, or rename X=old to new"),),
    ),
    changes_model=True,
)
class Rename(NamedTuple):
    variable: Name
    state: Name | None
    to: Name
    span: Span

    def run(self, context: Context) -> None:
        if not self.state and self.variable.text in context.model.utilities:
            context.model.rename_utility(self.variable.text, self.to.text)
            return
        if not self.state and parameters.is_meant(context.model, self.variable.text):
            parameters.rename(context.model, self.variable.text, self.to.text)
            return
        old = names.variable(context.model, self.variable)
        if isinstance(self.to, requests.Stepped) and (self.state or not isinstance(old, Timed)):
            raise Error("renaming cannot give time", "leave out the brackets", self.to.span)
        try:
            if self.state:
                new = editing.with_state_renamed(old, names.state(old, self.state), self.to.text)
            else:
                new = editing.renamed(context.model, old, self.to.text)
        except Error as error:
            raise error.at(self.to.span) from None
        context.workspace.substitute({old: new})


@statement(
    "undo",
    Topic(
        "undo",
        "take back the last change to the model or the observations",
        ("undo",),
        "Repeat it to go further back. A load, a fit or an include is one change. Files stay.",
    ),
)
class Undo(NamedTuple):
    span: Span

    def run(self, context: Context) -> None:
        context.workspace.undo()


@statement(
    "include",
    Topic(
        "include",
        "add a file's variables and tables to the model",
        ('include "pump.bnql"',),
        "A variable with other states, or a second table for one, is an error. "
        "A script's questions and observations are left out.",
    ),
    changes_model=True,
    place=span_of_last,
)
class Include(NamedTuple):
    path: Name
    span: Span

    def run(self, context: Context) -> None:
        model, count = context.model, len(declared(context.model))
        editing.include(model, context.read_part(context.path(self.path)))
        context.tell("info", f"added {plural(len(declared(model)) - count, 'variable')}")


@statement(
    "describe",
    Topic(
        "describe",
        "give a variable or a utility a label, a note and a position",
        ('describe Wet "State of the lawn" note "at 7 am" at 120, 40', 'describe Wet note ""'),
        "Each part is optional, and one that is left out stays. An empty text erases.",
        words=("note", "at"),
        hints=((r"^describe\b.*§", 'write describe X "label" note "text" at 1, 2, in that order'),),
    ),
    declares=True,
)
class Describe(NamedTuple):
    variable: Name
    label: Name | None
    note: Name | None
    x: requests.Number | None
    y: requests.Number | None
    span: Span

    def run(self, context: Context) -> None:
        model = context.model
        position = (float(self.x.value), float(self.y.value)) if self.x and self.y else None
        label, note = (text.text if text else None for text in (self.label, self.note))
        node = model.utilities.get(self.variable.text) or names.variable(model, self.variable)
        describe(model, node, Description(label, note, position))
