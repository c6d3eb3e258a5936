"""The most probable assignments, best first."""

from collections.abc import Iterator
from typing import Any

from bnql.answers.answer import Answer, left_out
from bnql.answers.assignment import Assignment
from bnql.answers.columns import Columns
from bnql.display.blocks import Block, Grid, Look
from bnql.spelling import spell_state, spell_variable

_MAX_SHOWN = 200


class Assignments(Answer):
    kind = "assignments"

    def __init__(self, asked: object, items: list[Assignment]) -> None:
        self.asked = asked
        self.items = items

    def __iter__(self) -> Iterator[Assignment]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, position: int) -> Assignment:
        return self.items[position]

    def blocks(self, look: Look) -> Iterator[Block]:
        """Yield the first in full, and each other by how it differs."""
        yield self.heading()
        best, shown = self.items[0].states, self.items[:_MAX_SHOWN]
        rows = []
        for rank, item in enumerate(shown, start=1):
            states = ", ".join(
                f"{spell_variable(name)}={spell_state(state)}"
                for name, state in item.states.items()
                if rank == 1 or state != best[name]
            )
            rows.append([str(rank), item.spelled(), "as 1, but " * (rank > 1) + states])
        yield Grid(["rank", "probability", "states"], rows, wraps=True)
        yield from left_out(len(self.items) - _MAX_SHOWN)

    def fields(self) -> dict[str, Any]:
        return {"items": [item.fields() for item in self.items]}

    def columns(self) -> Columns:
        rows = [item.columns() for item in self.items]
        return {name: [row[name][0] for row in rows] for name in rows[0]}
