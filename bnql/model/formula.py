"""Arithmetic on parameters, and numbers that remember the arithmetic that gave them."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from bnql.engine.arrays import Array
from bnql.errors import Error
from bnql.model.subnormal import SMALLEST
from bnql.spelling import log10, rounded, spell_number

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
LOGARITHMS = {"log": math.log, "log2": math.log2, "log10": math.log10}
_LARGEST = Fraction(179 * 10**306)
_MOST_DIGITS = 3000


class Undefined(Error):
    """Arithmetic without a value."""


class Chain(NamedTuple):
    """Applied from left to right. Its signs are all of + and -, or all of * and /."""

    first: "Formula"
    rest: tuple[tuple[str, "Formula"], ...]


class Log(NamedTuple):
    function: str
    argument: "Formula"


class Asked(NamedTuple):
    """BNQL that is asked at each use. Its pieces are other text and parameters' names, by turns."""

    pieces: tuple[str, ...]


class Stored(Fraction):
    """The answer that a question once had."""

    __slots__ = ()


Formula = Fraction | str | Chain | Log | Asked  # text is a parameter's name
Values = Mapping[str, Fraction]


class Derived(Fraction):
    """A formula's value. It stands wherever a Fraction can, and arithmetic on it gives one."""

    __slots__ = ("formula",)
    formula: Formula

    @classmethod
    def of(cls, formula: Formula, value: Fraction) -> Self:
        number = cls(value)
        number.formula = formula
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of, (self.formula, Fraction(self))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class NamedQuestion(Derived):
    """A formula that is `Asked`, or follows one that is. Its own number is 0, and means nothing."""

    __slots__ = ()


Revise = Callable[[Derived], Derived]


def formula_of(number: Fraction) -> Formula:
    return number.formula if isinstance(number, Derived) else number


def _leaves(formula: Formula) -> Iterator[Fraction | str]:
    if isinstance(formula, Chain):
        yield from _leaves(formula.first)
        for _, part in formula.rest:
            yield from _leaves(part)
    elif isinstance(formula, Log):
        yield from _leaves(formula.argument)
    elif isinstance(formula, Asked):
        yield from formula.pieces[1::2]
    else:
        yield formula


def names_in(formula: Formula) -> list[str]:
    return [leaf for leaf in _leaves(formula) if isinstance(leaf, str)]


def stores_answer(formula: Formula) -> bool:
    return Stored in map(type, _leaves(formula))


def renamed(formula: Formula, old: str, new: str) -> Formula:
    if isinstance(formula, Log):
        return Log(formula.function, renamed(formula.argument, old, new))
    if isinstance(formula, Asked):
        pieces = enumerate(formula.pieces)
        return Asked(tuple([new if at % 2 and one == old else one for at, one in pieces]))
    if isinstance(formula, Chain):
        rest = tuple((sign, renamed(part, old, new)) for sign, part in formula.rest)
        return Chain(renamed(formula.first, old, new), rest)
    return new if formula == old else formula


def logarithm(function: str, value: Fraction) -> Fraction:
    if value <= 0:
        raise Undefined(f"{function} of {rounded(value)} is undefined", "it needs a number above 0")
    of = LOGARITHMS[function]
    if abs(value - 1) < 1e-3:  # where a float would round away the distance from 1
        return Fraction(math.log1p(value - 1) / math.log(2) * of(2))
    return Fraction(of(value) if 1e-300 < value < 1e300 else log10(value) * of(10))


def _value(formula: Formula, values: Values) -> Fraction:
    if isinstance(formula, str):
        return values[formula]
    if isinstance(formula, Log):
        return logarithm(formula.function, _value(formula.argument, values))
    if not isinstance(formula, Chain):
        assert not isinstance(formula, Asked)
        return formula
    value = _value(formula.first, values)
    for sign, part in formula.rest:
        if not (other := _value(part, values)) and sign == "/":
            raise Undefined(f"{spelled(formula)} divides by zero", f"{spelled(part)} is 0")
        value = OPERATORS[sign](value, other)
        if max(value.numerator.bit_length(), value.denominator.bit_length()) > 3.33 * _MOST_DIGITS:
            raise Error(f"this formula's value has over {_MOST_DIGITS:,} digits", "simplify it")
    return value


