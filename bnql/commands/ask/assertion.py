"""assert."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, Self

from bnql.commands import requests
from bnql.commands.ask.building import QuestionBuilder, compared, readied
from bnql.commands.cells import number_in
from bnql.commands.context import Context
from bnql.commands.registry import Topic, statement
from bnql.commands.requests import Children, Clause, span_over
from bnql.errors import AssertionFailed, Error, Span
from bnql.inference.view import View
from bnql.model.formula import Formula
from bnql.questions.arithmetic import computed
from bnql.questions.independence import Independence
from bnql.spelling import abridged, rounded, spell_variable

RELATIVE_TOLERANCE = Fraction(1, 10**9)
_ROUNDING = Fraction(1, 10**13)


@statement(
    "assertion",
    Topic(
        "assert",
        "test the model",
        ("assert P(Rain=yes) == 0.2 within 1e-4", "assert not independent(Rain, Wet)"),
        "Also <= and >=. The sides may differ by a billionth of their size, or by the amount "
        "after within. < and > fail on sides that are equal but for rounding.",
        words=("within",),
        hints=((r"^assert\b[^(]*(\(.*\))?[^(]*§=", "compare with ==, as in assert P(A=1) == 0.3"),),
    ),
)
class Assert(NamedTuple):
    negated: bool
    left: Formula
    comparison: str | None
    right: Formula | None
    within: requests.Cells | None
    clauses: tuple[Clause, ...]
    span: Span

    @classmethod
    def build(cls, children: Children) -> Self:
        _, negated, left, early, comparison, right, middle, within, late = children
        clauses = (*early, *(middle or ()), *(late or ()))
        symbol = comparison and comparison.value
        return cls(bool(negated), left, symbol, right, within, clauses, span_over(children))

    def run(self, context: Context) -> None:
        sides = [self.left] if self.right is None else [self.left, self.right]
        _check(*readied(context, sides, self.clauses), self)
        context.tell("info", "the assertion holds")


def _check(view: View, expressions: Sequence[Formula], claim: Assert) -> None:
    if claim.right is None:
        builder = QuestionBuilder(view, claim.clauses)
        asked = builder.question(expressions[0])
        if not isinstance(asked, Independence) or claim.within:
            raise Error("this assertion compares nothing", "for example: assert P(A=1) == 0.3")
        verdict = asked.answer(view.solver)
        if verdict.value == claim.negated:
            path = verdict.path and ", ".join(map(spell_variable, verdict.path))
            found = f"there is an open path through {path}" if path else "they are independent"
            raise _failure(builder, found)
        return
    builder, sides = compared(view, claim.clauses, expressions)
    (left, left_scale), (right, right_scale) = computed(sides, view.solver)
    # Sides that differ only by rounding are equal, yet P(X=x) > 0 must mean possible.
    rounding = _ROUNDING * (left_scale + right_scale)
    tolerance = RELATIVE_TOLERANCE * max(abs(left), abs(right)) + rounding
    if claim.comparison in ("<", ">"):
        tolerance = -rounding
    if claim.within:
        tolerance = number_in(view.model, claim.within)
        if tolerance < 0:
            raise Error("a tolerance cannot be negative", "remove the sign", claim.within.span)
    symbol = str(claim.comparison)
    if "approximate" in builder.clauses:
        from bnql.questions.modifiers.approximate.calculation import gap

        if bounds := gap(sides, (left, right), view.solver):
            _check_throughout(builder, symbol, claim.negated, bounds, tolerance)
            return
    if _holds(symbol, left - right, tolerance) == claim.negated:
        hint = None
        if left != right and (symbol == "==" or claim.within or rounded(left) == rounded(right)):
            hint = f"they differ by {rounded(abs(left - right))}"
            if claim.within:
                hint += f", and `within` allows {rounded(tolerance)}"
            elif abs(left - right) <= abs(tolerance):
                hint += ", which is so little that they count as equal"
        found = f"the left side is {rounded(left)} and the right side is {rounded(right)}"
        raise _failure(builder, found, hint)


def _failure(builder: QuestionBuilder, found: str, hint: str | None = None) -> AssertionFailed:
    """It names the observations that applied, since the assertion's own text does not."""
    if builder.observed:
        found += f", having observed {abridged(list(builder.observed))}"
        hint = "; ".join(filter(None, [hint, "`forget` drops the observations"]))
    return AssertionFailed(f"assertion failed: {found}", hint)


def _holds(symbol: str, gap: Fraction | float, tolerance: Fraction) -> bool:
    return {
        "==": -tolerance <= gap <= tolerance,
        "<": gap < tolerance,
        "<=": gap <= tolerance,
        ">": gap > -tolerance,
        ">=": gap >= -tolerance,
    }[symbol]


def _check_throughout(
    builder: QuestionBuilder,
    symbol: str,
    negated: bool,
    gap: tuple[Fraction | None, Fraction | None],
    tolerance: Fraction,
) -> None:
    """The ends decide, and for `==` also the point between them that is nearest to 0."""
    lower, upper = (side * math.inf if end is None else end for end, side in zip(gap, (-1, 1)))
    points = lower, upper, min(max(lower, 0), upper)
    if any(_holds(symbol, point, tolerance) == negated for point in points):
        low, high = ("any size" if end is None else rounded(end) for end in gap)
        raise _failure(
            builder,
            "it does not hold throughout the bounds",
            f"the left side less the right is between {low} and {high}",
        )
