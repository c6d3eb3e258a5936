"""observe and forget."""

from typing import NamedTuple

from bnql.commands import requests
from bnql.commands.context import Context
from bnql.commands.registry import Topic, statement
from bnql.commands.requests import Name, span_of_last
from bnql.errors import NOWHERE, Span


@statement(
    "observe",
    Topic(
        "observe",
        "set evidence for every later query",
        ("observe Wet=yes, Rain ~ [2, 1]", 'observe from "case.evid"'),
        "A newer finding about a variable replaces the older one.",
    ),
    changes_session=True,
)
class Observe(NamedTuple):
    findings: tuple[requests.Item, ...]
    span: Span = NOWHERE

    def run(self, context: Context) -> None:
        context.workspace.observe(context.names("in_finding").findings(self.findings))


@statement("observe_from", changes_session=True, place=span_of_last)
class ObserveFrom(NamedTuple):
    path: Name
    span: Span

    def run(self, context: Context) -> None:
        from bnql.formats.uai import read_evidence

        context.workspace.observe(read_evidence(context.model, context.path(self.path)))


@statement(
    "forget",
    Topic("forget", "drop some observations, or all", ("forget Wet", "forget")),
    changes_session=True,
)
class Forget(NamedTuple):
    variables: tuple[Name, ...] | None
    span: Span = NOWHERE

    def run(self, context: Context) -> None:
        if self.variables is None:
            context.workspace.forget(context.model.variables)
        else:
            context.workspace.forget(context.names("to_forget").variables(self.variables))
