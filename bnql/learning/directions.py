"""Which arcs of a learned graph could not as well point the other way."""

from itertools import combinations, permutations

from bnql.learning.rules import Allowed
from bnql.learning.sample import Graph

Arcs = set[tuple[int, int]]


def ruled(graph: Graph, allowed: Allowed) -> Arcs:
    """Return the arcs whose reverse the user's rules exclude."""
    return {
        (parent, child)
        for child, parents in enumerate(graph)
        for parent in parents
        if parent in allowed.required[child] or not allowed.may_add(child, parent)
    }


def compelled(graph: Graph, known: Arcs) -> Arcs:
    """Return the arcs shared by all equivalent graphs with the known ones, by Meek's rules."""
    linked = [set(parents) for parents in graph]
    for child, parents in enumerate(graph):
        for parent in parents:
            linked[parent].add(child)
    sure = [
        {one for one in parents if (one, child) in known} for child, parents in enumerate(graph)
    ]
    for child, parents in enumerate(graph):
        for one, other in combinations(parents, 2):
            if other not in linked[one]:
                sure[child] |= {one, other}

    def is_forced(parent: int, child: int) -> bool:
        """Say whether the reverse would make a new collider or a cycle."""
        return (
            not sure[parent] <= linked[child]
            or any(parent in sure[one] for one in sure[child])
            or any(
                other not in linked[one] and one not in graph[parent]
                for one, other in permutations(sure[child] & linked[parent], 2)
            )
            or any(
                other not in linked[child]
                for one in sure[child] & linked[parent]
                for other in sure[one] & linked[parent]
            )
        )

    waiting = set(range(len(graph)))
    while waiting:
        child = waiting.pop()
        for parent in set(graph[child]) - sure[child]:
            if is_forced(parent, child):
                sure[child].add(parent)
                waiting |= {child, *linked[child]}
    return {(parent, child) for child, parents in enumerate(sure) for parent in parents}
