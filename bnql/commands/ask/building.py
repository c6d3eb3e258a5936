"""Turns an expression and its clauses into a question."""

from collections.abc import Collection, Sequence
from typing import Any

from bnql.answers.answer import Answer
from bnql.commands import names, requests
from bnql.commands.ask import named
from bnql.commands.registry import CLAUSE_KINDS, QUESTION_KINDS
from bnql.errors import Error, Span
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Options
from bnql.inference.workspace import Workspace
from bnql.model.events import Event
from bnql.model.formula import Formula
from bnql.model.variable import Variable
from bnql.questions import arithmetic
from bnql.questions.question import Question
from bnql.spelling import listing

_DEFAULT_OPTIONS = Options()


class QuestionBuilder:
    """Builds the questions of one statement, which share its clauses."""

    def __init__(self, workspace: Workspace, clauses: Sequence[requests.Clause]) -> None:
        self.workspace = workspace
        self.model = workspace.model
        self.observed: dict[str, None] = {}  # the observations that applied
        self._estimates: list[Any] = []  # the approximate questions, which share one budget
        self._use: Span | None = None  # where the named question that it builds is used
        self._setting: Collection[str] | None = None  # the names that a `let` is about to set
        self.clauses = _by_word(clauses) if clauses else {}
        self.options = _DEFAULT_OPTIONS
        if clauses:
            given = [word for word in Options._fields if word in self.clauses]
            self.options = Options(**{word: self.clause(word) for word in given})
            if "eliminate" in self.clauses:
                if "order" in self.clauses:
                    message = "`order` and `eliminate` both choose the order"
                    raise Error(message, "keep one", self.clauses["eliminate"].span)
                self.options = self.options._replace(order=self.clause("eliminate"))

    def clause(self, word: str) -> Any:
        """What a clause says, or None if it is not given."""
        given = self.clauses.get(word)
        return CLAUSE_KINDS[word].read(self.model, given.argument) if given else None

    def question(self, expression: requests.Expression) -> Question[Answer]:
        if isinstance(expression, requests.Call):
            return self._call(expression)
        expression = named.expanded(self.model, expression)
        calculation = self.calculation(expression)
        if isinstance(expression, requests.Named):  # by itself, it is as exact as it was written
            calculation.options = self._builder_of(expression).options
        if not calculation.parts:
            self._require_clauses_among(())
        return calculation

    def calculation(self, expression: requests.Expression) -> arithmetic.Calculation:
        expression = named.expanded(self.model, expression)
        if "approximate" not in self.clauses:
            return arithmetic.Calculation(self._term(expression), self.options)
        from bnql.questions.modifiers.approximate.calculation import (
            BoundedCalculation,
            divide_budget,
        )

        calculation = BoundedCalculation(self._term(expression), self.options)
        self._estimates += calculation.parts
        divide_budget(self._estimates)
        return calculation

    def formula(self, expression: requests.Expression, setting: Collection[str]) -> Formula:
        """For `let`: questions that are written out are answered, and names stay names."""
        self._setting = setting
        return self.calculation(expression).formula(self.workspace.solver)

    def _term(self, expression: requests.Expression) -> arithmetic.Term:
        if isinstance(expression, requests.Number):
            return expression.value
        if isinstance(expression, requests.Name):
            if expression.text in (self._setting or ()):
                return expression.text
            return names.parameter(self.model, expression)
        if isinstance(expression, requests.Named):
            if self._setting is not None:
                return expression.text
            try:
                return self._builder_of(expression)._term(expression.expression)
            except Error as error:
                raise named.failure_of(expression.text, expression.span, error) from None
        if isinstance(expression, requests.Logarithm):
            function, argument, span = expression
            return arithmetic.Logarithm(function, self._term(argument), self._use or span)
        if isinstance(expression, requests.Operations):
            first = self._term(expression.first)
            rest = [
                arithmetic.Operand(sign, self._term(one), self._use or one.span)
                for sign, one in expression.rest
            ]
            return arithmetic.Operations(first, rest)
        asked = self._call(expression)
        if not asked.gives_number:
            raise Error(
                "a single number is needed here, and this question gives something else",
                "give each variable a state, as in P(A=1 | G=1) or eu(D=yes)",
                expression.span,
            )
        return asked

    def _builder_of(self, question: requests.Named) -> "QuestionBuilder":
        """A named question has its own clauses, and any others of the statement."""
        clauses = self.clauses | _by_word(question.clauses)
        builder = QuestionBuilder(self.workspace, list(clauses.values()))
        builder.observed, builder._use = self.observed, self._use or question.span
        return builder

    def _call(self, call: requests.Call) -> Question[Answer]:
        kind = QUESTION_KINDS[call.function]
        if self.clauses:
            self._require_clauses_among(kind.clauses)
            if kind.no_clauses_because:
                word, _, span = next(iter(self.clauses.values()))
                message = f"{kind.no_clauses_because}, so `{word}` has no meaning here"
                raise Error(message, "leave it out", span)
        # A question that lists `optimal` makes the decisions itself.
        if "optimal" in self.clauses and "optimal" not in kind.clauses:
            return self._optimal(call)
        try:
            asked = kind.read(Asking(self, call))
            if "approximate" in self.clauses or "top" in self.clauses:
                from bnql.questions.wrapping import wrapped

                return wrapped(asked, "approximate" in self.clauses, self.clause("top"))
            return asked
        except Error as error:
            raise error.at(call.span) from None

    def _optimal(self, call: requests.Call) -> Question[Answer]:
        from bnql.questions.modifiers.optimal import Optimal

        if bounded := self.clauses.get("approximate"):
            message = "the best policy is found exactly, so `approximate` cannot go with `optimal`"
            raise Error(message, "leave it out, or set the decisions instead", bounded.span)
        others = [one for one in self.clauses.values() if one.word != "optimal"]

        def build(workspace: Workspace) -> Question[Answer]:
            builder = QuestionBuilder(workspace, others)
            if workspace is self.workspace:
                builder.observed = self.observed
            return builder._call(call)

        return Optimal(self.workspace, build)

    def _require_clauses_among(self, allowed: Sequence[str]) -> None:
        for word, _, span in self.clauses.values():
            if not CLAUSE_KINDS[word].is_common and word not in allowed:
                takers = [
                    f"{name}(...)" for name, one in QUESTION_KINDS.items() if word in one.clauses
                ]
                raise Error(f"`{word}` only goes with {listing(takers)}", "leave it out", span)


