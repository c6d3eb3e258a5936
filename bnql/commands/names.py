"""Looks up what the names in a statement refer to."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from bnql.commands import requests, scales
from bnql.errors import Error
from bnql.model import events
from bnql.model.formula import Chain, Formula, NamedQuestion, derived, names_in, remainder
from bnql.model.network import Model
from bnql.model.subnormal import require_likelihood_in_range
from bnql.model.time.steps import Timed
from bnql.model.variable import Variable
from bnql.spelling import listing, nearest, plural, spell_name, spell_state

_NUMBER_HINT = "write a number such as 0.25, 1/4 or 25%, or declare a parameter with `let`"
REST_HINT = (
    "`rest` stands alone, in place of one number of a list: [0.3, rest] or [y: 0.3, n: rest]"
)


def variable(model: Model, name: requests.Name) -> Variable:
    try:
        return model.variable(name.text)
    except Error as error:
        if labelled := _labelled(model, name.text):
            error.hint = f"that is a label: write {listing(map(str, labelled), 'or')}"
        raise error.at(name.span) from None


def _labelled(model: Model, text: str) -> list[Variable]:
    """Other programs show a variable's label in place of its name, so people know it by that."""
    return [
        model.variables[index]
        for index, description in model.descriptions.items()
        if description.label and description.label.casefold() == text.casefold()
    ]


def variables(model: Model, names: Sequence[requests.Name]) -> list[Variable]:
    found: dict[Variable, None] = {}
    for name in names:
        if (one := variable(model, name)) in found:
            raise Error(f"{one} is listed twice", "list each variable once", name.span)
        found[one] = None
    return list(found)


def bare_state(model: Model, name: requests.Name) -> events.Is | None:
    """The finding that a name stands for, if it is no variable's and is a state."""
    if name.text in model.by_name or isinstance(name, requests.Stepped):
        return None
    owners = [one for one in model.variables if name.text in one.positions]
    if timed := next((one for one in owners if isinstance(one, Timed)), None):
        example = f"{spell_name(timed.base)}[3]={spell_state(name.text)}"
        message = f"{spell_name(name.text)} is a state of a variable with time"
        raise Error(message, f"name the variable and the step, as in {example}", name.span)
    meant = [events.Is(one, one.positions[name.text]) for one in owners]
    if len(meant) > 1:
        raise Error(
            f"{spell_name(name.text)} is a state of {len(meant):,} variables",
            f"write {listing(map(str, meant), 'or')}",
            name.span,
        )
    return meant[0] if meant else None


def _bare_finding(model: Model, name: requests.Name) -> events.Is:
    if finding := bare_state(model, name):
        return finding
    subject = variable_or_near_state(model, name)
    raise Error(f"{subject} needs a state here", f"for example: {subject.spell(0)}", name.span)


def variable_or_near_state(model: Model, name: requests.Name) -> Variable:
    """Where a state could stand too, the error for a misspelt one offers it."""
    is_known = name.text in model.by_name or name.text in model.utilities
    if not (is_known or model.is_unrolled or model.timed or _labelled(model, name.text)):
        owners = {state: one for one in model.variables for state in one.states}
        meant = nearest(name.text, [*owners, *model.by_name])
        if meant is not None and meant not in model.by_name:
            raise Error(
                f"there is no variable or state {spell_name(name.text)}",
                f"did you mean {owners[meant].spell(owners[meant].positions[meant])}?",
                name.span,
            )
    return variable(model, name)


def state(of: Variable, name: requests.Name) -> int:
    try:
        if name.text[-1:] == "%" and not name.quoted and name.text not in of.positions:
            is_number = of.takes_numbers and not scales.is_interval(name)
            return of.position(scales.number(name) if is_number else name.text)
        return of.position(name.text)
    except Error as error:
        if name.is_word("rest"):
            error.hint = REST_HINT
        raise error.at(name.span) from None


def equality(model: Model, name: requests.Name, value: requests.Name) -> events.Is:
    subject = variable(model, name)
    return events.Is(subject, state(subject, value))


def _threshold(model: Model, item: requests.Threshold) -> events.Threshold:
    subject = variable(model, item.variable)
    try:
        subject.require_numbers(f"`{item.sign}`", "or write X=x, X!=x or X in {a, b}")
        hint = f"compare {subject} with a number, or list states: {subject} in {{a, b}}"
        return events.Threshold(subject, item.sign, scales.number(item.number, hint))
    except Error as error:
        raise error.at(item.span) from None


def event(model: Model, item: requests.Item) -> events.Event:
    if isinstance(item, requests.Equal):
        return equality(model, item.variable, item.state)
    if isinstance(item, requests.EachStep):  # in a model with time, it has been spelled out
        variable(model, item.variable)
        raise requests.list_needs_range(item)
    if isinstance(item, requests.Member):
        subject = variable(model, item.variable)
        return events.Among(subject, [state(subject, name) for name in item.states])
    if isinstance(item, requests.Threshold):
        return _threshold(model, item)
    if isinstance(item, requests.Count):
        return events.Count(item.word, item.wanted, [event(model, part) for part in item.parts])
    if isinstance(item, requests.Not):
        return events.Not(event(model, item.event))
    if isinstance(item, requests.Junction):
        for part in item.parts:
            if isinstance(part, requests.Name) and part.text in model.by_name:
                hint = "`and` and `or` join events such as A=1; join variables by commas"
                raise Error(f"{variable(model, part)} needs a state here", hint, part.span)
        return events.Junction(item.word, [event(model, part) for part in item.parts])
    if isinstance(item, requests.Name):
        return _bare_finding(model, item)
    if isinstance(item, requests.Likelihood | requests.Do):
        raise Error("this is evidence, not an event", "move it to the right of the bar", item.span)
    raise Error("an event is needed here", "for example: X=x, X!=x or X in {a, b}", item.span)


