"""Arithmetic on estimates, and claims about them."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from bnql.answers.bounds import Interval
from bnql.answers.number import Number
from bnql.errors import Error
from bnql.inference.prepared import Job
from bnql.inference.solver import Solver
from bnql.model.formula import evaluate
from bnql.questions.arithmetic import Calculation
from bnql.questions.modifiers.approximate.intervals import INTERVALS
from bnql.questions.modifiers.approximate.question import Approximate
from bnql.questions.question import Question


class BoundedCalculation(Calculation):
    why_no_plan = "each approximate question has a plan of its own", "ask for one at a time"

    def conclude(self, solver: Solver, jobs: list[Job]) -> Number:
        value = super().conclude(solver, jobs).fraction
        answer = Number("", value).within(self.interval(solver) or Interval(value, value))
        remarks = [remark for part in self.answers.values() for remark in part.remarks]
        answer.remarks = [one for one in dict.fromkeys(remarks) if self._is_true_of_all(one)]
        return answer

    def answered(self, solver: Solver) -> Fraction:
        raise Error("a parameter cannot hold bounds", "leave out `approximate`")

    def _is_true_of_all(self, remark: str) -> bool:
        return remark != Approximate.IS_EXACT or all(
            one.interval.is_tight for one in self.answers.values()
        )

    def interval(self, solver: Solver) -> Interval | None:
        """Once the parts are answered. None if all of them were exact."""
        if all(one.interval.is_tight for one in self.answers.values()):
            return None
        return evaluate(self.formula, INTERVALS, partial(self._interval, solver))

    def _interval(self, solver: Solver, leaf: Any) -> Interval:
        if not isinstance(leaf, Question):
            return Interval(*[self.leaf(solver, leaf).value] * 2)
        return self.answers[leaf].interval


def gap(
    sides: Sequence[Calculation], values: Sequence[Fraction], solver: Solver
) -> Interval | None:
    """Return the bounds on the first side less the second, or None if both are exact."""
    found = [one.interval(solver) if isinstance(one, BoundedCalculation) else None for one in sides]
    if not any(found):
        return None
    left, right = (one or Interval(value, value) for one, value in zip(found, values))
    return INTERVALS.combined("-", left, right)
