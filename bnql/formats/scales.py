"""States' intervals and values, as network files spell them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

from bnql.errors import Error
from bnql.model.scale import Intervals, Scale, Values, implied_by, spelled_number
from bnql.model.variable import Variable
from bnql.spelling import quote, spell_number

_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


def scale_of(words: Sequence[str], as_intervals: bool) -> Scale:
    numbers = []
    for word in words:
        number = float(word) if _INFINITY.fullmatch(word) else spelled_number(word)
        if number is None:
            raise Error(f"{quote(word[:40])} is not a number")
        numbers.append(number)
    return Intervals(numbers) if as_intervals else Values(numbers)


def spell_scale(scale: Scale, infinity: str) -> str:
    numbers = scale.bounds if isinstance(scale, Intervals) else scale.values
    return " ".join(spell_number(one).replace("inf", infinity) for one in numbers)


def named(labels: Sequence[str], scale: Scale) -> list[str]:
    """Return each state's label or else its numbers; where those repeat, its position."""
    labels = [*labels, *[""] * (len(scale) - len(labels))]
    positions = list(map(str, range(len(labels))))
    for fallback in (scale.names(), positions):
        names = [label or other for label, other in zip(labels, fallback)]
        if len(set(names)) == len(labels):
            return names
    return positions


def spelled_intervals(states: Sequence[str]) -> Intervals | None:
    """Return those of names such as `..0`, `0..5` and `5..`, if they all touch."""
    if not states or ".." not in states[0]:
        return None
    ranges = []
    for state in states:
        first, dots, second = state.partition("..")
        low = spelled_number(first) if first else -math.inf
        high = spelled_number(second) if second else math.inf
        if not dots or low is None or high is None:
            return None
        ranges.append((low, high))
    lows, highs = zip(*ranges)
    for bounds in (lows[0], *highs), (highs[0], *lows):
        with suppress(Error):
            if (intervals := Intervals(bounds)).ranges == ranges:
                return intervals
    return None


def is_in_names(variable: Variable) -> bool:
    """Return whether the states' names alone give its numbers back."""
    return variable.scale in (None, spelled_intervals(variable.states), implied_by(variable.states))
