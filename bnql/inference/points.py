"""A plan with one more axis, for the points at which a parameter is tried."""

from collections.abc import Mapping

import numpy as np

from bnql.engine.arrays import EVERY, Array, extremes, range_bits
from bnql.engine.deadline import check_deadline
from bnql.engine.problem import Problem, sizes_of
from bnql.engine.running.block import array_block
from bnql.engine.running.ranged import Ranged
from bnql.inference.contraction import Contraction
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
        axis = len(reduction.variables)
        scopes = [
            (*scope, axis) if slot in self._slots else scope
            for slot, scope in enumerate(reduction.scopes)
        ]
        problem = Problem([*scopes, (axis,)], sizes_of([*reduction.sizes, count]), (axis,))
        self._contraction = Contraction(problem, limits.costs.for_rows(), axis)
        self.fits = self._contraction.fits(limits)

    def weights(self, varied: Varied, count: int) -> Ranged:
        check_deadline()
        inputs = [*self._blocks, array_block(np.ones(count), 0.0)]
        for slot, user in self._slots.items():
            potential = self._reduction.potentials[slot]
            index = tuple([self._fixed.get(variable, EVERY) for variable in potential.scope])
            values = np.ascontiguousarray(varied[user].reshape(*potential.shape, count)[index])
            smallest, largest = extremes(values)
            inputs[slot] = array_block(values, range_bits(smallest, largest, values.size // count))
        return self._contraction.result(inputs, count)
