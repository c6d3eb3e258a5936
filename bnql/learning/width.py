"""Keeping a learned graph narrow enough to query."""

from bnql.engine.costs import WHEN_COMPILED
from bnql.engine.planning.ordering import MIN_WEIGHT, WEIGHTED_MIN_FILL
from bnql.engine.planning.planner import by_heuristic
from bnql.engine.problem import Problem, sizes_of
from bnql.learning.rules import Allowed, without
from bnql.learning.sample import Graph
from bnql.learning.strengths import Strengths


def crowded(graph: Graph, allowed: Allowed) -> set[int]:
    """Return the variables of the largest steps in summing it out; none if that is within the
    limits.
    """
    if not any(graph):
        return set()
    scopes = [(*parents, child) for child, parents in enumerate(graph)]
    problem, rules = Problem(scopes, sizes_of(allowed.sizes)), allowed.rules
    for heuristic in (MIN_WEIGHT, WEIGHTED_MIN_FILL):
        plan = by_heuristic(problem, heuristic, WHEN_COMPILED)
        fits = plan.operations <= rules.max_cost and plan.runnable
        if fits and plan.peak_entries(plan.steps, []) <= rules.max_entries:
            return set()
    large = min(max(step.work for step in plan.steps) / 4, rules.max_cost, rules.max_entries)
    steps = [step for step in plan.steps if step.work >= large]
    return {one for step in steps for one in (*plan.scopes[step.result], *step.eliminated)}


def narrowed(graph: Graph, allowed: Allowed, strengths: Strengths) -> Graph:
    """Drop the weakest arcs where it is widest, until it fits or only required arcs are left."""
    graph = graph.copy()
    while crowd := crowded(graph, allowed):
        arcs = [
            (strengths.of(child, parents, parent), parent, child)
            for child, parents in enumerate(graph)
            for parent in parents
            if parent not in allowed.required[child]
        ]
        if not arcs:
            break
        arcs = [arc for arc in arcs if not crowd.isdisjoint(arc[1:])] or arcs
        for _, parent, child in sorted(arcs)[: 1 + len(arcs) // 25]:
            graph[child] = without(graph[child], parent)
    return graph
