"""The one contraction: every sum or maximum of products is run through here."""

from typing import Final, final

from mypy_extensions import mypyc_attr

from bnql.engine.costs import Costs
from bnql.engine.plan import ENTRY_BYTES, Plan
from bnql.engine.planning.planner import make_plan, quick_plan
from bnql.engine.planning.slicing import peak_entries, slice_count, slice_to_fit, total_operations
from bnql.engine.problem import Problem
from bnql.engine.running.block import Block
from bnql.engine.running.ranged import Ranged
from bnql.engine.running.run import Run
from bnql.engine.running.slices import Slices
from bnql.engine.running.tasks import Report
from bnql.inference.limits import Limits

# Exponents and rescaled copies, should the floats need them, take this many times the room.
WORKING_COPIES: Final = 4
_MOST: Final = 1e300


def started(plan: Plan, inputs: list[Block], costs: Costs, exact: bool = False) -> Run:
    """Return a run that has yet to take a step."""
    return Run(plan, inputs, costs, exact)


def finished(
    plan: Plan,
    inputs: list[Block],
    costs: Costs,
    exact: bool = False,
    keeps_all: bool = True,
    report: Report | None = None,
) -> Run:
    """Return the run of a whole plan. Unless it `keeps_all`, tables are freed once used."""
    run = Run(plan, inputs, costs, exact)
    run.advance(plan.steps, None if keeps_all else plan.outputs, report)
    return run


def contracted(plan: Plan, inputs: list[Block], costs: Costs, exact: bool = False) -> list[Ranged]:
    """Return the results of a plan. If it is sliced, they are summed over the slices."""
    if not plan.sliced:
        return finished(plan, inputs, costs, exact, False).results()
    return Slices(plan, inputs, costs, exact, 0)(range(slice_count(plan)))[()]


@final
@mypyc_attr(serializable=True)
class Contraction:
    """A problem that is planned once, and run on any tables of its shapes.

    It may have a `batch` axis, for rows or points, whose length can differ from run to run.
    """

    def __init__(
        self,
        problem: Problem,
        costs: Costs,
        batch: int | None = None,
        runs: float = 1.0,
        searches: bool = True,
    ) -> None:
        self.costs, self._batch = costs, batch
        self.plan = (make_plan if searches else quick_plan)(problem, costs, runs)
        self._latest = self.plan

    def for_batch(self, count: int) -> Plan:
        plan, axis = self._latest, self._batch
        if axis is not None and plan.sizes[axis] != count:
            plan = self._latest = self.plan.resized({axis: count})
        return plan

    @property
    def operations(self) -> float:
        return min(total_operations(self.plan), _MOST)

    def fits(self, limits: Limits) -> bool:
        is_affordable = self.plan.runnable and self.operations <= limits.max_cost
        return is_affordable and limits.fits(_bytes(self.plan))

    def require(self, problem: Problem, limits: Limits, way_out: str) -> None:
        """Slice the plan if it does not fit in memory, and refuse it if that does not help."""
        if self.fits(limits):
            return

        def has_room(plan: Plan) -> bool:
            return limits.fits(_bytes(plan))

        refusal = limits.refusal(self.operations, _bytes(self.plan), way_out)
        plan = slice_to_fit(problem, self.plan, Plan.copy, has_room, limits.max_cost, None)
        self.plan = self._latest = plan or self.plan
        if not self.fits(limits):
            raise refusal

    def result(self, inputs: list[Block], count: int = 0, exact: bool = False) -> Ranged:
        """`count` is the length of the batch axis in these inputs."""
        return contracted(self.for_batch(count), inputs, self.costs, exact)[0]


def _bytes(plan: Plan) -> float:
    return min(WORKING_COPIES * ENTRY_BYTES * peak_entries(plan, False), _MOST)
