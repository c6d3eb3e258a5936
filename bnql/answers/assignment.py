"""A state for each of several variables, with their probability."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from bnql.answers import plain
from bnql.answers.answer import Answer
from bnql.answers.columns import Columns, with_numbers
from bnql.answers.number import Number
from bnql.display.blocks import Block, Grid, Line, Look, figure
from bnql.spelling import spell_state, spell_variable


class Assignment(Answer):
    """An estimate's bounds enclose the probability of the best assignment, found or not."""

    kind = "assignment"
    # Of an estimate:
    log10_weight: float  # unnormalised; for `map`, a lower bound on it
    log10_weight_upper: float  # no assignment weighs more

    lower = property(lambda self: self.chance.lower)
    upper = property(lambda self: self.chance.upper)
    log10_lower = property(lambda self: self.chance.log10_lower)
    log10_upper = property(lambda self: self.chance.log10_upper)

    def __init__(self, asked: object, states: dict[str, str], chance: Number) -> None:
        self.asked = asked
        self.states = states
        self.chance = chance  # given the evidence
        self.approximate = chance.approximate

    @property
    def probability(self) -> float:
        return self.chance.value

    @property
    def log10(self) -> float:
        return self.chance.log10

    @property
    def exact(self) -> Fraction | None:
        return self.chance.exact

    def blocks(self, look: Look) -> Iterator[Block]:
        yield self.heading()
        rows = [[spell_variable(name), spell_state(state)] for name, state in self.states.items()]
        yield Grid(["variable", "state"], rows)
        yield Line(f"  with probability {self.chance.spelled()}", "verbatim")
        if self.approximate:
            found, most = figure(self.log10_weight), figure(self.log10_weight_upper)
            yield Line(
                f"log10 of its weight is {found}, and of the best one's at most {most}", "note"
            )
        yield from self.notes()

    def fields(self) -> dict[str, Any]:
        fields = {"states": dict(self.states), **self.chance.fields()}
        fields["probability"] = fields.pop("value")
        for name in ("log10_weight", "log10_weight_upper") if self.approximate else ():
            fields[name] = plain.finite(getattr(self, name))
        return fields

    def columns(self) -> Columns:
        states = {name: [state] for name, state in self.states.items()}
        numbers = {"probability": self.probability, "exact": self.exact, **self.chance.ends()}
        return with_numbers(states, **numbers)
