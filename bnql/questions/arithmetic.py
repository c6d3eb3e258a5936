"""Arithmetic on the answers of other questions."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from bnql.answers.answer import Answer
from bnql.answers.number import Number
from bnql.errors import Error, Span
from bnql.inference.goal import Options
from bnql.inference.prepared import Job
from bnql.inference.solver import Solver
from bnql.model.formula import OPERATORS, Chain, Formula, Log, Stored, Undefined, logarithm
from bnql.questions.question import Compound, Question

_ZERO = Fraction(0)


class Operand(NamedTuple):
    symbol: str
    term: "Term"
    span: Span


class Operations(NamedTuple):
    """Applied from left to right."""

    first: "Term"
    rest: Sequence[Operand]


class Logarithm(NamedTuple):
    function: str
    term: "Term"
    span: Span


Term = Fraction | str | Question[Answer] | Operations | Logarithm  # text is a parameter's name


class Computed(NamedTuple):
    value: Fraction
    scale: Fraction  # its rounding error is a float's relative error times this


class Calculation(Compound[Number]):
    def __init__(self, term: Term, options: Options) -> None:
        self.term = term
        self.options = options
        self.parts = list(_questions(term))
        self.is_searched = False  # whether scales take in parameters' rounding, and cancellation
        self.answers: dict[Question[Answer], Number] = {}  # the parts' latest

    def wording(self) -> str:
        return ""  # arithmetic is only ever typed, and is echoed as it was

    def conclude(self, solver: Solver, jobs: list[Job]) -> Number:
        return Number("", self._value(self.term, solver).value, self.options.exact)

    def formula(self, solver: Solver) -> Formula:
        """With each question replaced by its answer."""
        solver.check_together(self.jobs(solver))
        return self._formula(self.term, solver)

    def _formula(self, term: Term, solver: Solver) -> Formula:
        if isinstance(term, Logarithm):
            return Log(term.function, self._formula(term.term, solver))
        if isinstance(term, Operations):
            rest = tuple((one.symbol, self._formula(one.term, solver)) for one in term.rest)
            return Chain(self._formula(term.first, solver), rest)
        return Stored(self._value(term, solver).value) if isinstance(term, Question) else term

    def _value(self, term: Term, solver: Solver) -> Computed:
        if isinstance(term, Fraction):
            return Computed(term, _ZERO)
        if isinstance(term, str):
            value = Fraction(solver.model.parameter(term))
            return Computed(value, abs(value) if self.is_searched else _ZERO)
        if isinstance(term, Question):
            answer = self.conclude_part(solver, term)
            assert isinstance(answer, Number)
            self.answers[term] = answer
            # A float's shortest decimal, so that 0.7 from the model is the 0.7 that is typed.
            is_float = answer.exact is None and 1e-300 < abs(answer) < 1e300
            value = Fraction(repr(answer.value)) if is_float else answer.fraction
            scale = max(abs(value), Fraction(term.magnitude if self.is_searched else 0))
            return Computed(value, scale if answer.exact is None else _ZERO)
        if isinstance(term, Logarithm):
            return self._logarithm(term, solver)
        value, scale = self._value(term.first, solver)
        for symbol, operand, span in term.rest:
            other, other_scale = self._value(operand, solver)
            if symbol == "/" and not other:
                raise Undefined("division by zero", "the marked part is 0", span)
            if symbol in "+-":
                scale += other_scale
            else:
                scale = scale * abs(other) + other_scale * abs(value)
                scale /= other**2 if symbol == "/" else 1
            value = OPERATORS[symbol](value, other)
        return Computed(value, scale)

    def _logarithm(self, term: Logarithm, solver: Solver) -> Computed:
        if self.options.exact:
            raise Error("a logarithm has no exact fraction", "leave out `exact`", term.span)
        value, scale = self._value(term.term, solver)
        try:
            result = logarithm(term.function, value)
        except Error as error:
            raise error.at(term.span) from None
        return Computed(result, abs(result) + scale / value)


def computed(calculations: Sequence[Calculation], solver: Solver) -> list[Computed]:
    """The limits bound all the questions of a statement together."""
    solver.check_together([job for one in calculations for job in one.jobs(solver)])
    return [one._value(one.term, solver) for one in calculations]


def _questions(term: Term) -> Iterator[Question[Answer]]:
    if isinstance(term, Question):
        yield term
    elif isinstance(term, Logarithm):
        yield from _questions(term.term)
    elif isinstance(term, Operations):
        for part in (term.first, *(operand.term for operand in term.rest)):
            yield from _questions(part)
