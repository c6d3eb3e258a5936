"""What a learned graph must and must not hold."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from bnql.errors import Error
from bnql.learning.sample import Graph

Pair = tuple[str, str]


@dataclass(frozen=True)
class Rules:
    require: Collection[Pair] = ()
    forbid: Collection[tuple[str | None, str | None]] = ()  # None stands for any variable
    max_parents: int | None = None
    fixed: Mapping[str, Sequence[str]] = field(default_factory=dict)  # child -> all its parents
    # What summing out the whole network may take: operations, and numbers held at once.
    max_cost: float = 1e9
    max_entries: float = 2**25


class Allowed:
    """The rules, by the columns' numbers. Fixed parents stand whatever else is forbidden."""

    def __init__(self, rules: Rules, names: list[str], sizes: list[int]) -> None:
        self.rules, self.sizes = rules, sizes
        self.most = len(names) if rules.max_parents is None else rules.max_parents
        number = {name: at for at, name in enumerate(names)}
        kept = [(parent, child) for child, parents in rules.fixed.items() for parent in parents]
        for pair in [*rules.require, *rules.forbid, *kept, tuple(rules.fixed)]:
            for name in pair:
                if name is not None and name not in number:
                    raise Error(f"there is no column {name} to learn from")
        self.among: Collection[int] = range(len(names))  # those that may gain an arc
        self.fixed = {number[name] for name in rules.fixed}
        self._forbidden = {
            (-1 if parent is None else number[parent], -1 if child is None else number[child])
            for parent, child in rules.forbid
        }
        required: list[set[int]] = [set() for _ in names]
        for parent, child in kept:
            required[number[child]].add(number[parent])
        for parent, child in sorted(set(rules.require) - set(kept)):
            if child in rules.fixed:
                raise Error(f"{parent} -> {child} is required, but {child} keeps its own parents")
            if self._forbids(number[parent], number[child]):
                raise Error(f"{parent} -> {child} is both required and forbidden")
            required[number[child]].add(number[parent])
            if len(required[number[child]]) > self.most:
                raise Error(f"{child} has more required parents than max_parents {self.most}")
        self.required: Graph = [tuple(sorted(parents)) for parents in required]
        try:
            order_of(self.required)
        except CycleError as error:
            cycle = " -> ".join(names[one] for one in error.args[1])
            raise Error(f"the required arcs form a cycle: {cycle}") from None

    def only(self, members: Collection[int]) -> "Allowed":
        twin = copy(self)
        twin.among = set(members)
        return twin

    def around(self, graph: Graph, target: int, members: Collection[int]) -> "Allowed":
        """Return rules that keep the graph, and add no parent to a member nor child to a target."""
        twin = copy(self)
        twin.required, twin.fixed = graph, self.fixed.union(members)
        twin._forbidden = self._forbidden | {(target, -1)}
        return twin

    def _forbids(self, parent: int, child: int) -> bool:
        return not self._forbidden.isdisjoint(
            ((parent, child), (-1, child), (parent, -1), (-1, -1))
        )

    def may_add(self, parent: int, child: int) -> bool:
        if parent == child or child in self.fixed or min(self.sizes[parent], self.sizes[child]) < 2:
            return False
        if parent not in self.among or child not in self.among:
            return False
        return not (self._forbidden and self._forbids(parent, child))


def order_of(graph: Graph) -> list[int]:
    return list(TopologicalSorter(dict(enumerate(graph))).static_order())


def reaches(graph: Graph, ancestor: int, starts: Collection[int]) -> bool:
    """Return whether it is one of the starts, or above one."""
    seen, waiting = set(starts), list(starts)
    while waiting and ancestor not in seen:
        for parent in graph[waiting.pop()]:
            if parent not in seen:
                seen.add(parent)
                waiting.append(parent)
    return ancestor in seen


def without(parents: tuple[int, ...], gone: int) -> tuple[int, ...]:
    return tuple([parent for parent in parents if parent != gone])
