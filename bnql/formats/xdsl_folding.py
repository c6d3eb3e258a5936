"""Fits a template to GeNIe's plate, in which a node's two tables share their ordinary parents."""

from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from bnql.errors import Error
from bnql.formats.export import WAY_OUT, Export
from bnql.formats.xdsl_plate import ANCHOR, PLATE, TERMINAL, USUAL_SLICES
from bnql.model.declaring import listed
from bnql.model.network import Model
from bnql.model.nodes.node import Node
from bnql.model.rows import require_table_size
from bnql.model.time.steps import Timed, When
from bnql.model.time.timeline import Timeline
from bnql.model.variable import Variable, shape_of
from bnql.spelling import listing, spell_name


class Laid(NamedTuple):
    """A table over `parents`, which may be in another order than its own, and may be more."""

    table: Node
    parents: Sequence[Variable]

    @property
    def is_widened(self) -> bool:
        return len(self.parents) > len(self.table.parents)

    def numbers(self, export: Export) -> Iterator[str]:
        table = self.table
        if tuple(self.parents) == table.parents:
            yield from export.run_of_numbers(table)
            return
        own, wanted = (
            [one for one in parents if one.size > 1] for parents in (table.parents, self.parents)
        )
        own += [one for one in wanted if one not in own]
        rows = np.concatenate(list(export.blocks(table)))
        shape = [one.size if one in table.parents else 1 for one in own]
        rows = rows.reshape(*shape, -1).transpose(*map(own.index, wanted), len(own))
        rows = np.broadcast_to(rows, (*shape_of(wanted), table.child.size))
        for at, row in enumerate(listed(rows.reshape(-1, table.child.size))):
            yield " " * bool(at) + " ".join(map(repr, row))


class Folding:
    """Each by a node's name. A model without time has only `first`."""

    def __init__(self, model: Model, tables: Sequence[Node]) -> None:
        self.first = {one.child.name: Laid(one, one.parents) for one in tables}
        self.later: dict[str, Laid] = {}
        self.roles: dict[str, str] = {}  # of those that are not static
        self.slices = USUAL_SLICES
        if model.timed:
            self._fold(Timeline(model))

    def _fold(self, timeline: Timeline) -> None:
        _require_first_order(timeline)
        outside = {
            name: one.parents
            for name, one in self.first.items()
            if not isinstance(one.table.child, Timed)
        }
        outside |= {name: one.parents for name, one in timeline.model.utilities.items()}
        self.roles = dict.fromkeys(timeline.series, PLATE)
        self._find_terminals(outside)
        self._find_anchors(timeline, outside)
        tables, self.first = self.first, {}
        for variable in timeline.model.variables:
            if not isinstance(variable, Timed):
                self.first[variable.name] = tables[variable.name]
            elif variable.lag == 0:
                self._lay(timeline, variable)
        graph = {
            name: list(map(attrgetter("base"), one.parents)) for name, one in self.first.items()
        }
        places = {name: at for at, name in enumerate(graph)}
        if any(places[one] > places[name] for name in graph for one in graph[name]):
            self.first = {name: self.first[name] for name in _parents_first(graph)}

    def warn(self, export: Export) -> None:
        every = [*self.first.values(), *self.later.values()]
        if names := listing(str(one.table.child) for one in every if one.is_widened):
            export.remarks.append(
                f"to fit GeNIe's plate, the table of {names} gains parents that make no "
                "difference to it"
            )

    def _find_terminals(self, outside: dict[str, Sequence[Variable]]) -> None:
        graph = {name: [one.name for one in parents] for name, parents in outside.items()}
        last: Timed | None = None
        for name in _parents_first(graph):
            for parent in outside.get(name, ()):
                if isinstance(parent, Timed):
                    if (last := last or parent).step != parent.step:
                        raise _refusal(
                            f"nodes without time that depend on both {last} and {parent}",
                            "they can see only one step, the last",
                        )
                    self.slices = (parent.step or 0) + 1
                if parent.base in self.roles:
                    self.roles[name] = TERMINAL

    def _find_anchors(self, timeline: Timeline, outside: dict[str, Sequence[Variable]]) -> None:
        lasting = {one for name in outside if name not in self.roles for one in outside[name]}
        for base in timeline.series:
            lasting.update(timeline.require_node(base, 1).parents)
        for table in timeline.numbered.values():
            for parent in set(table.parents) - lasting:
                self.roles.setdefault(parent.base, ANCHOR)

    def _lay(self, timeline: Timeline, variable: Timed) -> None:
        base = variable.base
        first, later = timeline.require_node(base, 0), timeline.require_node(base, 1)
        for parent in (*first.parents, *later.parents):
            if self.roles.get(parent.base) == TERMINAL:
                raise _refusal(f"{parent} as a parent of {variable}", "it depends on a step itself")
        if first is later:
            self.first[base] = Laid(first, first.parents)
            return
        at_first = {one.base: one for one in first.parents}
        now = {one.base: one for one in later.parents if not is_earlier(one)}
        ordinary = at_first | {name: one for name, one in now.items() if name not in at_first}
        # GeNIe keeps a second table only for a node with a temporal arc.
        earlier: list[Variable] = list(filter(is_earlier, later.parents))
        earlier = earlier or [Timed(0, base, When(lag=1), variable)]
        lasting = [
            now.get(name, one) for name, one in ordinary.items() if self.roles.get(name) != ANCHOR
        ]
        self.first[base] = Laid(first, list(ordinary.values()))
        self.later[base] = Laid(later, [*lasting, *earlier])
        for laid in self.first[base], self.later[base]:
            if laid.is_widened:
                require_table_size([*laid.parents, variable])


def is_earlier(parent: Variable) -> bool:
    return isinstance(parent, Timed) and bool(parent.lag)


def _require_first_order(timeline: Timeline) -> None:
    for (_, step), table in timeline.numbered.items():
        if step:
            raise _refusal(f"the table of {table.child}", "only step 0 can have its own")
    for base, variable in timeline.series.items():
        if base in timeline.model.utilities:
            raise _refusal(f"both {variable} and the utility {spell_name(base)}", "ids must differ")
        general = timeline.general(base)
        for parent in general.parents if general else ():
            if isinstance(parent, Timed) and parent.lag not in (0, 1):
                raise _refusal(
                    f"{parent} as a parent of {variable}", "only [t] and [t-1] are written"
                )


def _parents_first(graph: dict[str, list[str]]) -> Iterable[str]:
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise _refusal(
            f"the arcs {' -> '.join(map(spell_name, error.args[1]))}",
            "step 0 and the later steps share one graph, in which they make a cycle",
        ) from None


def _refusal(what: str, why: str) -> Error:
    return Error(f".xdsl cannot hold {what}: {why}", WAY_OUT)