def asks(expression: requests.Expression) -> bool:
    if isinstance(expression, requests.Operations):
        return asks(expression.first) or any(asks(part) for _, part in expression.rest)
    if isinstance(expression, requests.Logarithm):
        return asks(expression.argument)
    return isinstance(expression, requests.Call | requests.Named)


def compared(
    workspace: Workspace, clauses: Sequence[requests.Clause], sides: Sequence[requests.Expression]
) -> tuple[QuestionBuilder, list[arithmetic.Calculation]]:
    """Two sides that both ask share their clauses, but `before` stays with the side it follows."""
    sides = named.expanded(workspace.model, tuple(sides))
    if len(sides) < 2 or not all(map(asks, sides)):
        builder = QuestionBuilder(workspace, clauses)
        return builder, [builder.calculation(side) for side in sides]
    shared = [one for one in clauses if one.word not in ("before", "optimal")]
    shared += [one for one in clauses if one.word == "optimal"][:1]
    builder, calculations = QuestionBuilder(workspace, shared), []
    for is_left, side in zip((True, False), sides):
        befores = (one for one in clauses if one.word == "before")
        own = [one for one in befores if (one.span < sides[1].span) == is_left]
        builder.clauses = _by_word([*shared, *own])
        calculations.append(builder.calculation(side))
    return builder, calculations


def _by_word(clauses: Sequence[requests.Clause]) -> dict[str, requests.Clause]:
    by_word = {one.word: one for one in clauses}
    for one in clauses:
        if by_word[one.word] is not one:
            raise Error(f"`{one.word}` is given twice", "remove one", one.span)
    return by_word


class Asking:
    """One call, with the means to read it. `left` and `right` are the items beside the bar."""

    def __init__(self, builder: QuestionBuilder, call: requests.Call) -> None:
        self.builder, self.model, self.options = builder, builder.model, builder.options
        self.function, self.left, self.right, self.span = call

    def clause(self, word: str) -> Any:
        return self.builder.clause(word)

    def evidence(self, items: Sequence[requests.Item], given: Sequence[Variable] = ()) -> Evidence:
        """These findings, with the observations that they and the `given` leave in force."""
        findings = names.findings(self.model, items)
        standing = self.builder.workspace.standing(findings, given)
        if standing:
            self.builder.observed.update(dict.fromkeys(map(str, standing)))
        return Evidence(self.model, [*standing, *findings])

    def events(self, items: Sequence[requests.Item]) -> list[Event]:
        return [names.event(self.model, item) for item in items]

    def split(
        self, items: Sequence[requests.Item]
    ) -> tuple[list[Variable], Sequence[requests.Item]]:
        """The bare variables, and everything else."""
        bare: list[requests.Name] = []
        others: list[requests.Item] = []
        for item in items:
            if isinstance(item, requests.Name) and not names.bare_state(self.model, item):
                names.variable_or_near_state(self.model, item)
                bare.append(item)
            else:
                others.append(item)
        return names.variables(self.model, bare), others

    def variables(self, items: Sequence[requests.Item]) -> list[Variable]:
        """At least one, and nothing else."""
        variables, others = self.split(items)
        if others or not variables:
            message = f"{self.function} needs variables, without states, left of the bar"
            raise self.misuse(message, others[0].span if others else None)
        return variables

    def misuse(self, message: str, span: Span | None = None) -> Error:
        example = QUESTION_KINDS[self.function].topic.examples[0]
        return Error(message, f"for example: {example}", span or self.span)
