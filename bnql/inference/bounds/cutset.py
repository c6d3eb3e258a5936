"""Variables to cut out of a product, so that the rest has a plan within a share of the budget."""

import math
from collections import defaultdict
from typing import NamedTuple

from bnql.engine.arrays import Scope
from bnql.engine.plan import Plan
from bnql.engine.planning.planner import annealed, can_anneal, make_plan
from bnql.engine.problem import Problem
from bnql.inference.bounds.budget import Budget
from bnql.inference.bounds.product import Product, stages_of
from bnql.inference.reduction import Reduction

# A greedy order cuts until buckets are within this factor; further cuts are read off a plan.
_CAREFUL_ENTRIES = 2.0**16
_RETUNE_EVERY, _SWEEPS = 4, 60


class Cutset(NamedTuple):
    variables: list[int]
    rest: Reduction  # its tables are the product's, in order, and then a constant
    plan: Plan


def cutset(product: Product, budget: Budget, share: float, planning: float) -> Cutset | None:
    """One run of the plan takes `share`, and finding it about `planning`."""
    entries = budget.entries(share, len(product.holders))
    cut = product.narrowed(entries * _CAREFUL_ENTRIES if planning else entries)[1]
    costs = budget.planning(planning / 2)
    rest, problem = _without(product, cut)
    plan, count = make_plan(problem, costs), 0
    budget.spend(budget.of_time(costs.job * len(product.potentials)) + planning / 2)
    effort = budget.of_time((costs.tree + _SWEEPS * costs.sweep) * int(plan.inputs))
    while budget.of_plan(plan) > share and (variable := _busiest(plan)) is not None:
        cut.append(rest.variables[variable])
        plan, count = plan.resized({variable: 1}), count + 1
        budget.spend(budget.of_time(costs.part * len(plan.steps)))
        if count % _RETUNE_EVERY == 0 and count * effort < 2 * planning and can_anneal(problem):
            plan = annealed(problem.resized(plan.sizes), plan, _SWEEPS, 0.3, costs)
            budget.spend(effort)
    if count:
        smaller, problem = _without(product, cut)
        numbers = {index: number for number, index in enumerate(smaller.variables)}
        renamed = {old: numbers[v] for old, v in enumerate(rest.variables) if v in numbers}
        first = Plan(problem.scopes, problem.sizes)
        first.outputs = [_graft(first, plan, list(range(plan.inputs)), renamed)]
        rest, plan = smaller, first
    return Cutset(cut, rest, plan) if budget.of_plan(plan) < math.inf else None


def _without(product: Product, cut: list[int]) -> tuple[Reduction, Problem]:
    rest = product.part(product.potentials, dict.fromkeys(cut, 0), product.maximised)
    return rest, Problem(rest.scopes, rest.sizes, (), stages_of(rest.free))


def _busiest(plan: Plan) -> int | None:
    """Unless the plan's tables are so small that no cut would help."""
    saved: dict[int, float] = defaultdict(float)
    least = max(plan.operations / len(plan.steps) / 2, 4) if plan.steps else math.inf
    for step in plan.steps:
        if step.work > least:
            for variable in plan.scopes[step.result] + step.eliminated:
                saved[variable] += step.work * (1 - 1 / plan.sizes[variable])
    return max(saved, key=saved.__getitem__, default=None)


def _graft(onto: Plan, plan: Plan, inputs: list[int], renamed: dict[int, int]) -> int:
    """Add a plan's steps on some slots, without the variables that have no new number."""

    def scope_of(scope: Scope) -> Scope:
        return tuple([renamed[variable] for variable in scope if variable in renamed])

    slots = inputs.copy()
    for step in plan.steps:
        scope, eliminated = scope_of(plan.scopes[step.result]), scope_of(step.eliminated)
        right = step.right if step.right < 0 else slots[step.right]
        maximise = step.maximise and bool(eliminated)
        slots.append(onto.add_step(slots[step.left], right, scope, eliminated, maximise))
    return slots[plan.outputs[0]]
