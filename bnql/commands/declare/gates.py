"""cpt, as a rule or a noisy gate."""

from typing import NamedTuple

from bnql.commands import names, requests
from bnql.commands.declare.tables import distribution, set_table
from bnql.commands.registry import Context, statement
from bnql.commands.requests import Name, span_of_head
from bnql.errors import Error, Span
from bnql.model.events import Is
from bnql.model.network import Model
from bnql.model.nodes import gate
from bnql.model.nodes.node import Node
from bnql.model.nodes.rule import Rule
from bnql.model.rows import RowError
from bnql.model.variable import Variable

Causes = list[tuple[Is | None, requests.Cells]]


@statement("rule", declares=True)
class Iff(NamedTuple):
    child: Name
    state: Name
    event: requests.Event
    span: Span

    def run(self, context: Context) -> None:
        child = names.variable(context.model, self.child)
        rule = Rule(child, names.state(child, self.state), names.event(context.model, self.event))
        set_table(context, rule, self.span)


@statement("noisy_or", declares=True, place=span_of_head)
class NoisyOr(NamedTuple):
    child: Name
    state: Name
    causes: tuple[requests.Cause, ...]
    span: Span

    def run(self, context: Context) -> None:
        _set_gate(context, self)

    def node(self, model: Model, child: Variable, causes: Causes) -> Node:
        strengths = [(trigger, names.number(model, cells)) for trigger, cells in causes]
        return gate.noisy_or(child, names.state(child, self.state), strengths)


@statement("noisy_max", declares=True, place=span_of_head)
class NoisyMax(NamedTuple):
    child: Name
    severity: tuple[Name, ...]
    causes: tuple[requests.Cause, ...]
    span: Span

    def run(self, context: Context) -> None:
        _set_gate(context, self)

    def node(self, model: Model, child: Variable, causes: Causes) -> Node:
        severity = [names.state(child, name) for name in self.severity]
        gate.require_severity(child, severity)
        rows = [
            gate.Cause(trigger, distribution(model, child, cells, severity))
            for trigger, cells in causes
        ]
        return gate.NoisyMax(child, severity, rows)


def _set_gate(context: Context, written: NoisyOr | NoisyMax) -> None:
    child = names.variable(context.model, written.child)
    causes = [(_trigger(context.model, cause), cause.cells) for cause in written.causes]
    try:
        node = written.node(context.model, child, causes)
    except RowError as error:
        raise error.at(written.causes[error.row].span) from None
    set_table(context, node, written.span)


def _trigger(model: Model, cause: requests.Cause) -> Is | None:
    if cause.state:
        return names.equality(model, cause.variable, cause.state)
    if cause.variable.is_word("leak"):
        return None
    parent = names.variable(model, cause.variable)
    raise Error(
        f"this cause needs the state in which {parent} acts",
        f"for example: {parent.spell(parent.size - 1)}",
        cause.variable.span,
    )
