"""What can be said about variables: events, likelihoods and interventions."""

from collections.abc import Iterator, Sequence
from copy import copy
from fractions import Fraction

from bnql.errors import Error
from bnql.model.scale import Intervals
from bnql.model.variable import Replacements, Variable
from bnql.spelling import listing, spell_number, spell_state

MOST_COUNTED = 50_000_000


class Is:
    __slots__ = ("state", "variable")

    def __init__(self, variable: Variable, state: int) -> None:
        self.variable = variable
        self.state = state

    def __str__(self) -> str:
        return self.variable.spell(self.state)

    def over(self, replacements: Replacements) -> "Is":
        return Is(replacements.get(self.variable, self.variable), self.state)


class Among:
    def __init__(self, variable: Variable, states: Sequence[int]) -> None:
        self.variable = variable
        self.states = sorted(set(states))

    def __str__(self) -> str:
        states = ", ".join(spell_state(self.variable.states[at]) for at in self.states)
        return f"{self.variable} in {{{states}}}"

    def over(self, replacements: Replacements) -> "Among":
        return Among(replacements.get(self.variable, self.variable), self.states)


class Threshold(Among):
    """`BMI>=25`. It keeps its states, even if a new name for one takes their numbers away."""

    def __init__(self, variable: Variable, sign: str, number: float) -> None:
        self.sign, self.number = sign, number + 0.0
        scale, spelled = variable.require_numbers(f"`{sign}`"), self._spell(variable)
        if not variable.takes_numbers:
            raise Error(
                f"{variable} takes names only, as a state's name spells a number other than "
                "its value",
                f"list the states, as in {Among(variable, [0])}, or rename them",
            )
        if (states := scale.beyond(sign, number)) is None:
            assert isinstance(scale, Intervals)
            split = scale.names()[scale.locate_one(number)]
            nearest = listing([f"{variable}{one}" for one in scale.nearest(sign, number)], "or")
            raise Error(
                f"{spelled} would split the interval {split}",
                f"use {nearest}" if nearest else f"declare {variable} with more intervals",
            )
        super().__init__(variable, states)

    def _spell(self, variable: Variable) -> str:
        return f"{variable}{self.sign}{spell_number(self.number)}"

    def __str__(self) -> str:
        variable = self.variable
        scale = variable.numbers if variable.takes_numbers else None
        if scale and sorted(scale.beyond(self.sign, self.number) or ()) == self.states:
            return self._spell(variable)
        return super().__str__() if self.states else f"not {Among(variable, range(variable.size))}"

    def over(self, replacements: Replacements) -> "Threshold":
        moved = copy(self)
        moved.variable = replacements.get(self.variable, self.variable)
        return moved


class Not:
    def __init__(self, event: "Event") -> None:
        self.event = event

    def __str__(self) -> str:
        event = self.event
        if isinstance(event, Is):
            return f"{event.variable}!={spell_state(event.variable.states[event.state])}"
        return f"not {event}" if isinstance(event, Among | Count) else f"not ({event})"

    def over(self, replacements: Replacements) -> "Not":
        return Not(self.event.over(replacements))


class Junction:
    """Events joined by `and` or by `or`."""

    def __init__(self, word: str, parts: Sequence["Event"]) -> None:
        self.word = word
        self.parts = tuple(parts)

    def __str__(self) -> str:
        return f" {self.word} ".join(map(bracketed, self.parts))

    def over(self, replacements: Replacements) -> "Junction":
        return Junction(self.word, [part.over(replacements) for part in self.parts])


class Count:
    """`atleast`, `atmost` or `exactly` so many of some events."""

    def __init__(self, word: str, count: int, parts: Sequence["Event"]) -> None:
        if len(parts) * min(count, len(parts) - count) > MOST_COUNTED:
            raise Error(
                f"{word} {count:,} of {len(parts):,} events is too large a count",
                f"the two numbers may multiply to {MOST_COUNTED:,} at most",
            )
        self.word = word
        self.count = count
        self.parts = tuple(parts)

    def __str__(self) -> str:
        return f"{self.word} {self.count} of ({', '.join(map(str, self.parts))})"

    def over(self, replacements: Replacements) -> "Count":
        return Count(self.word, self.count, [part.over(replacements) for part in self.parts])


class Likelihood:
    def __init__(self, variable: Variable, weights: Sequence[Fraction]) -> None:
        if len(weights) != variable.size:
            raise Error(
                f"a likelihood for {variable} needs {variable.size} weights, not {len(weights)}",
                "give one weight for each state",
            )
        if min(weights) < 0:
            raise Error(
                f"a likelihood for {variable} cannot be negative", "use weights of 0 or more"
            )
        self.variable = variable
        self.weights = tuple(weights)

    def __str__(self) -> str:
        return f"{self.variable} ~ [{', '.join(map(spell_number, self.weights))}]"

    def over(self, replacements: Replacements) -> "Likelihood":
        return Likelihood(replacements.get(self.variable, self.variable), self.weights)


class Intervention:
    def __init__(self, variable: Variable, state: int) -> None:
        self.variable = variable
        self.state = state

    def __str__(self) -> str:
        return f"do({self.variable.spell(self.state)})"

    def over(self, replacements: Replacements) -> "Intervention":
        return Intervention(replacements.get(self.variable, self.variable), self.state)


Event = Is | Among | Not | Junction | Count
Finding = Event | Likelihood | Intervention


def bracketed(finding: Finding) -> str:
    """Return its spelling beside `and` or `or`, in an event or in a sentence."""
    return f"({finding})" if isinstance(finding, Junction) else str(finding)


def variables_of(finding: Finding) -> list[Variable]:
    """Return the variables that a finding mentions, once each, in order of appearance."""
    if isinstance(finding, Not):
        return variables_of(finding.event)
    if isinstance(finding, Junction | Count):
        return list(dict.fromkeys(v for part in finding.parts for v in variables_of(part)))
    return [finding.variable]


def conjuncts(finding: Finding) -> Iterator[Finding]:
    """`A=1 and B=1` is the same two findings as `A=1, B=1`."""
    if isinstance(finding, Junction) and finding.word == "and":
        for part in finding.parts:
            yield from conjuncts(part)
    else:
        yield finding
