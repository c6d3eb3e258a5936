"""The plan for an order that the user chose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bnql.engine.costs import Costs
from bnql.engine.plan import Plan
from bnql.engine.planning.ordering import HEURISTICS, WEIGHTED_MIN_FILL
from bnql.engine.planning.planner import by_heuristic, make_plan
from bnql.engine.problem import SUM, Problem, Stage
from bnql.inference.goal import Eliminate

ORDER_NAMES = (*HEURISTICS, "search")
_SEARCH_EFFORT = 100


def ordered_plan(
    problem: Problem,
    variables: Sequence[int],
    order: str | Sequence[int] | Eliminate,
    costs: Costs,
    runs: float,
) -> Plan:
    """`variables` gives the model's index of each of the problem's."""
    if order == "search":
        return make_plan(problem, costs, runs * _SEARCH_EFFORT)
    if isinstance(order, str):
        return by_heuristic(problem, HEURISTICS.index(order), costs)
    stages = tuple(_stages(problem, variables, order))
    ordered = Problem(problem.scopes, problem.sizes, problem.keep, stages, may_fuse=False)
    return by_heuristic(ordered, WEIGHTED_MIN_FILL, costs)


def _stages(
    problem: Problem, variables: Sequence[int], order: Sequence[int] | Eliminate
) -> Iterator[Stage]:
    """Helpers wait for the listed variables, or their chains would fuse."""
    if isinstance(order, Eliminate):
        listed, unlisted = list(order.first), len(order.first)
    else:
        listed, unlisted = list(reversed(order)), -1
    ranks = {index: rank for rank, index in enumerate(listed)}
    groups = defaultdict(list)
    for variable, index in enumerate(variables):
        if not problem.is_kept(variable):
            rank = ranks.get(index, unlisted if index >= 0 else len(listed))
            groups[problem.turns[variable], rank].append(variable)
    for (turn, _), group in sorted(groups.items()):
        yield Stage(problem.stages[turn - 1].operator if turn else SUM, tuple(group))
