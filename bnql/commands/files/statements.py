"""load, save and draw."""

from collections.abc import Iterator
from typing import NamedTuple

from bnql.answers.answer import Answer
from bnql.commands.ask.building import QuestionBuilder
from bnql.commands.registry import Context, Topic, statement
from bnql.commands.requests import Clause, Expression, Name, span_of_last
from bnql.errors import Error, Span
from bnql.spelling import quote

_DOCUMENTS = (".md", ".tex", ".html", ".pdf", ".docx", ".txt")


@statement(
    "load",
    Topic("load", "open a network file, or run a script", ('load "alarm.bif"',)),
    place=span_of_last,
)
class Load(NamedTuple):
    path: Name
    span: Span

    def run(self, context: Context) -> Iterator[Answer]:
        return context.load_within(context.path(self.path))


@statement(
    "save",
    Topic("save", "write the model; the extension picks the format", ('save "model.bnql"',)),
    place=span_of_last,
)
class Save(NamedTuple):
    path: Name
    span: Span

    def run(self, context: Context) -> None:
        from bnql.commands.files.saving import save

        if self.path.text.lower().endswith(_DOCUMENTS):
            raise Error(
                f"cannot save as {quote(self.path.text)}: `save` writes the model, not answers",
                "for a report see `help export`, and for a picture `help draw`",
            )
        save(context.workspace, context.path(self.path), context.tell)
        context.workspace.is_unsaved = False
        context.tell("info", f"wrote {quote(self.path.text)}")


@statement(
    "draw",
    Topic(
        "draw",
        "draw the graph with posterior bars",
        ('draw "net.svg"', 'draw "g.svg" moral', 'draw "g.svg" induced P(Wet) eliminate Rain'),
        "Also png, pdf, dot. `moral` draws the moral graph, and `induced` a question's induced "
        "graph, with fill-in edges dashed.",
        words=("moral", "induced"),
        hints=(
            (
                r'^draw\s*"[^"]*"\s*(induced\s*)?§',
                'write draw "g.svg" moral, or draw "g.svg" induced P(G=1)',
            ),
        ),
    ),
    place=lambda children: span_of_last(children[:2]),
)
class Draw(NamedTuple):
    path: Name
    moral: str | None
    span: Span

    def run(self, context: Context) -> None:
        from bnql.commands.files.drawing import draw, draw_moral

        if self.moral:
            draw_moral(context.workspace, context.path(self.path))
        else:
            draw(context.workspace, context.path(self.path), context.tell)
        context.tell("info", f"wrote {quote(self.path.text)}")


@statement("draw_induced", place=lambda children: span_of_last(children[:2]))
class DrawInduced(NamedTuple):
    path: Name
    expression: Expression
    clauses: tuple[Clause, ...]
    span: Span

    def run(self, context: Context) -> None:
        from bnql.commands.files.drawing import draw_induced

        question = QuestionBuilder(context.workspace, self.clauses).question(self.expression)
        draw_induced(context.workspace, context.path(self.path), question)
        context.tell("info", f"wrote {quote(self.path.text)}")
