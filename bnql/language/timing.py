"""Readies a statement for a model with time: its ranges spelled out, and its steps looked up."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from bnql.commands import requests
from bnql.commands.ask import named
from bnql.commands.ask.what_if import Let
from bnql.commands.registry import STATEMENT_KINDS, Statement
from bnql.commands.requests import Name
from bnql.errors import Error
from bnql.inference.time.mentions import Mentions, Need, require_one_each
from bnql.inference.workspace import Workspace
from bnql.language.steps import for_table, to_forget
from bnql.model.network import Model
from bnql.model.time.editing import whole_name
from bnql.model.time.timeline import read_name

Ready = TypeVar("Ready", bound=Statement)

_ASKS = {"query", "why", "assertion", "let", "sweep", "solve", "draw_induced"}
_TABLES = {"cpt", "chances", "rule", "noisy_or", "noisy_max", "factor", "decision", "utility"}
# In these, Rain stands for Rain[t].
_WHOLE = {"show", "remove", "rename", "describe"}
# Their answers depend only on the variables that they mention.
_LOCAL = {"P", "why", "partition", "map", "entropy", "mean", "sd"}
_PLAIN_CLAUSES = {"among", "top", "approximate"}
_ABOUT_ONE = (
    requests.Equal,
    requests.Member,
    requests.Threshold,
    requests.Likelihood,
    requests.Cause,
)


def readied(statement: Ready, workspace: Workspace) -> tuple[Ready, Workspace, Model]:
    """With the workspace in which to run it, and the model in which to look up its names."""
    rule, model = STATEMENT_KINDS[type(statement)].rule, workspace.model
    mentions = Mentions(workspace)

    if isinstance(statement, Let) and not (statement.asks or statement.asked):
        return statement, workspace, model
    if rule in _ASKS:
        rewriter = _Rewriter(model, mentions.names)
        statement = rewriter.one(named.expanded(model, statement))
        unrolled = mentions.unrolled(rewriter.need(statement, rule))
        return statement, unrolled, model if rule == "let" else unrolled.model
    if rule in ("observe", "forget"):
        read = mentions.names if rule == "observe" else partial(to_forget, mentions)
        return _Rewriter(model, read).one(statement), workspace, mentions.observable()
    if rule in _TABLES:
        statement = _Rewriter(model, partial(for_table, mentions)).one(statement)
    elif rule in _WHOLE:
        statement = _Rewriter(model, lambda name: [whole_name(model, name)]).one(statement)
    return statement, workspace, model


class _Rewriter:
    """`read` gives the names that a name stands for."""

    def __init__(self, model: Model, read: Callable[[str], list[str]]) -> None:
        self._model, self._read = model, read
        self._calls: list[requests.Call] = []
        self._clauses: set[str] = set()

    def need(self, statement: Statement, rule: str) -> Need:
        mode = getattr(statement, "mode", "query")
        is_plain = rule not in ("sweep", "solve", "draw_induced") and mode != "trace"
        if is_plain and self._clauses <= _PLAIN_CLAUSES and all(map(self._is_local, self._calls)):
            return Need.PLAN if mode == "explain" else Need.MENTIONED
        return Need.EVERY_STEP

    def _is_local(self, call: requests.Call) -> bool:
        if call.function == "marginals":
            return not all(isinstance(item, requests.Star) for item in call.left)
        return (
            "among" in self._clauses if call.function == "information" else call.function in _LOCAL
        )

    def one(self, node: Any) -> Any:
        """Where only one node can stand. The events of a range must then all hold."""
        nodes = list(self._several(node))
        if len(nodes) == 1:
            return nodes[0]
        if nodes and isinstance(nodes[0], requests.Event) and not isinstance(nodes[0], Name):
            return requests.Junction("and", tuple(nodes), node.span)
        raise Error("one step is needed here, not a range", "name a single step", node.span)

    def _several(self, node: Any) -> Iterator[Any]:
        if isinstance(node, Name):
            yield from self._names(node)
        elif isinstance(node, requests.Operations):  # in few frames, as it may be nested deeply
            rest = tuple([(sign, self.one(part)) for sign, part in node.rest])
            yield node._replace(first=self.one(node.first), rest=rest)
        elif isinstance(node, requests.Named):
            try:
                expression, clauses = self.one(node.expression), self.one(node.clauses)
            except Error as error:
                raise named.failure_of(node.text, node.span, error) from None
            yield node._replace(expression=expression, clauses=clauses)
        elif isinstance(node, requests.EachStep):
            yield from self._each_step(node)
        elif isinstance(node, _ABOUT_ONE):
            yield from (node._replace(variable=one) for one in self._names(node.variable))
        elif isinstance(node, requests.Not) and node.span == node.event.span:  # X!=x, at each step
            yield from (requests.Not(one, node.span) for one in self._several(node.event))
        elif isinstance(node, requests.Junction):
            yield node._replace(parts=tuple(map(self.one, node.parts)))
        elif type(node) is tuple:
            yield tuple([one for part in node for one in self._several(part)])
        elif isinstance(node, tuple) and not isinstance(node, requests.Row | requests.List):
            if isinstance(node, requests.Call):
                self._calls.append(node)
            elif isinstance(node, requests.Clause):
                self._clauses.add(node.word)
            fields = zip(node._fields, node)  # type: ignore[attr-defined]
            yield type(node)(*[part if key in _TEXTS else self.one(part) for key, part in fields])
        else:
            yield node

    def _names(self, name: Name) -> list[Name]:
        try:
            texts = self._read(name.text)
        except Error as error:
            raise error.at(name.span) from None
        return [name._replace(text=text) for text in texts]

    def _each_step(self, node: requests.EachStep) -> Iterator[requests.Equal]:
        name, states = node.variable, node.states
        try:
            if not (found := read_name(self._model, name.text)):
                self._model.variable(name.text)
                raise requests.list_needs_range(node)
            general, steps = found[0], found[1].steps
            if not steps:
                raise requests.list_needs_range(node)
            require_one_each(name.text, len(steps), len(states))
        except Error as error:
            raise error.at(node.span) from None
        for step, state in zip(steps, states):
            if state is not None:
                [text] = self._read(f"{general.base}[{step}]")
                yield requests.Equal(Name(text, False, name.span), state, node.span)


# Fields that hold no variable, whatever they spell.
_TEXTS = {"span", "state", "states", "severity", "to", "path", "label", "note"}
