"""factor."""

from typing import NamedTuple

from bnql.commands.arrays import entries_given
from bnql.commands.cells import number_in
from bnql.commands.context import Context
from bnql.commands.declare.tables import gather, refuse_cases
from bnql.commands.registry import Topic, statement
from bnql.commands.requests import Body, Given, Name, span_of_head
from bnql.errors import NOWHERE, Span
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
class DeclareFactor(NamedTuple):
    variables: tuple[Name, ...]
    body: Body
    span: Span = NOWHERE

    def run(self, context: Context) -> None:
        for factor in self._factors(context):
            context.model.add_factor(factor)

    def _factors(self, context: Context) -> list[Factor]:
        variables = context.names("in_table").variables(self.variables)
        require_table_size(variables)
        if isinstance(self.body, Given):
            return factors_of(variables, entries_given(self.body.value, variables, "this factor"))
        rows = context.rows(self.body, variables)
        refuse_cases(rows, "a factor")
        written, covering = gather(
            variables, rows, "this factor", lambda cells: [number_in(context.model, cells)]
        )
        try:
            return factors_of(variables, written)
        except RowError as error:
            raise error.at(rows[covering[error.row]].span) from None
