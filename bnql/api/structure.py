"""The model as data."""

import math
from collections.abc import Iterable

import numpy as np

from bnql.answers.declared import DeclaredTable
from bnql.answers.table import Table
from bnql.api.base import Base
from bnql.engine.arrays import Array
from bnql.engine.plan import ENTRY_BYTES
from bnql.errors import Error
from bnql.model.network import Model
from bnql.model.nodes.node import Node
from bnql.model.nodes.table import Cpt
from bnql.model.rows import require_table_size


class Structure(Base):
    @property
    def variables(self) -> dict[str, tuple[str, ...]]:
        """Each variable's states, in declared order."""
        model = self.workspace.model
        if not model.timed:
            return model.states.copy()
        from bnql.model.time.timeline import in_use

        return {one.name: one.states for one in in_use(model)}

    @property
    def edges(self) -> list[tuple[str, str]]:
        """Each (parent, child), by the children's declared order."""
        tables = filter(None, self.workspace.model.tables)
        return [(parent.name, table.child.name) for table in tables for parent in table.parents]

    def _model_with(self, name: str) -> Model:
        if not self.workspace.model.timed:
            return self.workspace.model
        from bnql.api.unrolled import around

        return around(self.workspace, name)

    def _names(self, model: Model, indices: Iterable[int]) -> tuple[str, ...]:
        return tuple([model.variables[index].name for index in indices])

    def parents(self, name: str) -> tuple[str, ...]:
        """In the order of the table's axes."""
        model = self._model_with(name)
        return self._names(model, model.parents[model.variable(name).index])

    def children(self, name: str) -> tuple[str, ...]:
        """In declared order."""
        model = self._model_with(name)
        return self._names(model, sorted(model.children[model.variable(name).index]))

    def markov_blanket(self, name: str) -> tuple[str, ...]:
        """The variables that share a table or a factor with this one, in declared order."""
        model = self._model_with(name)
        variable = model.variable(name)
        children = model.children[variable.index]
        blanket = children.union(*[model.parents[at] for at in (variable.index, *children)])
        for factor in model.factors:
            if variable in factor.variables:
                blanket.update(one.index for one in factor.variables)
        return self._names(model, sorted(blanket - {variable.index}))

    def cpt(self, name: str) -> Table:
        """A copy of a variable's table, whose `given` are its parents. `add_cpt` takes it back.

        A rule or a gate is written out in full. An impossible row is NaN.
        """
        model = self._model_with(name)
        child = model.variable(name)
        if child.index in model.decision_indices:
            raise Error(f"{child} is a decision, so it has no table", "decide() gives its policy")
        model.require_numbers([child.index])
        if (table := model.tables[child.index]) is None:
            raise Error(f"{child} has only factors, and no table", f"ask for posterior({name!r})")
        axes = [*table.parents, child]
        require_table_size(axes)
        fractions = None
        if isinstance(table, Cpt):
            rows = table.rows.copy()
            fractions = None if table.written.fractions is None else table.exact_rows()
        else:
            rows = self._expanded(model, table)
        if table.impossible is not None:
            rows[table.impossible] = np.nan
        return DeclaredTable(axes, rows, fractions)

    def _expanded(self, model: Model, node: Node) -> Array:
        from bnql.inference.expansion import Expansion

        limits = self.workspace.limits
        expansion = Expansion(model, node, limits)
        size = expansion.bytes + 2 * ENTRY_BYTES * math.prod(node.shape)
        if expansion.operations > limits.max_cost or not limits.fits(size):
            way_out = f"use `show {node.child}`, which needs no full table"
            raise limits.refusal(expansion.operations, size, way_out)
        return np.concatenate([rows for rows, _ in expansion.blocks()])
