"""A single number."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, Self

from bnql.answers import plain
from bnql.answers.answer import Answer
from bnql.display.blocks import Block, Look, figure, figures
from bnql.engine.arrays import nearest_float
from bnql.spelling import (
    log10,
    rounded,
    spell_fraction,
)


class Number(Answer, float):
    kind = "number"
    _computed: Fraction | float
    exact: Fraction | None

    def __new__(cls, asked: object, value: Fraction | float, is_exact: bool = False) -> Self:
        number = float.__new__(cls, value if isinstance(value, float) else nearest_float(value))
        number.asked, number._computed = asked, value
        number.exact = Fraction(value) if is_exact else None
        return number

    def __getnewargs_ex__(self) -> tuple[tuple[str, Fraction | float], dict[str, object]]:
        return ("", self._computed), {}

    @property
    def fraction(self) -> Fraction:
        """The computed value, even beyond the range of a float."""
        return Fraction(self._computed)

    @property
    def value(self) -> float:
        return float(self)

    @property
    def log10(self) -> float:
        return log10(self.fraction) if self.fraction >= 0 else math.nan

    def __str__(self) -> str:
        is_ordinary = 1e-307 < abs(self) < math.inf or not self.fraction
        return repr(self.value) if is_ordinary else rounded(self.fraction, 15)

    def spelled(self) -> str:
        """As it is displayed: rounded, after its fraction if it is exact."""
        if self.exact is None or self.exact.denominator == 1:
            return figure(self.fraction, exact=self.exact is not None)
        return " = ".join(figures(self.exact, exact=True))

    def blocks(self, look: Look) -> Iterator[Block]:
        yield self.heading(f" = {self.spelled()}")

    def fields(self) -> dict[str, Any]:
        exact = {} if self.exact is None else {"exact": spell_fraction(self.exact)}
        return {"value": plain.finite(self.value), "log10": plain.finite(self.log10), **exact}
