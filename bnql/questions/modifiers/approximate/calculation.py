"""Arithmetic on estimates, and claims about them."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

from bnql.answers.bounded import BoundedNumber, Interval
from bnql.answers.number import Number
from bnql.errors import Error
from bnql.inference.prepared import Job
from bnql.inference.solver import Solver
from bnql.model.formula import logarithm
from bnql.questions.arithmetic import Calculation, Logarithm, Operations, Term
from bnql.questions.modifiers.approximate.intervals import combined, through
from bnql.questions.modifiers.approximate.question import Approximate


class BoundedCalculation(Calculation):
    why_no_plan = "each approximate question has a plan of its own", "ask for one at a time"

    def conclude(self, solver: Solver, jobs: list[Job]) -> Number:
        value = super().conclude(solver, jobs).fraction
        answer = BoundedNumber.of("", value, self.interval(solver) or Interval(value, value))
        remarks = [remark for part in self._estimates() for remark in part.remarks]
        answer.remarks = [one for one in dict.fromkeys(remarks) if self._is_true_of_all(one)]
        return answer

    def formula(self, solver: Solver) -> Fraction:
        raise Error("a parameter cannot hold bounds", "leave out `approximate`")

    def _estimates(self) -> list[BoundedNumber]:
        return [one for one in self.answers.values() if isinstance(one, BoundedNumber)]

    def _is_true_of_all(self, remark: str) -> bool:
        return remark != Approximate.IS_EXACT or all(one.is_tight for one in self._estimates())

    def interval(self, solver: Solver) -> Interval | None:
        """Once the parts are answered. None if all of them were exact."""
        if all(one.is_tight for one in self._estimates()):
            return None
        return self._interval(self.term, solver)

    def _interval(self, term: Term, solver: Solver) -> Interval:
        if isinstance(term, Logarithm):
            return through(partial(logarithm, term.function), self._interval(term.term, solver))
        if isinstance(term, Operations):
            interval = self._interval(term.first, solver)
            for symbol, operand, _ in term.rest:
                interval = combined(symbol, interval, self._interval(operand, solver))
            return interval
        if isinstance(term, Fraction | str):
            return Interval(*[self._value(term, solver).value] * 2)
        answer = self.answers[term]
        assert isinstance(answer, BoundedNumber)
        return answer.interval


def divide_budget(parts: Sequence[Approximate]) -> None:
    for part in parts:
        part.share = 1 / len(parts)


def gap(
    sides: Sequence[Calculation], values: Sequence[Fraction], solver: Solver
) -> Interval | None:
    """The bounds on the first side less the second, or None if both are exact."""
    found = [one.interval(solver) if isinstance(one, BoundedCalculation) else None for one in sides]
    if not any(found):
        return None
    left, right = (one or Interval(value, value) for one, value in zip(found, values))
    return combined("-", left, right)
