"""observe and forget."""

from typing import NamedTuple

from bnql.commands import names, requests
from bnql.commands.registry import Context, Topic, statement
from bnql.commands.requests import Name, span_of_last
from bnql.errors import Span


@statement(
    "observe",
    Topic(
        "observe",
        "set evidence for every later query",
        ("observe Wet=yes, Rain ~ [2, 1]", 'observe from "case.evid"'),
        "A newer finding about a variable replaces the older one.",
    ),
)
class Observe(NamedTuple):
    findings: tuple[requests.Item, ...]
    span: Span

    def run(self, context: Context) -> None:
        context.workspace.observe(names.findings(context.model, self.findings))


@statement("observe_from", place=span_of_last)
class ObserveFrom(NamedTuple):
    path: Name
    span: Span

    def run(self, context: Context) -> None:
        from bnql.formats.uai import read_evidence

        context.workspace.observe(read_evidence(context.model, context.path(self.path)))


@statement("forget", Topic("forget", "drop some observations, or all", ("forget Wet", "forget")))
class Forget(NamedTuple):
    variables: tuple[Name, ...] | None
    span: Span

    def run(self, context: Context) -> None:
        model = context.model
        context.workspace.forget(names.variables(model, self.variables or ()) or model.variables)
