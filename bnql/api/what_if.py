"""Parameters, and what happens as they vary."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Unpack, cast

from bnql.answers.number import Number
from bnql.answers.sweep import Solved, Sweep
from bnql.api.base import warn
from bnql.api.text import Text, as_source
from bnql.errors import Error
from bnql.fronts.arguments import Findings
from bnql.methods import changes, takes_text
from bnql.model import parameters
from bnql.model.formula import Stored
from bnql.spelling import spell_number

Value = float | Fraction | str


class WhatIf(Text):
    @changes
    def let(self, name: str | Mapping[str, Value], value: Value | None = None) -> None:
        """Set a parameter to a number, or to a formula in BNQL. All that uses it follows.

        A dict, such as {"a": 0.7, "b": 0.1}, sets several in one step.
        """
        if isinstance(name, Mapping) and (value is not None or not name):
            raise Error("let() takes a name and its value, or one dict of names and values")
        settings = name if isinstance(name, Mapping) else {_name(name): value}
        names = ", ".join(map(_name, settings))
        if any(isinstance(one, str) for one in settings.values()):
            formulas = ", ".join(map(_formula, settings.values(), settings))
            self._evaluator().let(as_source(f"let {names} = {formulas}"))
        else:
            numbers = {key: _fraction(one, key) for key, one in settings.items()}
            parameters.let(self.workspace.model, numbers, warn)

    @changes
    def define(self, name: str, question: str) -> None:
        """Name an expression, such as "eu(D=a) - eu(D=b)", to be asked at each use of the name."""
        self._evaluator().let(as_source(f"let {_name(name)} := {as_source(question).text.strip()}"))

    @property
    def parameters(self) -> dict[str, float]:
        """The value of each parameter."""
        return {
            name: float(one) for name, one in parameters.with_values(self.workspace.model).items()
        }

    @property
    def questions(self) -> dict[str, str]:
        """The BNQL of each name that is asked at each use."""
        return parameters.named_questions(self.workspace.model)

    @takes_text
    def sweep(
        self,
        expression: str,
        parameter: str,
        low: float | Fraction = 0,
        high: float | Fraction = 1,
        steps: int = 21,
        **findings: Unpack[Findings],
    ) -> Sweep:
        """A number, such as "P(A=1 | B=0)", at evenly spaced values of a parameter."""
        trial = self._trial(expression, parameter, low, high)
        text = f"sweep {trial} steps {spell_number(_fraction(steps, 'steps'))}"
        return cast(Sweep, self._ask(text, None, findings))

    @takes_text
    def solve(
        self,
        equation: str,
        parameter: str,
        low: float | Fraction = 0,
        high: float | Fraction = 1,
        **findings: Unpack[Findings],
    ) -> Solved:
        """The one value of a parameter at which an equation, such as "P(A=1) == 0.5", holds."""
        text = f"solve {self._trial(equation, parameter, low, high)}"
        return cast(Solved, self._ask(text, None, findings))

    def _trial(self, text: str, parameter: str, low: object, high: object) -> str:
        self.workspace.model.parameter(parameter)
        low, high = (spell_number(_fraction(end, "the end of a range")) for end in (low, high))
        return f"{as_source(text).text.strip()} for {parameter} from {low} to {high}"


def _name(name: str) -> str:
    parameters.require_name(name)
    return name


def _formula(value: object, name: str) -> str:
    return as_source(value).text if isinstance(value, str) else spell_number(_fraction(value, name))


def _fraction(value: object, title: str) -> Fraction:
    """A float counts as it is typed: 0.1 is 1/10."""
    if isinstance(value, Number) and math.isfinite(value):
        is_float = value.exact is None and abs(value) > 1e-300
        return Stored(repr(value.value)) if is_float else Stored(value.fraction)
    if isinstance(value, Rational) and not isinstance(value, bool):
        if abs(number := Fraction(int(value.numerator), int(value.denominator))) < 1e308:
            return number
    elif isinstance(value, Real | Decimal) and not isinstance(value, bool) and math.isfinite(value):
        return Fraction(str(value))
    raise Error(f"{title} must be a finite number, and {value!r:.60} is not")
