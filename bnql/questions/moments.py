"""mean and sd, from a variable's posterior and the numbers that its states stand for."""

import math
from fractions import Fraction

import numpy as np

from bnql.answers.number import Number
from bnql.engine.deadline import check_deadline
from bnql.errors import Error
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Options
from bnql.inference.prepared import Job
from bnql.inference.solver import Solver
from bnql.model.formula import Undefined
from bnql.model.variable import Variable
from bnql.questions.probability import Distribution
from bnql.questions.question import Question, Wording
from bnql.spelling import rounded, spell_fraction

_ROOT_BITS = 128
# Terms that cancel to within this share of their size leave nothing but rounding error.
_ROUNDING = Fraction(1, 10**15)


class Mean(Question[Number]):
    """The sums are in Fractions, so that neither large values nor rare states cost any digits."""

    function = "mean"
    gives_number = True

    def __init__(self, variable: Variable, evidence: Evidence, options: Options) -> None:
        self.variable = variable
        self.ranges = variable.require_numbers(self.function).ranges
        self.evidence = evidence
        self.options = options
        self.posterior = Distribution([variable], evidence, options)

    def wording(self) -> Wording:
        return Wording(self.function, [self.variable], (), self.evidence)

    def jobs(self, solver: Solver) -> list[Job]:
        return self.posterior.jobs(solver)

    def conclude(self, solver: Solver, jobs: list[Job]) -> Number:
        posterior = self.posterior.conditional(solver, solver.result(jobs[0]))
        total = first = second = size = Fraction(0)
        for at in np.flatnonzero(posterior.values).tolist():
            weight, (low, high) = posterior[at].fraction(), self._ends(at)
            check_deadline()
            total += weight
            size += weight * abs(low + high)
            first += weight * (low + high)
            second += weight * (low * low + low * high + high * high)
        if not self.options.exact and abs(first) < size * _ROUNDING:
            first = Fraction(0)
        mean = first / total / 2
        value = self._value(mean, second / total / 3 - mean * mean)
        return Number(self.wording(), value, self.options.exact)

    def _ends(self, state: int) -> tuple[Fraction, Fraction]:
        low, high = self.ranges[state]
        if math.isinf(low) or math.isinf(high):
            raise Undefined(
                f"{self.variable} has no {self.function}, as {self.variable.spell(state)} is an "
                "open interval and its probability is not 0",
                "give that interval both its ends, or rule it out right of the bar",
            )
        return Fraction(repr(low)), Fraction(repr(high))

    def _value(self, mean: Fraction, variance: Fraction) -> Fraction:
        return mean


class Deviation(Mean):
    function = "sd"

    def _value(self, mean: Fraction, variance: Fraction) -> Fraction:
        top, bottom = variance.as_integer_ratio()
        root = Fraction(math.isqrt(top * bottom << 2 * _ROOT_BITS), bottom << _ROOT_BITS)
        if self.options.exact and root * root != variance:
            spelled = spell_fraction(variance) if bottom < 10**30 else rounded(variance)
            raise Error(
                f"this sd is the square root of {spelled}, which has no exact fraction",
                "leave out `exact`",
            )
        return root if self.options.exact or not 1e-300 < root < 1e300 else Fraction(float(root))
