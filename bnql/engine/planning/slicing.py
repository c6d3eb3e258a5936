"""Fits a plan into memory by fixing a few variables to each of their states in turn."""

import math
from collections import defaultdict
from collections.abc import Callable

from bnql.engine.arrays import Scope
from bnql.engine.costs import Costs
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import Plan, Step
from bnql.engine.planning.planner import annealed, can_anneal
from bnql.engine.problem import Problem

# Even the smallest step of a slice counts as this many operations, for the time it takes to start.
_LEAST_WORK = 2000
_CANDIDATES = 12
_RETUNE_MOVES, _MOST_RETUNED = 3_000_000, 8


def slice_count(plan: Plan) -> int:
    return math.prod(plan.sliced_sizes)


def varying_inputs(plan: Plan) -> list[int]:
    unsliced = set(plan.sliced).isdisjoint
    return [slot for slot in range(plan.inputs) if not unsliced(plan.scopes[slot])]


def split_steps(plan: Plan) -> tuple[list[Step], list[Step]]:
    """Return the steps that all slices share, and those that each repeats."""
    reached = set(varying_inputs(plan))
    shared: list[Step] = []
    repeated: list[Step] = []
    for step in plan.steps:
        if step.left in reached or step.right in reached:
            repeated.append(step)
            reached.add(step.result)
        else:
            shared.append(step)
    return shared, repeated


def total_operations(plan: Plan) -> float:
    if not plan.sliced:
        return plan.operations
    shared, repeated = split_steps(plan)
    each = sum([max(step.work, _LEAST_WORK) for step in repeated])
    return sum([step.work for step in shared]) + min(slice_count(plan), 10**300) * each


def peak_entries(plan: Plan, keep_all: bool = False) -> float:
    steps, kept = plan.steps, plan.outputs
    if plan.sliced:  # what the slices share is worked out first, and held throughout
        shared, repeated = split_steps(plan)
        read = {slot for step in repeated for slot in step.inputs}
        steps, kept = shared + repeated, [*kept, *read.intersection(one.result for one in shared)]
    return plan.peak_entries(steps, None if keep_all else kept)


def slice_to_fit(
    problem: Problem,
    forward: Plan,
    complete: Callable[[Plan], Plan],
    fits: Callable[[Plan], bool],
    most_operations: float,
    tuning: Costs | None,
) -> Plan | None:
    """Return the sliced forward plan; None if no slicing makes it fit.

    `complete` adds any backward pass. With `tuning`, the steps may be reordered for the smaller
    tables. Slicing stops early once the work is beyond the limit.
    """
    while not fits(plan := complete(forward)) and total_operations(plan) <= most_operations:
        chosen = _next_variables(problem, plan)
        if not chosen:
            return None
        forward = _with_slices(forward, chosen)
        if (
            tuning
            and len(forward.sliced) <= _MOST_RETUNED
            and forward.duration(tuning) * slice_count(forward) > tuning.retune_slices
            and can_anneal(problem)
        ):
            sweeps = _RETUNE_MOVES // forward.inputs + 1
            tuned = annealed(problem.resized(forward.sizes), forward, sweeps, 0.3, tuning)
            tuned.sliced, tuned.sliced_sizes = forward.sliced, forward.sliced_sizes
            forward = tuned
    return forward


def _with_slices(plan: Plan, variables: Scope) -> Plan:
    twin = plan.resized(dict.fromkeys(variables, 1))
    twin.sliced += variables
    twin.sliced_sizes += tuple([plan.sizes[variable] for variable in variables])
    return twin


def _next_variables(problem: Problem, plan: Plan) -> Scope:
    """Return the one that takes most off the largest tables for the least repeated work."""
    sizes = plan.sizes
    weights: dict[int, float] = defaultdict(float)
    for step in plan.steps:
        for variable in plan.scopes[step.result]:
            if sizes[variable] > 1 and not problem.is_kept(variable):
                weights[variable] += min(plan.entries[step.result], 1e150) ** 2
    if not weights:
        return ()
    largest = max(weights.values())
    candidates = [variable for variable, weight in weights.items() if weight >= largest / 4]
    # A maximum is taken over sums, so no summed variable is sliced before every maximised one.
    waiting = [v for v in range(len(sizes)) if sizes[v] > 1 and problem.is_maximised(v)]
    if waiting and not (candidates := list(filter(problem.is_maximised, candidates))):
        return tuple(waiting)
    candidates = sorted(candidates, key=weights.__getitem__, reverse=True)[:_CANDIDATES]
    before = total_operations(plan)

    def merit(variable: int) -> float:
        check_deadline()
        growth = total_operations(_with_slices(plan, (variable,))) / before
        return math.log(growth + 0.05) / (math.log(sizes[variable]) * weights[variable] / largest)

    return (min(candidates, key=merit),)
