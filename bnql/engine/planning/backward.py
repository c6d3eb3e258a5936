"""The backward pass, as more steps of the same plan."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.arrays import Scope
from bnql.engine.plan import NO_SLOT, Plan

_UNKNOWN: Final = -2


@final
class Backward:
    """Adds the steps that find how a plan's result depends on each slot: its adjoint.

    An adjoint lacks the axes along which it is constant, and is NO_SLOT if it is all ones.
    """

    def __init__(self, plan: Plan, seed: i64 = NO_SLOT, maximise: bool = False) -> None:
        """`seed` is a slot of weights for the result's entries, if it has more than one.

        With `maximise`, every sum of the pass is a maximum, as suits a plan of maxima alone.
        """
        self.maximise = maximise
        self.plan = plan
        self.consumers = plan.last_uses(plan.steps, [])
        self.adjoints = vec[i64]([_UNKNOWN] * len(plan.scopes))
        self.adjoints[plan.outputs[0]] = seed
        self.marks = vec[i64]([0] * len(plan.sizes))

    def adjoint(self, slot: i64) -> i64:
        plan, adjoints, consumers = self.plan, self.adjoints, self.consumers
        pending, above = vec[i64](), slot
        while adjoints[above] == _UNKNOWN:
            pending = append(pending, above)
            above = consumers[above]
        for at in range(len(pending) - 1, -1, -1):
            below = pending[at]
            step = plan.steps[consumers[below] - plan.inputs]
            other = step.right if step.left == below else step.left
            if step.power != 1.0:  # but for the constant factor, which pairs of powers cancel
                other = below if step.power == 2.0 else plan.add_power(below, step.power - 1.0)
            adjoints[below] = self._product(other, adjoints[step.result], plan.scopes[below])
        return adjoints[slot]

    def share(self, slot: i64) -> i64:
        """Return the slot of the whole product, summed over all but an input's own variables."""
        return self._product(slot, self.adjoint(slot), self.plan.scopes[slot])

    def _product(self, one: i64, other: i64, wanted: Scope) -> i64:
        """Return the product, summed over the variables that are not wanted."""
        if one == NO_SLOT:
            one, other = other, one
        if one == NO_SLOT:
            return NO_SLOT
        plan, marks = self.plan, self.marks
        axes = plan.scopes[one] if other == NO_SLOT else plan.scopes[one] + plan.scopes[other]
        for variable in axes:
            marks[variable] = 1
        kept, gone = vec[i64](capacity=len(wanted)), vec[i64]()
        for variable in wanted:
            if marks[variable]:
                marks[variable] = 0
                kept = append(kept, variable)
        for variable in axes:
            if marks[variable]:
                marks[variable] = 0
                gone = append(gone, variable)
        scope = wanted if len(kept) == len(wanted) else tuple(kept)
        if other == NO_SLOT and scope == axes:
            return one
        return plan.add_step(one, other, scope, tuple(gone), self.maximise and len(gone) > 0)

    def marginals(self, variables: Scope) -> list[int]:
        """Return, for each variable, the slot of the whole product summed over all the others."""
        plan, consumers = self.plan, self.consumers
        homes = vec[i64]([NO_SLOT] * len(plan.sizes))
        least = vec[float]([0.0] * len(plan.sizes))
        for slot in range(len(consumers)):
            cost = plan.entries[slot]
            # The adjoints of results are needed anyway; that of an input takes a step of its own.
            if slot < plan.inputs and consumers[slot] != NO_SLOT:
                cost += plan.steps[consumers[slot] - plan.inputs].work
            for variable in plan.scopes[slot]:
                if homes[variable] == NO_SLOT or cost < least[variable]:
                    homes[variable], least[variable] = slot, cost
        return [self._product(homes[v], self.adjoint(homes[v]), (v,)) for v in variables]
