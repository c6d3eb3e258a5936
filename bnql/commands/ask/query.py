"""query, explain and trace."""

from typing import NamedTuple, Self

from bnql.answers.answer import Answer
from bnql.commands import requests
from bnql.commands.ask.building import QuestionBuilder
from bnql.commands.registry import Context, Topic, statement
from bnql.commands.requests import Children, Clause, span_over
from bnql.errors import Span
from bnql.questions.question import Question


@statement(
    "query",
    Topic(
        "query",
        "ask a question; the word itself is optional",
        ("query P(Rain | Wet=yes)", "P(Rain=yes | Wet=yes) / P(Rain=no | Wet=yes)"),
        "Numbers combine with + - * / and log, log2 and log10.",
        words=("log", "log2", "log10"),
    ),
    Topic("explain", "show a query's plan and cost, without running it", ("explain P(Wet=yes)",)),
    Topic(
        "trace",
        "show every step of a query's arithmetic",
        ("trace P(Rain | Wet=yes) order Rain, Wet",),
    ),
)
class Query(NamedTuple):
    mode: str  # "query", "explain" or "trace"
    expression: requests.Expression
    clauses: tuple[Clause, ...]
    span: Span  # without the leading keyword

    @classmethod
    def build(cls, children: Children) -> Self:
        mode, expression, clauses = children
        return cls(mode.value if mode else "query", expression, clauses, span_over(children[1:]))

    def run(self, context: Context) -> Answer:
        builder = QuestionBuilder(context.workspace, self.clauses)
        asked, solver = builder.question(self.expression), context.workspace.solver
        answer = asked.answer(solver) if self.mode == "query" else self._working(asked, builder)
        answer.echo(context.echo(self.span), tuple(builder.observed))
        return answer

    def _working(self, asked: Question[Answer], builder: QuestionBuilder) -> Answer:
        from bnql.questions.explanation import explain, trace

        workspace = builder.workspace
        if own := asked.shown(workspace.solver, self.mode == "trace"):
            return own
        if self.mode == "trace":
            return trace(asked, workspace.solver)
        unordered = None
        if builder.options.order is not None:
            others = [one for one in self.clauses if one.word not in ("order", "eliminate")]
            unordered = QuestionBuilder(workspace, others).question(self.expression)
        return explain(asked, workspace.solver, unordered)
