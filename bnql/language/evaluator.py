"""Runs statements. They return values, and nothing here prints."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from copy import copy
from functools import partial
from pathlib import Path
from typing import TypeVar

from bnql.answers.answer import Answer
from bnql.commands import requests
from bnql.commands.ask.building import QuestionBuilder
from bnql.commands.ask.query import Query
from bnql.commands.ask.what_if import Let, Solve, Sweep
from bnql.commands.declare.var import Var
from bnql.commands.files.networks import read_network
from bnql.commands.learn.statements import Learn, VarFrom
from bnql.commands.registry import Statement
from bnql.engine.deadline import check_deadline, time_limit
from bnql.engine.isolation import isolated
from bnql.errors import Error, Source, Span, Tell, out_of_memory
from bnql.formats.files import as_path, extension, read_source
from bnql.formats.rollback import restoring_files
from bnql.inference.workspace import Result, Workspace
from bnql.language.loading import refuse_data
from bnql.language.parser import lark_parser, parse, parse_rows
from bnql.language.syntax_errors import UnknownStatement, unknown_statement
from bnql.language.vocabulary import STATEMENT_KINDS
from bnql.model.editing import Part
from bnql.model.network import Model
from bnql.model.time.timeline import declared
from bnql.questions.question import Question
from bnql.spelling import nearest, plural, quote

Ready = TypeVar("Ready", bound=Statement)

MAX_LOAD_DEPTH = 30
_LAYOUT = re.compile(r'("(?:[^"\\]|\\.)*")|(?:\s|#.*)+')


class Evaluator:
    source: Source  # of the statement that is running
    _model: Model | None = None  # where names are looked up, if not in the workspace's

    def __init__(self, workspace: Workspace, tell: Tell, loading: Sequence[Path] = ()) -> None:
        self.workspace = workspace
        self.tell = tell
        self.loading = loading  # the scripts now running, outermost first
        self.has_quit = False
        self.is_shared = False  # whether others may use the workspace between two answers
        self.has_files = True
        self.only_declares = False  # whether questions and output are passed over
        # Called before a statement that may ask, and told whether it surely does.
        self.before_asking: Callable[[bool], None] | None = None

    def run(self, source: Source) -> Iterator[Answer]:
        return self._run(self._parse(source), source)

    def _parse(self, source: Source) -> Sequence[Statement]:
        lark_parser()  # built once, and not on any statement's time
        try:
            return self._timed(partial(parse, source))
        except UnknownStatement as error:
            if error.word in self.workspace.model.by_name:
                error.offer_question()
            raise

    def run_script(self, path: Path, replacing: bool = False) -> Iterator[Answer]:
        """With `replacing`, a script that declares variables starts from an empty model."""
        if len(self.loading) >= MAX_LOAD_DEPTH:
            raise Error(f"scripts load one another more than {MAX_LOAD_DEPTH} deep")
        refuse_data(path)
        source = read_source(path)
        if path.resolve() in [one.resolve() for one in self.loading]:
            raise Error(f"{quote(str(path))} loads itself", "remove one of the load statements")
        statements = self._parse(source)
        if replacing and any(isinstance(one, Var | VarFrom | Learn) for one in statements):
            self.workspace.replace_model(Model())
        inner = Evaluator(self.workspace, self.tell, (*self.loading, path))
        inner.only_declares, inner.before_asking = self.only_declares, self.before_asking
        if self.only_declares:
            statements = list(filter(_shapes_the_model, statements))
        yield from inner._run(statements, source)

    def load(self, path: Path) -> Iterator[Answer]:
        workspace = self.workspace
        if extension(path) == ".bnql":
            script = restoring_files(self.run_script(path, replacing=True))
            yield from workspace.journal.as_one_step(script)
        else:
            refuse_data(path)
            model = self._timed(partial(read_network, path, self.tell, workspace.limits))
            workspace.step(lambda: workspace.replace_model(model))
        self.tell("info", f"loaded {plural(len(declared(workspace.model)), 'variable')}")

    def read_part(self, path: Path) -> Model:
        """The model in a file, apart from this one. A script's questions are not asked."""
        if extension(path) != ".bnql":
            refuse_data(path)
            return read_network(path, self.tell, self.workspace.limits)
        apart = Workspace(self.workspace.limits)
        apart.replace_model(Part(self.model))
        apart.journal.clear()
        reader = Evaluator(apart, self.tell, self.loading)
        reader.only_declares = True
        list(reader.run_script(path))
        return apart.model

    def _query(self, source: Source) -> Query:
        statements = self._parse(source)
        if len(statements) != 1 or not isinstance(statements[0], Query):
            raise Error(
                "query() takes one question, such as P(A | G=1)", "use run() for statements"
            )
        return statements[0]

    def ask(self, source: Source, mode: str | None = None) -> Answer:
        """Answer one query. It can neither touch a file nor change anything."""
        statements = self._parse(source)
        if mode or len(statements) != 1 or not isinstance(statements[0], Sweep | Solve):
            query = self._query(source)
            statements = [query._replace(mode=mode) if mode else query]
        [answer] = self._run(statements, source)
        return answer

    def let(self, source: Source) -> None:
        """Run one `let`, and nothing else."""
        statements = self._parse(source)
        if len(statements) != 1 or not isinstance(statements[0], Let):
            raise Error("let() takes one formula, such as 1 - p", "use run() for statements")
        list(self._run(statements, source))

    def question(self, source: Source) -> tuple[Question[Answer], Workspace]:
        """Read one query, without answering it. With it comes the workspace that it is about."""
        query = self._query(source)
        try:
            query, context = self._readied(query) if self.model.timed else (query, self)
            builder = QuestionBuilder(context.workspace, query.clauses)
            return builder.question(query.expression), context.workspace
        except Error as error:
            raise error.at(query.span).within(source) from None

    def _run(self, statements: Sequence[Statement], source: Source) -> Iterator[Answer]:
        for statement in statements:
            self.source = source
            self.workspace.journal.settle()
            if self.before_asking:
                is_question = not _shapes_the_model(statement)
                if is_question or isinstance(statement, Let):
                    self.before_asking(is_question)
            try:
                start = partial(self._start, statement)
                result = start() if isinstance(statement, Query) else self.workspace.step(start)
                if isinstance(result, Answer):
                    yield result
                elif result is not None:
                    with closing(one for one in result) as answers:
                        while (answer := self._timed(partial(next, answers, None))) is not None:
                            yield answer
            except Error as error:
                if error.source is None:
                    error.at(statement.span).within(source)
                raise error from None
            except MemoryError:
                raise out_of_memory().at(statement.span).within(source) from None
            if self.has_quit:
                return

    def _start(self, statement: Statement) -> Answer | Iterator[Answer] | None:
        if isinstance(statement, Query) and isinstance(statement.expression, requests.Name):
            self._require_parameter(statement.expression)
        run = partial(self._run_in_time, statement) if self.model.timed else None
        result = self._timed(run or partial(statement.run, self))
        if not self.loading and STATEMENT_KINDS[type(statement)].changes_model:
            self.workspace.is_unsaved = True
        return result

    def _readied(self, statement: Ready) -> tuple[Ready, "Evaluator"]:
        """For a model with time: the statement to run, and the context in which to run it."""
        from bnql.language.timing import readied

        statement, workspace, model = readied(statement, self.workspace)
        if workspace is self.workspace and model is self.model:
            return statement, self
        context = copy(self)
        context.workspace, context._model = workspace, model
        return statement, context

    def _run_in_time(self, statement: Statement) -> Answer | Iterator[Answer] | None:
        statement, context = self._readied(statement)
        return statement.run(context)

    def _require_parameter(self, word: requests.Name) -> None:
        """A word by itself that is no parameter was most likely meant as a statement."""
        model = self.model
        if word.text not in model.parameters and not nearest(word.text, model.parameters):
            error = unknown_statement(self.source.text, word.text, word.span[0])
            if word.text in model.by_name:
                error.offer_question()
            raise error

    @isolated
    def _timed(self, work: Callable[[], Result]) -> Result:
        """The limit never spans a yield, where the caller's own work goes on."""
        if (seconds := self.workspace.limits.time_limit) is None:
            return work()
        with time_limit(seconds):
            check_deadline()
            return work()

    # What statements use: see `registry.Context`.

    @property
    def model(self) -> Model:
        return self._model or self.workspace.model

    def path(self, name: requests.Name) -> Path:
        if not self.has_files:
            raise Error(
                "loads() touches no file, and this statement would", "use run() or load() for it"
            )
        folder = self.loading[-1].parent if self.loading else Path()
        return folder / as_path(name.text)

    def echo(self, span: Span) -> str:
        text = self.source.text[span[0] : span[1]]
        return _LAYOUT.sub(lambda match: match[1] or " ", text) if "\n" in text else text

    def rows(self, table: requests.PlainTable) -> tuple[requests.Row, ...]:
        return parse_rows(self.source, table)

    def load_within(self, path: Path) -> Iterator[Answer]:
        return _once_finished(self.load(path)) if self.is_shared else self.load(path)


def _shapes_the_model(statement: Statement) -> bool:
    kind = STATEMENT_KINDS[type(statement)]
    return kind.changes_model or kind.rule in ("load", "observe", "observe_from", "forget", "undo")


def _once_finished(answers: Iterator[Answer]) -> Iterator[Answer]:
    """Hold back a script's answers, so that taking it back can undo nobody else's work."""
    held: list[Answer] = []
    try:
        held.extend(answers)  # unlike a loop, this cannot be interrupted with the script paused
    except Error:
        yield from held
        raise
    yield from held
