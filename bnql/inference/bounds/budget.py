"""What one approximate question may spend. It is counted by the planner's costs, not by a clock."""

import math
from dataclasses import replace

from bnql.engine.costs import Costs
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import ENTRY_BYTES, Plan
from bnql.engine.planning.slicing import peak_entries
from bnql.inference.limits import Limits

_STEP_OPERATIONS = 2
_ROOM = 3  # for exponents and copies


class Budget:
    """All amounts are shares of the whole, which is 1."""

    def __init__(self, limits: Limits) -> None:
        self.limits, costs = limits, limits.costs
        self._operations = limits.chosen_cost or math.inf
        self._time = max(costs.approximate, 2.0 * (limits.chosen_cost or 0))
        if limits.time_limit is not None:
            self._time = 1e9 * limits.time_limit
        self.spent = 0.0
        self.is_wide = False  # whether the tables at hand need an exponent for each entry

    def of_time(self, nanoseconds: float) -> float:
        return nanoseconds / self._time

    def of_work(self, nanoseconds: float, operations: float) -> float:
        return max(self.of_time(nanoseconds), operations / self._operations)

    def of_plan(self, plan: Plan, keep_all: bool = True) -> float:
        """Infinite if it cannot be run."""
        operations = plan.operations + _STEP_OPERATIONS * len(plan.steps)
        costs = self.limits.costs
        time = plan.duration(costs)
        if self.is_wide:
            time += len(plan.steps) * costs.wide_start + plan.operations * costs.wide_operation
        share = self.of_work(time, operations)
        if not (share < 1e15 and plan.runnable):
            return math.inf
        fits = self.limits.fits(_ROOM * ENTRY_BYTES * peak_entries(plan, keep_all))
        return share if fits else math.inf

    def entries(self, share: float, tables: int) -> float:
        """About how large each bucket may be, for one pass over so many to take this share."""
        each = 2 + self.is_wide * self.limits.costs.wide_operation
        return max(share * min(self._operations, self._time / each) / max(tables, 1), 1.0)

    def planning(self, share: float) -> Costs:
        costs = self.limits.costs
        return replace(costs, budget=min(costs.budget, share * self._time))

    def spend(self, share: float) -> None:
        check_deadline()
        self.spent += share
