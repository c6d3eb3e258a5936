"""Choosing a plan, with effort in proportion to the run time that it could save.

Effort is counted in steps and never in seconds, so one problem always gets one plan.
"""

from typing import Final

from mypy_extensions import i64

from bnql.engine.costs import Costs
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import Plan
from bnql.engine.planning.annealing import Tree
from bnql.engine.planning.buckets import eliminate
from bnql.engine.planning.ordering import MIN_WEIGHT, WEIGHTED_MIN_FILL, greedy_order
from bnql.engine.problem import Problem

# Sweeps of annealing, or 0 for a greedy order.
_QUICK_TRIES: Final = (8, 30)
_TRIES: Final = (0, 100, 400, 1200, 3600, 3600, 10_000, 10_000, 20_000, 20_000, 40_000)
_GREEDY_TRIES: Final = 100


def by_heuristic(problem: Problem, heuristic: i64, costs: Costs, seed: i64 = 0) -> Plan:
    return eliminate(problem, greedy_order(problem, heuristic, seed), costs)


def make_plan(problem: Problem, costs: Costs, runs: float = 1.0) -> Plan:
    """The plan is for `runs` times its own work."""
    return search(problem, quick_plan(problem, costs, runs), costs, runs)


def worth(plan: Plan, effort: float, costs: Costs) -> bool:
    """Return whether the arithmetic takes longer than this effort for each of the plan's inputs."""
    effort *= float(plan.inputs)
    # No step takes more than this for each operation, which spares small plans the sums.
    if 20.0 * plan.operations <= effort:
        return False
    return plan.duration(costs) - float(len(plan.steps)) * _start(costs) > effort


def _start(costs: Costs) -> float:
    return min(costs.loop_start, costs.array_start)


def quick_plan(problem: Problem, costs: Costs, runs: float = 1.0) -> Plan:
    best = by_heuristic(problem, MIN_WEIGHT, costs)
    for sweeps in _QUICK_TRIES:
        effort = costs.margin * (costs.tree + sweeps * costs.sweep) / runs
        if not (worth(best, effort, costs) and can_anneal(problem)):
            break
        best = annealed(problem, best, sweeps, 0.3, costs)
    return best


def search(problem: Problem, best: Plan, costs: Costs, runs: float = 1.0) -> Plan:
    """Each try costs more than the last, and is made only if running would cost more still."""
    if not worth(best, costs.margin * costs.fill / runs, costs):
        return best
    anneals = can_anneal(problem)
    spent, margin = 0.0, costs.margin
    for number in range(len(_TRIES) if anneals else _GREEDY_TRIES):
        sweeps = _TRIES[number] if anneals else 0
        effort = costs.tree + sweeps * costs.sweep if sweeps else costs.fill * (1 + number)
        spent += effort * float(best.inputs)
        before = best.duration(costs)
        budget = costs.budget / 10 if before > costs.hopeless else costs.budget
        if spent > budget or not worth(best, margin * effort / runs, costs):
            break
        if sweeps:
            best = annealed(problem, best, sweeps, 0.7, costs)
            # A small tree soon stops improving, and is then likely to be at its best.
            stalled = best.duration(costs) > 0.9 * before
            margin = margin * (1 + 200 / float(best.inputs)) if stalled else costs.margin
        else:
            best = _better(best, by_heuristic(problem, WEIGHTED_MIN_FILL, costs, number), costs)
        check_deadline()
    return best


def can_anneal(problem: Problem) -> bool:
    """A move may reorder eliminations, so they must all be of one stage."""
    return problem.may_fuse and len(problem.scopes) > 2 and problem.has_one_stage()


def annealed(problem: Problem, plan: Plan, sweeps: i64, heat: float, costs: Costs) -> Plan:
    tree = Tree(problem, plan, costs)
    tree.anneal(sweeps, heat, sweeps + int(min(plan.operations, 1e18)))
    return _better(plan, tree.plan(), costs)


def _better(plan: Plan, rival: Plan, costs: Costs) -> Plan:
    return rival if rival.duration(costs) <= plan.duration(costs) else plan
