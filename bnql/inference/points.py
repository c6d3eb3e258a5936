"""A plan with one more axis, for the points at which a parameter is tried."""

from collections.abc import Mapping

import numpy as np

from bnql.engine.arrays import EVERY, Array, extremes, range_bits
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import ENTRY_BYTES
from bnql.engine.planning.planner import make_plan
from bnql.engine.planning.slicing import peak_entries
from bnql.engine.problem import Problem, sizes_of
from bnql.engine.running.block import array_block
from bnql.engine.running.ranged import Ranged
from bnql.engine.running.run import Run
from bnql.inference.evidence import Evidence
from bnql.inference.limits import Limits
from bnql.inference.preparing import starts_of
from bnql.inference.reduction import NO_OWNER, Reduction
from bnql.inference.selection import select
from bnql.model.nodes.factor import Factor
from bnql.model.nodes.node import Node

# For each table or factor that varies: its entries, with a last axis for the points.
Varied = Mapping[Node | Factor, Array]


class PointPlan:
    """The weight of some evidence. Whatever varies is a single potential."""

    def __init__(
        self, evidence: Evidence, varying: list[Node | Factor], count: int, limits: Limits
    ) -> None:
        model, self._fixed = evidence.model, evidence.fixed
        self._costs = limits.costs.for_rows()
        # Nothing is left out for having no zeros, since at some points it may have.
        starts, soft = starts_of((), evidence), evidence.soft_potentials(exact=False)
        selection = select(model.families, starts, self._fixed, evidence.forced, False)
        self._reduction = reduction = Reduction(
            model.families, selection, model.factor_potentials, soft, self._fixed, ()
        )
        self._blocks = reduction.inputs(self._fixed, soft)
        nodes = [model.tables[owner] for owner in reduction.owners if owner != NO_OWNER]
        wanted = set(varying)
        self._slots = {
            slot: one for slot, one in enumerate([*nodes, *model.factors]) if one and one in wanted
        }
        self._axis = axis = len(reduction.variables)
        scopes = [
            (*scope, axis) if slot in self._slots else scope
            for slot, scope in enumerate(reduction.scopes)
        ]
        problem = Problem([*scopes, (axis,)], sizes_of([*reduction.sizes, count]), (axis,))
        self._plan = plan = make_plan(problem, self._costs)
        # Points far apart in probability need a wider arithmetic, which takes more room.
        size = min(4 * ENTRY_BYTES * peak_entries(plan, False), 1e300)
        self.fits = plan.runnable and plan.operations <= limits.max_cost and limits.fits(size)

    def weights(self, varied: Varied, count: int) -> Ranged:
        check_deadline()
        inputs = [*self._blocks, array_block(np.ones(count), 0.0)]
        for slot, user in self._slots.items():
            potential = self._reduction.potentials[slot]
            index = tuple([self._fixed.get(variable, EVERY) for variable in potential.scope])
            values = np.ascontiguousarray(varied[user].reshape(*potential.shape, count)[index])
            smallest, largest = extremes(values)
            inputs[slot] = array_block(values, range_bits(smallest, largest, values.size // count))
        plan = self._plan
        if plan.sizes[self._axis] != count:
            plan = plan.resized({self._axis: count})
        run = Run(plan, inputs, self._costs)
        run.advance(plan.steps, plan.outputs)
        return run[plan.outputs[0]]
