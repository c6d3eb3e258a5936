"""An elimination order that runs along time."""

from collections import defaultdict
from collections.abc import Sequence

from bnql.engine.costs import Costs
from bnql.engine.plan import Plan
from bnql.engine.planning.buckets import eliminate
from bnql.engine.planning.ordering import MIN_WEIGHT, greedy_order
from bnql.engine.planning.planner import by_heuristic, worth
from bnql.engine.problem import SUM, Problem, Stage
from bnql.errors import TooExpensive
from bnql.model.time.steps import MAX_STEP, Timed
from bnql.model.variable import Variable


def plan_in_time(
    problem: Problem, indices: Sequence[int], variables: Sequence[Variable], costs: Costs
) -> Plan:
    """Return the better of a greedy order and one along time, whose width is the same at any
    length.

    A greedy order starts in many places at once, and its tables are wide where they meet.
    """
    try:
        greedy = by_heuristic(problem, MIN_WEIGHT, costs)
    except TooExpensive:
        return _along_time(problem, indices, variables, costs)
    if not worth(greedy, costs.tree, costs):
        return greedy
    plans = greedy, _along_time(problem, indices, variables, costs)
    return min(plans, key=lambda plan: plan.duration(costs))


def _along_time(
    problem: Problem, indices: Sequence[int], variables: Sequence[Variable], costs: Costs
) -> Plan:
    """A variable goes at the latest step that it shares a table with.

    So a parent of every step goes last, and is sliced if carrying it takes too much memory.
    """
    own = [variables[index] if index >= 0 else None for index in indices]
    steps = [one.step if isinstance(one, Timed) else None for one in own]
    latest = [-1] * len(indices)
    for scope in problem.scopes:
        step = max([steps[member] or 0 for member in scope], default=0)
        for member in scope:
            latest[member] = max(latest[member], step)
    groups = defaultdict(list)
    for member, variable in enumerate(own):
        if not problem.is_kept(member):
            is_static = variable is not None and steps[member] is None
            groups[problem.turns[member], MAX_STEP if is_static else latest[member]].append(member)
    stages = tuple([Stage(SUM, tuple(group)) for _, group in sorted(groups.items())])
    order = greedy_order(Problem(problem.scopes, problem.sizes, problem.keep, stages), MIN_WEIGHT)
    return eliminate(problem, order, costs)
