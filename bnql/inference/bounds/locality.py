"""Bounds on a posterior from the variable's surroundings alone.

The posterior is an average of those given each combination of states on a boundary around it, and
so lies between the least and the greatest of them.
"""

import math

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.planning.planner import quick_plan
from bnql.engine.problem import Problem
from bnql.inference.bounds.budget import Budget
from bnql.inference.bounds.product import Product
from bnql.inference.contraction import contracted

_MOST_COMBINATIONS = 2**20


def local_bounds(
    product: Product, variable: int, budget: Budget, share: float
) -> tuple[Array, Array] | None:
    """Return the logarithms of the least and greatest chance of each state, from the
    widest region.
    """
    costs, inside, best = budget.limits.costs, {variable}, None
    while True:
        tables = sorted({table for one in inside for table in product.holders[one]})
        potentials = [product.potentials[table] for table in tables]
        boundary = sorted({one for potential in potentials for one in potential.scope} - inside)
        if math.prod([product.sizes[one] for one in boundary]) > _MOST_COMBINATIONS:
            break
        part = product.part(potentials, {}, (variable, *boundary))
        plan = quick_plan(Problem(part.scopes, part.sizes, part.free), costs)
        budget.spend(effort := budget.of_time(costs.job * len(tables)))
        share -= effort
        cost = budget.of_plan(plan) + budget.of_time(
            4 * costs.array_power * plan.entries[plan.outputs[0]]
        )
        if cost > share and (best or cost == math.inf):
            break
        best = part, plan, cost
        if not boundary or cost > share:
            break
        inside.update(boundary)
    if best is None:
        return None
    part, plan, cost = best
    [joint] = contracted(plan, part.inputs({}, []), costs)
    budget.spend(cost)
    logs = joint.logs().reshape(product.sizes[variable], -1)
    totals = np.logaddexp.reduce(logs, axis=0)
    chances = logs[:, totals > -math.inf] - totals[totals > -math.inf]
    if not chances.size:
        return None
    return chances.min(axis=1) - product.rounding, chances.max(axis=1) + product.rounding
