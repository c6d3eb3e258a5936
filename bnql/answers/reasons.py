"""The findings, ranked by what each does to a probability."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from bnql.answers import plain
from bnql.answers.columns import Columns
from bnql.answers.ranking import MAX_RANKED, Item, Ranking, ranked
from bnql.display.blocks import Block, Line, Look, figure, figures
from bnql.engine.arrays import nearest_float
from bnql.spelling import log10


class Reason(Item):
    """`value` is the finding's effect, and `current` the probability without it; NaN if none."""

    finding: str
    factor: Fraction | float = math.nan  # `ratio`, even beyond the range of a float

    def spelled(self) -> str:
        return self.finding

    @property
    def without(self) -> float:
        return math.nan if self.current is None else self.current

    @property
    def ratio(self) -> float:
        """The odds with this finding, over those without it."""
        return nearest_float(self.factor) if isinstance(self.factor, Fraction) else self.factor

    def _strength(self) -> float:
        """Return the same for a ratio and its inverse, and for those that are equal but for
        rounding.
        """
        if isinstance(self.factor, Fraction):
            return round(abs(log10(self.factor)), 10)
        return -math.inf if math.isnan(self.factor) else math.inf

    def fields(self) -> dict[str, Any]:
        fields = super().fields()
        fields.pop("parents", None)
        numbers = {"without": plain.finite(self.without), "ratio": plain.finite(self.ratio)}
        return fields | {"finding": self.finding, **numbers}


class Reasons(Ranking):
    """Equal effects are ranked by their ratios."""

    items: list[Reason]

    def __init__(
        self, asked: object, items: Sequence[Reason], chance: Fraction, is_exact: bool
    ) -> None:
        super().__init__(asked, sorted(items, key=Reason._strength, reverse=True), "effect")
        self.probability = float(chance)
        self._fraction = chance if is_exact else None

    def blocks(self, look: Look) -> Iterator[Block]:
        yield self.heading()
        items, exact = self.items[:MAX_RANKED], self._fraction is not None
        chance = figure(self._fraction, True) if exact else figure(self.probability)
        if not items:
            yield Line(f"there are no findings; the probability is {chance}", "note")
            return
        rows = [
            [
                item.spelled(),
                figure(item.current),
                figure(item.factor),
                *figures(item.value if item.exact is None else item.exact, exact),
            ]
            for item in items
        ]
        header = ["finding", "without it", "odds ratio", *["fraction"] * exact, self.measure]
        yield from ranked(header, rows, self.items)
        yield Line(f"with all findings, the probability is {chance}", "note")

    def fields(self) -> dict[str, Any]:
        return super().fields() | {"probability": self.probability}

    def columns(self) -> Columns:
        return super().columns() | {"ratio": [item.ratio for item in self.items]}
