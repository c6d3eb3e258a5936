"""Where each statement, question and clause is declared, once.

The parser, the evaluator, help, hints, highlighting and completion all read these entries.
`vocabulary` fills them.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from bnql.answers.answer import Answer
from bnql.commands.requests import Children, Name, PlainTable, Row, span_over
from bnql.errors import Source, Span, Tell
from bnql.inference.workspace import Workspace
from bnql.model.network import Model
from bnql.questions.question import Question


class Topic(NamedTuple):
    word: str
    summary: str
    examples: tuple[str, ...]
    details: str = ""
    words: tuple[str, ...] = ()  # other keywords that this topic explains
    # For a syntax error: a pattern over the statement, with § at the error, and what to say.
    hints: tuple[tuple[str, str], ...] = ()


class Context(Protocol):
    """What a statement may use as it runs."""

    workspace: Workspace
    tell: Tell
    source: Source
    has_quit: bool

    @property
    def model(self) -> Model: ...

    def path(self, name: Name) -> Path:
        """Relative to the script that is running."""

    def echo(self, span: Span) -> str:
        """The source's text there, on one line."""

    def rows(self, table: PlainTable) -> tuple[Row, ...]:
        """Take a plain table apart after all."""

    def read_part(self, path: Path) -> Model:
        """The model in a network file or a script, apart from this one."""

    def load_within(self, path: Path) -> Iterator[Answer]:
        """Open a network or run a script, as part of this run."""


class Statement(Protocol):
    """An immutable node, since the trees of short texts are kept and run again."""

    @property
    def span(self) -> Span: ...

    def run(self, context: Context) -> Answer | Iterator[Answer] | None: ...


class StatementKind(NamedTuple):
    rule: str
    build: Callable[[Children], Statement]
    declares: bool
    changes_model: bool


class QuestionKind(NamedTuple):
    topic: Topic
    read: Callable[[Any], Question[Answer]]  # takes an `asking.Asking`
    clauses: tuple[str, ...]
    no_clauses_because: str | None


class ClauseKind(NamedTuple):
    read: Callable[[Model, Any], Any]
    is_common: bool


STATEMENT_KINDS: dict[type, StatementKind] = {}
QUESTION_KINDS: dict[str, QuestionKind] = {}
CLAUSE_KINDS: dict[str, ClauseKind] = {}

# The topics, in the order in which `help` lists them.
STATEMENTS: dict[str, Topic] = {}
FUNCTIONS: dict[str, Topic] = {}
CLAUSES: dict[str, Topic] = {}

Node = TypeVar("Node", bound=Callable[..., Statement])
Reader = TypeVar("Reader", bound=Callable[..., Question[Answer]])


def statement(
    rule: str,
    *topics: Topic,
    declares: bool = False,
    changes_model: bool = False,
    place: Callable[[Children], Span] = span_over,
) -> Callable[[Node], Node]:
    """Declare a class as the node for a rule of the grammar.

    Its fields are the rule's children after the keyword, then the `place` that errors point at,
    unless it has a `build` method of its own. One that `declares` may stand in a saved model.
    """

    def register(node: Node) -> Node:
        def build(children: Children) -> Statement:
            return node(*children[1:], place(children))

        assert isinstance(node, type)
        builder = getattr(node, "build", build)
        STATEMENT_KINDS[node] = StatementKind(rule, builder, declares, declares or changes_model)
        STATEMENTS.update({topic.word: topic for topic in topics})
        return node

    return register


def question(
    topic: Topic, clauses: tuple[str, ...] = (), no_clauses_because: str | None = None
) -> Callable[[Reader], Reader]:
    """Declare the function that reads a call. `clauses` are those beyond the common ones."""

    def register(read: Reader) -> Reader:
        QUESTION_KINDS[topic.word] = QuestionKind(topic, read, clauses, no_clauses_because)
        FUNCTIONS[topic.word] = topic
        return read

    return register


def clause(
    topic: Topic | str,
    read: Callable[[Model, Any], Any] = lambda model, argument: True,
    is_common: bool = False,
) -> None:
    """Declare a clause: by its word alone if a question's topic explains it.

    One that is not common goes only with the questions that list it. One that is named like a
    field of `Options` sets that field.
    """
    word = topic if isinstance(topic, str) else topic.word
    CLAUSE_KINDS[word] = ClauseKind(read, is_common)
    if isinstance(topic, Topic):
        CLAUSES[word] = topic
