"""Turns the names, findings and options that a session's methods take into the model's own."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, TypedDict

from bnql.commands.declare.arrays import by_state
from bnql.errors import Error, suggest
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Eliminate, Options, Order
from bnql.inference.orders import ORDER_NAMES
from bnql.inference.workspace import Workspace
from bnql.model.events import Among, Event, Finding, Intervention, Is, Likelihood
from bnql.model.network import Model
from bnql.model.subnormal import require_likelihood_in_range
from bnql.model.variable import Variable, is_missing, require_distinct

Names = str | Iterable[str]
States = Mapping[str, object]
Weights = Mapping[str, Sequence[float] | Mapping[Any, float]]


class Findings(TypedDict, total=False):
    evidence: States | None
    likelihood: Weights | None
    do: States | None


class Terms(Findings, total=False):
    """The keyword arguments that every numeric question takes."""

    order: Names | None
    eliminate: Names | None
    unpruned: bool
    exact: bool
    optimal: bool


_DEFAULT_OPTIONS = Options()


class NeedsPolicy(Exception):
    """A question has optimal=True. It is asked again, once the open decisions have their tables.

    As an exception, this costs the other questions nothing.
    """


def flat(groups: Iterable[Any]) -> list[Any]:
    """Each group is a name or a list of them."""
    listed = []
    for one in groups:
        is_single = isinstance(one, str | Mapping) or not isinstance(one, Iterable)
        listed += [one] if is_single else list(one)
    return listed


def variables(model: Model, *names: Names) -> list[Variable]:
    found = []
    for one in names:
        if isinstance(one, str) or not isinstance(one, Iterable):
            found.append(model.variable(one))
        elif isinstance(one, Mapping):
            raise Error(
                "expected names of variables, not a dict", "pass findings as evidence={...}"
            )
        else:
            found += map(model.variable, one)
    if len(found) > 1:
        require_distinct(found, "here")
    return found


def targets(model: Model, names: Sequence[Names]) -> list[Variable]:
    if len(names) == 1 and type(names[0]) is str:
        return [model.variable(names[0])]
    if found := variables(model, *names):
        return found
    raise Error("name at least one variable")


def state_names(states: Iterable[object]) -> list[str]:
    if isinstance(states, str | Set) or not isinstance(states, Iterable):
        raise Error("states are given as a list, in order", 'for example: ["no", "yes"]')
    listed = list(states)
    if any(map(is_missing, listed)):
        raise Error("a missing value cannot be a state", "drop None and NaN from the list")
    return list(map(str, listed))


def _items(model: Model, given: Mapping[str, Any] | None) -> list[tuple[Variable, Any]]:
    if given is None:
        return []
    if not hasattr(given, "items"):
        raise Error("findings are given as a dict by variable", 'for example: {"Rain": "yes"}')
    return [(model.variable(name), value) for name, value in given.items()]


def _event(variable: Variable, value: object) -> Event:
    if isinstance(value, Set):
        return Among(variable, [variable.position(one) for one in value])
    if isinstance(value, list | tuple | dict):
        raise Error(
            f"{variable} has no state that is a {type(value).__name__}",
            "for any of several states pass a set, and for weights use likelihood=",
        )
    return Is(variable, variable.position(value))


def events(model: Model, states: States | None) -> list[Event]:
    return [_event(*item) for item in _items(model, states)]


def findings(
    model: Model, states: States | None, likelihood: Weights | None, do: States | None
) -> list[Finding]:
    return [
        *(
            Intervention(variable, variable.position(value))
            for variable, value in _items(model, do)
        ),
        *events(model, states),
        *(_likelihood(variable, weights) for variable, weights in _items(model, likelihood)),
    ]


def _likelihood(variable: Variable, weights: Any) -> Likelihood:
    found = Likelihood(variable, by_state(variable, weights, f"the likelihood for {variable}"))
    require_likelihood_in_range(found.weights)
    return found


def keyword_findings(
    model: Model, given: Findings, known: Set[str] = Findings.__optional_keys__
) -> list[Finding]:
    for keyword in given.keys() - known:
        hint = suggest(keyword, sorted(known), str, "the keywords are")
        raise Error(f"there is no keyword argument {keyword}", hint)
    return findings(model, given.get("evidence"), given.get("likelihood"), given.get("do"))


def evidence(
    workspace: Workspace,
    given: Findings,
    conditions: Sequence[Variable],
    known: Set[str] = Findings.__optional_keys__,
) -> Evidence:
    return workspace.evidence(keyword_findings(workspace.model, given, known), conditions)


def terms(
    workspace: Workspace, given: Terms, conditions: Sequence[Variable] = ()
) -> tuple[Evidence, Options]:
    model, states = workspace.model, given.get("evidence")
    if type(states) is dict and len(given) == 1 and not workspace.observations:
        # Names and states as they are declared, the usual case, need no objects made.
        plain, by_name = Evidence(model), model.by_name
        try:
            for name, state in states.items():
                variable = by_name[name]
                plain.fixed[variable.index] = variable.positions[state]
        except (KeyError, TypeError):
            pass
        else:
            if not model.decision_indices:
                return plain, _DEFAULT_OPTIONS
    if given.get("optimal"):
        raise NeedsPolicy
    unpruned, exact = bool(given.get("unpruned")), bool(given.get("exact"))
    options = Options(_order(model, given.get("order"), given.get("eliminate")), unpruned, exact)
    return evidence(workspace, given, conditions, Terms.__optional_keys__), options


def _order(model: Model, order: Names | None, eliminate: Names | None) -> Order:
    if eliminate is not None:
        if order is not None:
            raise Error("order= and eliminate= both give the order", "keep one of them")
        return Eliminate(tuple([variable.index for variable in variables(model, eliminate)]))
    if order is not None and not isinstance(order, str):
        return tuple([variable.index for variable in variables(model, order)])
    if order is not None and order not in ORDER_NAMES:
        hint = suggest(order, ORDER_NAMES, str, "give a list of variables, or one of")
        raise Error(f"there is no heuristic {order}", hint)
    return order
