"""Declaring variables and tables."""

from collections.abc import Iterable
from typing import Any

from bnql.answers.table import Table
from bnql.api.base import Base, warn
from bnql.commands.declare import arrays
from bnql.errors import Error
from bnql.fronts import arguments
from bnql.fronts.arguments import Names
from bnql.methods import changes
from bnql.model.nodes.factor import factors_of
from bnql.model.nodes.node import Node
from bnql.model.time.steps import split_name
from bnql.model.time.timeline import declare, mention
from bnql.model.variable import Variable


class Building(Base):
    @changes
    def add_variable(
        self,
        name: str,
        states: Iterable[object] | None = None,
        *,
        bounds: Iterable[float] | None = None,
        values: Iterable[float] | None = None,
    ) -> None:
        """`bounds` are the ends of an interval for each state, and `values` a number for each.

        Without `states`, those spell the names. With none of the three, the states are 0 and 1.
        A name such as "Rain[t]" gives it time.
        """
        if not isinstance(name, str):
            raise Error(f"a variable's name is text, and {name!r} is not")
        scale = arrays.scale(bounds, values)
        if states is None:
            states = scale.names() if scale is not None else ("0", "1")
        model, (base, inside) = self.workspace.model, split_name(name)
        if inside == "t" and type(model.by_name.get(name)) is not Variable:
            declare(model, base, arguments.state_names(states), scale)
        else:
            model.add_variables([name], arguments.state_names(states), scale)

    @changes
    def add_cpt(self, name: str, parents: Names | Table = (), values: Any = None) -> None:
        """`values` has an axis for each parent, then one for the child; None is structure only.

        A `Table` may stand in place of both `parents` and `values`.
        """
        model = self.workspace.model
        if isinstance(parents, Table):
            if values is not None:
                raise Error("add_cpt was given two tables", "list the parents, then give one")
            parents, values = parents.given, parents
        child, given = mention(model, name), self._variables(self._for_table(parents))
        table = Node(child, given) if values is None else arrays.cpt(child, given, values)
        if table.warning:
            warn("warning", table.warning)
        model.set_table(table)

    @changes
    def add_factor(self, variables: Names, weights: Any) -> None:
        """`weights` has an axis for each variable."""
        scope = arguments.targets(self.workspace.model, [self._for_table(variables)])
        written = arrays.entries(weights, scope, "this factor")
        for factor in factors_of(scope, written):
            self.workspace.model.add_factor(factor)
