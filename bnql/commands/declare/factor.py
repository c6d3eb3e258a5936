"""factor."""

from typing import NamedTuple

from bnql.commands import names, requests
from bnql.commands.declare.tables import gather, refuse_cases
from bnql.commands.registry import Context, Topic, statement
from bnql.commands.requests import Name, span_of_head
from bnql.errors import Span
from bnql.model.nodes.factor import Factor, factors_of
from bnql.model.rows import RowError, require_table_size


@statement(
    "factor",
    Topic(
        "factor",
        "add an unnormalised weight, as in a Markov network",
        ("factor Rain, Wet { no, no: 2; yes, yes: 2; else: 1 }",),
    ),
    declares=True,
    place=span_of_head,
)
class Weights(NamedTuple):
    variables: tuple[Name, ...]
    rows: tuple[requests.Row, ...] | requests.PlainTable
    span: Span

    def run(self, context: Context) -> None:
        for factor in self._factors(context):
            context.model.add_factor(factor)

    def _factors(self, context: Context) -> list[Factor]:
        variables, rows = names.variables(context.model, self.variables), self.rows
        require_table_size(variables)
        if isinstance(rows, requests.PlainTable):
            rows = context.rows(rows)
        refuse_cases(rows, "a factor")
        written, covering = gather(
            variables, rows, "this factor", lambda cells: [names.number(context.model, cells)]
        )
        try:
            return factors_of(variables, written)
        except RowError as error:
            raise error.at(rows[covering[error.row]].span) from None
