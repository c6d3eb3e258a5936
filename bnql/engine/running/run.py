"""Running a plan."""

from typing import Final, final

import numpy as np
from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.arrays import SAFE_BITS, Array, Scope
from bnql.engine.costs import Costs
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import LOOP_LIMIT, NO_SLOT, Plan, Step
from bnql.engine.running.block import NOTHING, ONE, Block, array_block, block_of
from bnql.engine.running.kernels import contract, subscripts_of
from bnql.engine.running.loops import Loops
from bnql.engine.running.ranged import Ranged, contract_ranged
from bnql.engine.running.tasks import Report

# Measuring a small result costs little, and spares the large ones that come of it.
_MEASURED_BITS: Final = 100.0
_WORK_BETWEEN_CHECKS: Final = 2e6
_FRACTION_TIME: Final = 2000.0
_CAREFUL_SLOWDOWN: Final = 5.0
# The loops are fast along the axes that the right operand lacks, and this much slower without any.
_WITHOUT_INNER_LOOP: Final = 4.0


@final
class Run:
    """The slots of one run. Each step takes the cheapest arithmetic that is certain to be right."""

    def __init__(self, plan: Plan, inputs: list[Block], costs: Costs, exact: bool = False) -> None:
        self.plan = plan
        self.costs = costs
        self.exact = exact
        self.slots = inputs + [NOTHING] * (len(plan.scopes) - len(inputs))
        bits = 0.0
        for block in inputs:
            bits += block.bits
        self.is_narrow = bits <= SAFE_BITS  # so that nothing needs measuring

    def __getitem__(self, slot: int) -> Ranged:
        return self.slots[slot].ranged()

    def replace(self, slot: int, block: Block) -> None:
        self.slots[slot] = block
        self.is_narrow = False

    def advance(
        self, steps: list[Step], keep: list[int] | None = None, report: Report | None = None
    ) -> None:
        """Run some steps. With `keep`, other slots are freed once they have been used."""
        plan, slots, costs, loops = self.plan, self.slots, self.costs, Loops(self.plan.sizes)
        uses = vec[i64]() if keep is None else plan.last_uses(steps, keep)
        has_loops = not self.exact and costs.loop_start < costs.array_start
        scopes, done = plan.scopes, 0.0
        if report is not None or keep is not None:
            check_deadline()
        for step in steps:
            left = slots[step.left]
            right = ONE if step.right == NO_SLOT else slots[step.right]
            if step.work > _WORK_BETWEEN_CHECKS or self.exact:
                check_deadline(
                    step.work * _FRACTION_TIME if self.exact else plan.in_arrays(step, costs)
                )
            if step.power != 1.0:
                result = block_of(left.ranged().raised(step.power))
            elif left.bits + right.bits > SAFE_BITS:
                result = self._with_care(step)
            elif has_loops and self._suits_loops(step):
                right_scope: Scope = () if step.right == NO_SLOT else scopes[step.right]
                result = loops.contract(
                    left.flat(),
                    scopes[step.left],
                    right.flat(),
                    right_scope,
                    scopes[step.result],
                    step.maximise,
                )
                if result.bits > _MEASURED_BITS and not self.is_narrow:
                    result.measure()
            else:
                result = self._in_numpy(step, left, right)
            slots[step.result] = result
            if keep is not None:
                if uses[step.left] == step.result:
                    slots[step.left] = NOTHING
                if step.right != NO_SLOT and uses[step.right] == step.result:
                    slots[step.right] = NOTHING
            done += step.work
            if done > _WORK_BETWEEN_CHECKS:
                check_deadline()
                if report is not None:
                    report(done)
                done = 0.0

    def _suits_loops(self, step: Step) -> bool:
        in_loops = self.costs.in_loops(step.work)
        if in_loops < self.costs.array_start and step.work < LOOP_LIMIT:
            return True
        if step.right != NO_SLOT and self.plan.entries[step.right] == step.work:
            in_loops *= _WITHOUT_INNER_LOOP
        return step.work < LOOP_LIMIT and in_loops < self.plan.in_arrays(step, self.costs)

    def _in_numpy(self, step: Step, left: Block, right: Block) -> Block:
        operands = [left.array()] if step.right == NO_SLOT else [left.array(), right.array()]
        values = contract(self._spelled(step), operands, self.costs)
        result = array_block(values, left.bits + right.bits, left.exponent + right.exponent)
        # Measured here, a table that several steps read is measured only once.
        if result.bits > SAFE_BITS / 2 and not self.is_narrow:
            return block_of(result.ranged().tightened())
        return result

    def _with_care(self, step: Step) -> Block:
        check_deadline(_CAREFUL_SLOWDOWN * self.plan.in_arrays(step, self.costs))
        operands = [self.slots[slot].ranged() for slot in step.inputs]
        return block_of(contract_ranged(self._spelled(step), operands, self.costs))

    def _spelled(self, step: Step) -> Step:
        if not step.subscripts:
            step.subscripts = subscripts_of(step, self.plan.scopes)
        return step

    def results(self) -> list[Ranged]:
        return [self.slots[slot].ranged() for slot in self.plan.outputs]

    def normalised(self, first: int) -> Array | None:
        """Return the results from `first` on, end to end, each divided by its total.

        None if a total is zero, or if plain floats might not do the numbers justice.
        """
        shares = vec[float]()
        if first == len(self.plan.outputs):
            return None
        for slot in self.plan.outputs[first:]:
            block = self.slots[slot]
            if self.exact or block.bits > SAFE_BITS or self.plan.entries[slot] > 1000.0:
                return None
            if slot < self.plan.inputs or block.values is not None:  # perhaps not in row order
                entries = vec[float](np.ravel(block.array()))
            else:
                entries = block.entries
            total = 0.0
            for entry in entries:
                total += entry
            if total == 0.0:
                return None
            for entry in entries:
                shares = append(shares, entry / total)
        return np.frombuffer(bytearray(memoryview(shares)))
