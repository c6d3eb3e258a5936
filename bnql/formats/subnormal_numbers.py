"""The digits of a file's numbers below about 2.2e-308, which reading them as floats has lost."""

import re
from decimal import Decimal
from fractions import Fraction

from bnql.errors import Error, Span
from bnql.model.subnormal import FULL_PRECISION

_NUMBER = re.compile(r"(?<![\w.])(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")


class SubnormalNumbers:
    def __init__(self, text: str) -> None:
        self._spellings: dict[float, dict[Decimal, Span]] = {}
        for match in _NUMBER.finditer(text):
            if 0 < (value := float(match[0])) < FULL_PRECISION:
                self._spellings.setdefault(value, {}).setdefault(Decimal(match[0]), match.span())

    def as_written(self, value: float) -> Fraction:
        spellings = self._spellings.get(value, {})
        if len(spellings) != 1:
            raise Error(
                f"a number near {value!r} is too small to be told from others like it",
                "write 0, or use a .bnql file, which keeps every digit",
                max(spellings.values(), default=None),
            )
        return Fraction(next(iter(spellings)))