def derived(formula: Formula, values: Values) -> Derived:
    used = (values[name] for name in names_in(formula))
    if isinstance(formula, Asked) or NamedQuestion in map(type, used):
        return NamedQuestion.of(formula, Fraction(0))
    value = _value(formula, values)
    is_ordinary = max(value.numerator.bit_length(), value.denominator.bit_length()) < 900
    if not (is_ordinary or SMALLEST <= abs(value) <= _LARGEST):
        raise Undefined(f"{rounded(value)} is out of range", "use 0, or 1e-600 to 1e308 in size")
    return Derived.of(formula, value)


def remainder(numbers: Sequence[Fraction]) -> Fraction:
    """What they leave of 1. It follows any of them that follows a parameter."""
    value = 1 - sum(numbers, Fraction(0))
    if Derived not in map(type, numbers):
        return value
    parts = tuple(("-", formula_of(one)) for one in numbers if one or type(one) is Derived)
    return Derived.of(Chain(Fraction(1), parts), value)


def add_slopes(
    formula: Formula, weight: Fraction, values: Values, slopes: dict[str, Fraction]
) -> None:
    """Add `weight` times the formula's derivative by each name in it."""
    if isinstance(formula, str):
        slopes[formula] += weight
    elif isinstance(formula, Log):
        weight *= Fraction(LOGARITHMS[formula.function](math.e)) / _value(formula.argument, values)
        add_slopes(formula.argument, weight, values, slopes)
    elif isinstance(formula, Chain):
        steps, so_far = [], _value(formula.first, values)
        for sign, part in formula.rest:
            steps.append((sign, part, so_far, other := _value(part, values)))
            so_far = OPERATORS[sign](so_far, other)
        for sign, part, before, other in reversed(steps):
            if sign in "+-":
                own = weight if sign == "+" else -weight
            elif sign == "*":
                own, weight = weight * before, weight * other
            else:
                own, weight = -weight * before / other**2, weight / other
            add_slopes(part, own, values, slopes)
        add_slopes(formula.first, weight, values, slopes)


def spelled(formula: Formula, within: str = "") -> str:
    """As BNQL. `within` is the sign that it stands beside."""
    if isinstance(formula, str):
        return formula
    if isinstance(formula, Log):
        return f"{formula.function}({spelled(formula.argument)})"
    if isinstance(formula, Asked):
        return "".join(formula.pieces)
    if not isinstance(formula, Chain):
        text = spell_number(formula)
        return f"({text})" if "/" in text and within == "/" else text
    first, rest = formula
    own = rest[0][0]
    text = spelled(first, "*" if own in "*/" else "")
    text += "".join(f" {sign} {spelled(part, sign)}" for sign, part in rest)
    return f"({text})" if within and (own in "+-" or within in "*/") else text


def spell_entry(number: Fraction | float) -> str:
    return spelled(number.formula) if isinstance(number, Derived) else spell_number(number)


def has_formulas(numbers: Array | None) -> bool:
    return numbers is not None and Derived in set(map(type, numbers.flat))


def formulas_in(numbers: Array) -> Iterable[tuple[Derived, list[int]]]:
    """Each derived number, with the flat positions at which it stands."""
    found: dict[int, tuple[Derived, list[int]]] = {}
    for at, number in enumerate(numbers.flat):
        if type(number) is Derived:
            found.setdefault(id(number), (number, []))[1].append(at)
    return found.values()


def parameters_in(numbers: Array | None) -> frozenset[str]:
    if numbers is None or not has_formulas(numbers):
        return frozenset()
    return frozenset(name for one, _ in formulas_in(numbers) for name in names_in(one.formula))


def revised(numbers: Array, revise: Revise) -> Array:
    """A copy, with each derived number replaced."""
    result = numbers.copy()
    for number, places in formulas_in(numbers):
        np.put(result, places, np.array([revise(number)], dtype=object))
    return result
