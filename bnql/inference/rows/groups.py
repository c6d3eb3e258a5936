"""Groups rows by their blanks, as far as that costs less than one plan for them all."""

from collections.abc import Callable, Iterator

import numpy as np

from bnql.engine.arrays import Array
from bnql.inference.limits import Limits
from bnql.inference.rows.plan import Columns, RowPlan
from bnql.model.cases import BLANK, Cases

# From the columns, the number of rows, and whether to search for a good order.
Planner = Callable[[Columns, int, bool], RowPlan]


def row_groups(cases: Cases, plan_for: Planner, limits: Limits) -> Iterator[tuple[Array, RowPlan]]:
    """Row numbers, and the plan for those rows."""
    pending = [(np.arange(cases.count), cases)]
    while pending:
        rows, part = pending.pop()
        columns = Columns(*part.filled())
        plan = plan_for(columns, part.count, False)
        overhead = limits.costs.row_plan * int(plan.plan.inputs)
        varying = columns.partial & plan.columns
        if varying and (
            plan.row_time > limits.costs.hopeless_row * overhead or not plan.fits(limits)
        ):
            splitting = columns.partial
        else:
            splitting = _worth_splitting(plan, part, varying, overhead)
        if splitting:
            part = part.only(plan.needed)
            pending += [
                (rows[group], part.take(group)) for group in part.by_blanks(splitting & plan.needed)
            ]
        elif plan.row_time * part.count > 20 * overhead:
            yield rows, plan_for(columns, part.count, True)
        else:
            yield rows, plan


def _worth_splitting(
    plan: RowPlan, cases: Cases, varying: frozenset[int], overhead: float
) -> frozenset[int]:
    """Return the column, if any, that would save most by being sliced in where it is filled."""
    if plan.row_time * cases.count < 3 * overhead:
        return frozenset()
    savings = {
        variable: share * np.count_nonzero(cases.columns[variable] > BLANK)
        for variable, share in plan.savings(varying).items()
    }
    best = max(savings, key=savings.__getitem__, default=None)
    return frozenset() if best is None or savings[best] < 3 * overhead else frozenset([best])
