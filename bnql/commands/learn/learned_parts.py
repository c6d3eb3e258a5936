"""Taking out of a model what came from data, and giving it variables for a table's columns."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from bnql.commands.rows.timing import refuse_time
from bnql.data.dataset import Dataset
from bnql.data.discovery import States
from bnql.errors import Error
from bnql.inference.view import View
from bnql.learning.bins import cut_points
from bnql.model import origins
from bnql.model.entries import Entries
from bnql.model.network import Model
from bnql.model.nodes.node import Node, Unfilled
from bnql.model.nodes.table import Cpt
from bnql.model.origins import ARCS, came_from_data
from bnql.model.scale import Intervals
from bnql.model.variable import Variable


class Declaration(NamedTuple):
    states: list[str]
    scale: Intervals | None = None

    @staticmethod
    def of_cuts(cuts: list[float]) -> "Declaration":
        if not cuts:  # an interval needs an end
            return Declaration(["any"], Intervals([-math.inf, math.inf]))
        scale = Intervals([-math.inf, *cuts, math.inf])
        return Declaration(scale.names(), scale)


def require_plain(model: Model, feature: str) -> None:
    refuse_time(model, feature)
    model.require_directed(feature)
    if model.decision_indices or model.utilities:
        raise Error(
            f"{feature} needs a model without decisions and utilities",
            "learn and check the chance variables first, and then add the decisions",
        )


def unlearned(variable: Variable) -> Node:
    """Return the node to stand in place of a learned table, until `learn` gives it another."""
    node = Unfilled(variable, ())
    node.origin = frozenset({ARCS})
    return node


def without_data(model: Model) -> Model:
    """Of a fitted table, the parents stay, and so do the zeros and marks that were declared."""
    bare = model.copy()
    for table in model.tables:
        if not table or table.rows is None or not table.origin:
            continue
        node: Node = Unfilled(table.child, table.parents)
        allowed = np.ones(table.rows.shape, bool) if table.allowed is None else table.allowed
        if ARCS in table.origin:
            node = unlearned(table.child)
        elif table.impossible is not None or not allowed.all():
            rows = Entries(allowed / allowed.sum(axis=1, keepdims=True).clip(1))
            node = Cpt(table.child, table.parents, rows, None, table.impossible)
        bare.set_table(node)
    return bare


def free_to_change(view: View, part: str, relearned: Collection[str] | None = None) -> set[str]:
    """Return the variables whose states came from data, where no number or observation needs them.

    Learned tables will be replaced: those of the `relearned` variables, or else all.
    """
    model, needed = view.model, {one.index for one in view.observed_variables()}
    for table in filter(None, model.tables):
        goes = ARCS in table.origin and (relearned is None or table.child.name in relearned)
        if not goes and table.child.index not in model.incomplete:
            needed.update((table.child.index, *table.parent_indices))
    return {
        one.name
        for one in model.variables
        if one.index not in needed and came_from_data(model, one.index, part)
    }


def declare(model: Model, declarations: Mapping[str, Declaration], part: str) -> None:
    """A variable that is there already gets other states, so no table of it may have numbers."""
    replacements = {}
    for name, (states, scale) in declarations.items():
        if old := model.by_name.get(name):
            replacements[old] = Variable(old.index, name, states, scale)
        else:
            model.add_variables([name], states, scale)
            if scale or part == origins.STATES:
                origins.mark(model, model.by_name[name], part)
    if replacements:
        model.substitute(replacements)


def declarations_for(data: Dataset, bins: Mapping[str, int]) -> dict[str, Declaration]:
    """Return declarations for the columns that `bins` names."""
    return {
        name: Declaration(found.names)
        if isinstance(found, States)
        else Declaration.of_cuts(cut_points(found, bins[name], data.weights))
        for name, found in data.found.items()
        if name in bins
    }
