"""A state for each of several variables, with their probability."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from bnql.answers import plain
from bnql.answers.answer import Answer
from bnql.answers.columns import Columns, with_numbers
from bnql.answers.number import Number
from bnql.display.blocks import Block, Grid, Line, Look, figure
from bnql.engine.running.ranged import Ranged
from bnql.spelling import log10, spell_state, spell_variable


class Assignment(Answer):
    """An estimate's bounds enclose the probability of the best assignment, found or not."""

    kind = "assignment"
    log10_weight_upper: float  # of an estimate: no assignment weighs more

    lower = property(lambda self: self.chance.lower)
    upper = property(lambda self: self.chance.upper)
    log10_lower = property(lambda self: self.chance.log10_lower)
    log10_upper = property(lambda self: self.chance.log10_upper)

    def __init__(
        self,
        asked: object,
        states: dict[str, str],
        chance: Number | None,
        weight: Ranged,
        loss: float = 0.0,
    ) -> None:
        """Its unnormalised weight is `weight` times e to the power of `loss`."""
        self.asked, self.states, self._weight, self._loss = asked, states, weight, loss
        self.chance = chance  # given the evidence; None if that one's probability is out of reach
        self.approximate = chance is not None and chance.approximate

    @property
    def probability(self) -> float | None:
        return None if self.chance is None else self.chance.value

    @property
    def log10(self) -> float | None:
        return None if self.chance is None else self.chance.log10

    @property
    def exact(self) -> Fraction | None:
        return None if self.chance is None else self.chance.exact

    @property
    def log10_weight(self) -> float:
        """Unnormalised. For an estimate of `map`, it is a lower bound."""
        weight = self._weight
        own = log10(weight.fraction()) if weight.is_exact else weight.logs().item() / math.log(10)
        return float(own + self._loss / math.log(10))

    def spelled(self) -> str:
        return "unknown" if self.chance is None else self.chance.spelled()

    def blocks(self, look: Look) -> Iterator[Block]:
        yield self.heading()
        rows = [[spell_variable(name), spell_state(state)] for name, state in self.states.items()]
        yield Grid(["variable", "state"], rows)
        yield Line(f"  with probability {self.spelled()}", "verbatim")
        if self.chance is None:
            weight = figure(self.log10_weight)
            yield Line(f"summing the weights costs too much; log10 of this one is {weight}", "note")
        if self.approximate:
            found, most = figure(self.log10_weight), figure(self.log10_weight_upper)
            yield Line(
                f"log10 of its weight is {found}, and of the best one's at most {most}", "note"
            )
        yield from self.notes()

    def fields(self) -> dict[str, Any]:
        if self.chance is None:
            unknown = {"probability": None, "log10": None, "log10_weight": self.log10_weight}
            return {"states": dict(self.states), **unknown}
        fields = {"states": dict(self.states), **self.chance.fields()}
        fields["probability"] = fields.pop("value")
        for name in ("log10_weight", "log10_weight_upper") if self.approximate else ():
            fields[name] = plain.finite(getattr(self, name))
        return fields

    def columns(self) -> Columns:
        states = {name: [state] for name, state in self.states.items()}
        if self.chance is None:
            return with_numbers(states, probability=math.nan, log10_weight=self.log10_weight)
        numbers = {"probability": self.probability, "exact": self.exact, **self.chance.ends()}
        return with_numbers(states, **numbers)