def findings(model: Model, items: Sequence[requests.Item]) -> list[events.Finding]:
    found: list[events.Finding] = []
    for item in items:
        if isinstance(item, requests.Do):
            for setting in item.settings:
                is_plain = isinstance(setting, requests.Equal | requests.Name)
                forced = event(model, setting) if is_plain else None
                if not isinstance(forced, events.Is):
                    raise Error("do takes only X=x", "for example: do(X=x, Y=y)", setting.span)
                found.append(events.Intervention(forced.variable, forced.state))
        elif isinstance(item, requests.Likelihood):
            subject = variable(model, item.variable)
            weights = listed_numbers(model, subject, item.weights, is_distribution=False)
            try:
                found.append(events.Likelihood(subject, weights))
                require_likelihood_in_range(weights)
            except Error as error:
                raise error.at(item.span) from None
        else:
            found.append(event(model, item))
    return found


def parameter(model: Model, name: requests.Name | requests.Named) -> str:
    if name.text.lower() in ("nan", "inf", "infinity") and name.text not in model.parameters:
        raise Error(f"{name.text} is not a finite number", _NUMBER_HINT, name.span)
    try:
        model.parameter(name.text)
    except Error as error:
        raise error.at(name.span) from None
    return name.text


def _formula(model: Model, value: requests.Expression) -> Formula:
    if isinstance(value, requests.Number):
        return value.value
    if isinstance(value, requests.Operations):
        rest = tuple((sign, _formula(model, part)) for sign, part in value.rest)
        return Chain(_formula(model, value.first), rest)
    assert isinstance(value, requests.Name)
    if isinstance(model.parameters.get(value.text), NamedQuestion):
        raise Error(
            f"{value.text} is asked at each use, so no table, likelihood or `within` can use it",
            "store an answer instead, as in let base = P(A=1)",
            value.span,
        )
    if value.text in model.parameters or value.text.lower() in ("nan", "inf", "infinity"):
        return parameter(model, value)
    hint = REST_HINT if value.is_word("rest") else _NUMBER_HINT
    if near := nearest(value.text, model.parameters):
        hint = f"did you mean {near}?"
    raise Error(f"{spell_name(value.text)} is not a number or a parameter", hint, value.span)


def number(model: Model, value: requests.Cells) -> Fraction:
    """One that uses a parameter is `Derived`, and so can follow it."""
    if isinstance(value, requests.Number) and len(value.text) <= requests.LONG_NUMBER:
        return value.value
    if isinstance(value, requests.List):
        raise Error("one number is needed here, not a list", "for example: 0.8", value.span)
    formula = _formula(model, value)
    try:
        result = derived(formula, model.parameters)
    except Error as error:
        raise error.at(value.span) from None
    return result if names_in(formula) else Fraction(result)


def listed_numbers(
    model: Model,
    of: Variable,
    cells: requests.List,
    is_distribution: bool,
    order: Sequence[int] | None = None,
) -> list[Fraction]:
    """One number for each state, in `order`, which is the declared one unless given."""
    entries = cells.entries
    if any(entry.state for entry in entries):
        named = _by_state(of, cells)
        values = [named[position] for position in order or range(of.size)]
    elif len(entries) != of.size:
        raise Error(
            f"this list has {plural(len(entries), 'entry', 'entries')}, "
            f"but {of} has {plural(of.size, 'state')}",
            "write decimals with a point, as in [0.9, 0.1]: a comma separates entries"
            if len(entries) > of.size and _has_decimal_commas(entries)
            else f"give one number for each of {listing(map(spell_state, of.states))}",
            cells.span,
        )
    else:
        values = [entry.value for entry in entries]

    rests = [
        v for v in values if is_distribution and isinstance(v, requests.Name) and v.is_word("rest")
    ]
    if not rests:
        return [number(model, value) for value in values]
    if len(rests) > 1:
        raise Error("a row can use `rest` only once", "give the others as numbers", rests[1].span)
    numbers = [Fraction(0) if value is rests[0] else number(model, value) for value in values]
    if sum(numbers) > 1:
        raise Error(
            f"the other entries sum to {float(min(sum(numbers), 10**308)):.10g}, "
            "which leaves no rest",
            "make them sum to 1 or less",
            cells.span,
        )
    numbers[values.index(rests[0])] = remainder(numbers)
    return numbers


def _by_state(
    of: Variable, cells: requests.List
) -> dict[int, requests.Number | requests.Name | requests.Operations]:
    named = {}
    for label, value in cells.entries:
        if label is None:
            raise Error("this entry has no state, but others do", "name all or none", value.span)
        if (position := state(of, label)) in named:
            raise Error(f"{of.spell(position)} is given twice", "remove one", label.span)
        named[position] = value
    missing = [spell_state(name) for at, name in enumerate(of.states) if at not in named]
    if missing:
        raise Error(
            f"this list has no entry for {listing(missing)}",
            f"name every state of {of}, even with a 0",
            cells.span,
        )
    return named


def _has_decimal_commas(entries: Sequence[requests.Entry]) -> bool:
    return any(
        before.text.isdigit() and after.text.isdigit() and after.span[0] == before.span[1] + 1
        for (_, before), (_, after) in pairwise(entries)
        if isinstance(before, requests.Number) and isinstance(after, requests.Number)
    )
