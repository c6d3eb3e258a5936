"""An upper bound for a product that is nearly within reach: split a few variables in two.

Each copy is then eliminated on its own, which only adds terms to a sum and choices to a maximum.
The splits go where they shorten a good plan most and where the tables depend on them least.
"""

import math
from collections import defaultdict

import numpy as np

from bnql.engine.plan import NO_SLOT, Plan
from bnql.engine.planning.annealing import Tree
from bnql.engine.planning.planner import can_anneal, make_plan
from bnql.engine.potential import Potential
from bnql.inference.bounds.budget import Budget
from bnql.inference.bounds.product import Product

_WITHIN_REACH = 2.0**24  # times the share
_SWEEPS, _HEAT = 30, 0.15
_ZERO_LOSS = 3.0  # what is taken to be lost by no longer respecting a table's zeros


def relaxed(
    product: Product, budget: Budget, share: float, planning: float
) -> tuple[Product, Plan, dict[int, int]] | None:
    """Return the new product, a plan for it that takes `share`, and the copies of each split
    variable.
    """
    entries = budget.entries(share, 1) * _WITHIN_REACH
    if not can_anneal(product.problem) or product.narrowed(entries)[1][8:]:
        return None
    costs, end = budget.planning(planning / 2), budget.spent + planning
    plan = make_plan(product.problem, costs)
    budget.spend(planning / 2)
    originals, split = list(range(len(product.sizes))), []
    while budget.of_plan(plan, bool(product.maximised)) > share:
        if budget.spent > end or (found := _best_split(product, plan)) is None:
            return None
        variable, tables = found
        product = _with_copy(product, variable, tables)
        originals.append(originals[variable])
        split.append(originals[variable])
        tree = Tree(product.problem, plan, costs)
        tree.anneal(_SWEEPS, _HEAT, len(split))
        plan = tree.plan()
        budget.spend(budget.of_time((costs.part + _SWEEPS * costs.sweep) * len(plan.steps)))
    return product, plan, {variable: split.count(variable) + 1 for variable in split}


def _best_split(product: Product, plan: Plan) -> tuple[int, frozenset[int]] | None:
    """Return a variable, and the tables on one side of the steps that it weighs on most."""
    below: list[dict[int, frozenset[int]]] = [
        dict.fromkeys(scope, frozenset([slot]))
        for slot, scope in enumerate(plan.scopes[: plan.inputs])
    ]
    work: dict[tuple[int, frozenset[int]], float] = defaultdict(float)
    for step in plan.steps:
        joined = below[step.left].copy()
        for variable, tables in below[step.right].items() if step.right != NO_SLOT else ():
            joined[variable] = joined.get(variable, tables) | tables
        below.append({variable: joined[variable] for variable in plan.scopes[step.result]})
        if step.work * 1000 > plan.operations:
            for slot in step.inputs:
                for variable, tables in below[slot].items():
                    rest = frozenset(product.holders[variable]) - tables
                    if rest:
                        saved = step.work * (1 - 1 / product.sizes[variable])
                        is_alone = tables == joined[variable]
                        work[variable, min(tables, rest, key=min)] += saved * (
                            1 if is_alone else 0.1
                        )

    def merit(split: tuple[int, frozenset[int]]) -> float:
        variable, tables = split
        sides = tables, set(product.holders[variable]) - tables
        loss = min(sum([_dependence(product, table, variable) for table in side]) for side in sides)
        return work[split] / (
            loss + (0.1 if product.maximised else math.log(product.sizes[variable]))
        )

    return max(sorted(work, key=work.__getitem__)[-60:], key=merit, default=None)


def _dependence(product: Product, table: int, variable: int) -> float:
    """Return how far a table's logarithm moves with a variable, if it ties that to others."""
    potential = product.potentials[table]
    if len(potential.scope) == 1:
        return 0.0
    if not potential.positive:
        return _ZERO_LOSS
    return float(np.ptp(np.log(potential.values), potential.scope.index(variable)).mean())


def _with_copy(product: Product, variable: int, tables: frozenset[int]) -> Product:
    copy, potentials = len(product.sizes), product.potentials.copy()
    for table in tables:
        scope = tuple([copy if one == variable else one for one in potentials[table].scope])
        potentials[table] = Potential(scope, potentials[table].values)
    maximised = (*product.maximised, copy) if product.maximised else ()
    return Product(potentials, [*product.sizes, product.sizes[variable]], maximised)
