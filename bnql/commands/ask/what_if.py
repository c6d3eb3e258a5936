"""let, sweep and solve."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, Self

from bnql.answers.answer import Answer
from bnql.commands import names, requests
from bnql.commands.ask import named
from bnql.commands.ask.building import QuestionBuilder, asks, compared
from bnql.commands.registry import Context, Topic, statement
from bnql.commands.requests import Children, Clause, Expression, Name, span_over
from bnql.errors import Error, Span
from bnql.inference.workspace import Workspace
from bnql.model import parameters
from bnql.model.formula import Formula, NamedQuestion, Stored, derived, names_in, stores_answer
from bnql.questions.arithmetic import Calculation, computed
from bnql.spelling import plural

if TYPE_CHECKING:
    from bnql.questions.modifiers.varying.what_if import Variation

_STEPS = 21
_ONE_QUESTION = "name one question at a time, as in let risk := P(A=1)"


@statement(
    "let",
    Topic(
        "let",
        "name a number or a question, for tables and expressions to use",
        (
            "let wet = 20%",
            "let dry = 1 - wet",
            "cpt Rain = [dry, wet]",
            "let low, high = 0.1, 0.7",
            "let risk := P(Rain=yes | Wet=yes)",
        ),
        "A parameter may stand, with + - * /, wherever a number does. Set it again, and all that "
        "uses it follows. Several can be set in one step. A question after = is answered once. "
        "One after := is asked at each use of the name, and no table can use that name.",
        hints=(
            (r"^let\b[^=]*§", "write let NAME = 0.5, with letters, digits and _ in the name"),
            (r"^let\b[^=]*:=.*§,", _ONE_QUESTION),
        ),
    ),
    declares=True,
)
class Let(NamedTuple):
    names: tuple[Name, ...]
    expressions: tuple[Expression, ...]
    clauses: tuple[Clause, ...]
    asked: Span | None  # of all that follows :=
    span: Span

    @classmethod
    def build(cls, children: Children) -> Self:
        _, declared, *expressions, clauses = children
        asked, span = None, span_over(children)
        if expressions[0] == ":=":
            del expressions[0]
            asked = expressions[0].span[0], span[1]
        if len(declared) != len(expressions):
            hint = "give one value for each name, and write decimals with a point: 0.5"
            counts = plural(len(declared), "name"), plural(len(expressions), "value")
            raise Error(f"this has {' but '.join(counts)}", _ONE_QUESTION if asked else hint, span)
        last = {name.text: name for name in declared}
        for name in declared:
            if last[name.text] is not name:
                raise Error(f"{name.text} is listed twice", "list each name once", name.span)
        return cls(declared, tuple(expressions), clauses, asked, span)

    @property
    def asks(self) -> bool:
        """Whether it stores an answer."""
        return not self.asked and any(map(asks, self.expressions))

    def run(self, context: Context) -> None:
        model, declared = context.model, dict.fromkeys(name.text for name in self.names)
        if self.asked:
            formulas = [self._question(context, self.asked)]
        else:
            builder = QuestionBuilder(context.workspace, self.clauses)
            formulas = [_simplified(builder.formula(one, declared)) for one in self.expressions]
        for name in parameters.let(model, dict(zip(declared, formulas)), context.tell):
            named.expanded(model, Name(name, False, self.span))  # refuses what has grown too deep

    def _question(self, context: Context, span: Span) -> Formula:
        [expression], model = self.expressions, context.model
        if bounded := next((one for one in self.clauses if one.word == "approximate"), None):
            hint = "write it where the name is used"
            raise Error("a named question cannot hold `approximate`", hint, bounded.span)
        used = list(named.parameters_of(expression))
        others = [names.parameter(model, one) for one in used if one.text != self.names[0].text]
        # A cycle is reported when it is set. Before the first `var`, there is nothing to check.
        if len(others) == len(used) and model.variables:
            QuestionBuilder(context.workspace, self.clauses).calculation(expression)
        return named.asked(context.echo(span))


def _simplified(formula: Formula) -> Formula:
    if names_in(formula):
        return formula
    return (Stored if stores_answer(formula) else Fraction)(derived(formula, {}))


class Trial(NamedTuple):
    """Expressions, and the range in which to vary a parameter."""

    sides: tuple[Expression, ...]
    clauses: tuple[Clause, ...]
    name: Name
    low: Expression | None
    high: Expression | None

    def read(self, context: Context) -> "Variation":
        from bnql.questions.modifiers.varying.what_if import Variation

        name = names.parameter(context.model, self.name)
        if isinstance(context.model.parameters[name], NamedQuestion):
            hint = "vary a parameter that it depends on"
            raise Error(
                f"{name} is asked at each use, so it cannot be varied", hint, self.name.span
            )
        low, high = _number(context, self.low, 0), _number(context, self.high, 1)
        return Variation(name, low, high, [one.text for one in named.parameters_of(self.sides)])

    def builder(self) -> Callable[[Workspace], list[Calculation]]:
        return lambda workspace: self._built(workspace)[1]

    def observed(self, workspace: Workspace) -> tuple[str, ...]:
        return tuple(self._built(workspace)[0].observed) if workspace.observations else ()

    def _built(self, workspace: Workspace) -> tuple[QuestionBuilder, list[Calculation]]:
        if bounded := next((one for one in self.clauses if one.word == "approximate"), None):
            message = "varying a parameter takes exact values, and `approximate` gives bounds"
            raise Error(message, "leave it out", bounded.span)
        return compared(workspace, self.clauses, self.sides)


def _number(context: Context, expression: Expression | None, default: int) -> Fraction:
    if expression is None:
        return Fraction(default)
    workspace = context.workspace
    [number] = computed([QuestionBuilder(workspace, ()).calculation(expression)], workspace.solver)
    return number.value


def _joined(*groups: Sequence[Clause]) -> tuple[Clause, ...]:
    return tuple(clause for group in groups for clause in group)


@statement(
    "sweep",
    Topic(
        "sweep",
        "plot a number as a parameter varies",
        ("sweep P(Rain=yes | Wet=yes) for wet from 0 to 0.5 steps 11",),
        f"The points are evenly spaced, ends included: {_STEPS}, from 0 to 1, unless told. "
        "The model stays as it is, and so does an answer that `let` has stored with =.",
        words=("for", "steps"),
        hints=((r"^sweep\b[^(]*(\(.*\))?[^(]*§", "write sweep P(A=1) for p from 0 to 1 steps 11"),),
    ),
)
class Sweep(NamedTuple):
    trial: Trial
    steps: Expression | None
    span: Span

    @classmethod
    def build(cls, children: Children) -> Self:
        _, expression, early, name, low, high, steps, late = children
        trial = Trial((expression,), _joined(early, late), name, low, high)
        return cls(trial, steps, span_over(children))

    def run(self, context: Context) -> Answer:
        from bnql.questions.modifiers.varying.what_if import sweep

        trial, workspace = self.trial, context.workspace
        steps = _number(context, self.steps, _STEPS)
        answer = sweep(workspace, trial.builder(), trial.read(context), steps)
        answer.echo(context.echo(self.span), trial.observed(workspace))
        return answer


@statement(
    "solve",
    Topic(
        "solve",
        "find the value of a parameter at which two sides are equal",
        ("solve P(Rain=yes | Wet=yes) == 0.5 for wet", "solve wet * wet == 2 for wet from 0 to 9"),
        "It looks from 0 to 1 unless told. It is an error if it finds no solution there, several, "
        "or a range of them. The model stays as it is.",
        hints=((r"^solve\b[^(]*(\(.*\))?[^(]*§", "write solve P(A=1) == 0.5 for p from 0 to 1"),),
    ),
)
class Solve(NamedTuple):
    trial: Trial
    span: Span

    @classmethod
    def build(cls, children: Children) -> Self:
        _, left, early, sign, right, middle, name, low, high, late = children
        if sign != "==":
            span = requests.span_of(sign, sign)
            raise Error("solve finds where two sides are equal", "compare them with ==", span)
        trial = Trial((left, right), _joined(early, middle, late), name, low, high)
        return cls(trial, span_over(children))

    def run(self, context: Context) -> Answer:
        from bnql.questions.modifiers.varying.what_if import solve

        trial, workspace = self.trial, context.workspace
        clauses = tuple([one for one in trial.clauses if one.word != "exact"])
        in_floats = trial._replace(clauses=clauses).builder()
        exactly = trial._replace(clauses=(*clauses, Clause("exact", None, self.span))).builder()
        answer = solve(workspace, in_floats, exactly, trial.read(context), clauses != trial.clauses)
        answer.echo(context.echo(self.span), trial.observed(workspace))
        return answer
