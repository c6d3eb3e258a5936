"""The arguments of a call on a model with time: ranges spelled out, and the steps noted."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial
from typing import Any

from bnql.errors import Error
from bnql.fronts import arguments
from bnql.inference.time.mentions import Mentions, Need, require_one_each
from bnql.inference.workspace import Workspace
from bnql.language import steps
from bnql.model.events import Finding
from bnql.model.network import Model
from bnql.model.time.timeline import Timeline, read_name
from bnql.model.variable import Variable, is_missing

# Their answers depend only on the variables that they mention.
_LOCAL = {"posterior", "probability", "partition", "map", "entropy", "mean", "sd", "why"}
_WHOLE_TERMS = ("order", "eliminate", "unpruned", "exact", "optimal")


def ask(session: Any, method: Callable[..., Any], values: Sequence[Any], terms: Any) -> Any:
    """Call a method on a twin of the session that has the unrolled model."""
    mentions, name = Mentions(session.workspace), method.__name__
    values = [_spelled_out(mentions, one) for one in values]
    terms = {key: _spelled_out(mentions, one, key == "likelihood") for key, one in terms.items()}
    is_local = name in _LOCAL or (name == "marginals" and bool(values))
    if name == "information":
        is_local = (len(values) > 1 and values[1] is not None) or terms.get("among") is not None
    is_local = is_local and not any(terms.get(key) for key in _WHOLE_TERMS)
    twin = object.__new__(type(session))
    twin.workspace = mentions.unrolled(Need.MENTIONED if is_local else Need.EVERY_STEP)
    return method(twin, *values, **terms)


def findings(workspace: Workspace, given: arguments.Findings) -> list[Finding]:
    """To be observed, or supposed."""
    mentions = Mentions(workspace)
    spelled: Any = {k: _spelled_out(mentions, one, k == "likelihood") for k, one in given.items()}
    return arguments.keyword_findings(mentions.observable(), spelled)


def forgotten(workspace: Workspace, names: Sequence[arguments.Names]) -> list[Variable]:
    mentions = Mentions(workspace)
    listed = _each(partial(steps.to_forget, mentions), names)
    return arguments.variables(mentions.observable(), listed)


def around(workspace: Workspace, name: str) -> Model:
    """For a numbered step, an unrolling that has all its neighbours. Otherwise the template."""
    model = workspace.model
    found = read_name(model, name) if isinstance(name, str) else None
    if not found or (step := found[1].step) is None:
        return model
    mentions = Mentions(workspace)
    mentions.step(found[0], step + Timeline(model).lag)
    return mentions.unrolled(Need.EVERY_STEP).model


def for_table(workspace: Workspace, names: arguments.Names) -> list[str]:
    """The names, with any new step or lag among them added to the template."""
    return _each(partial(steps.for_table, Mentions(workspace)), [names])


def _each(read: Callable[[str], list[str]], groups: Iterable[Any]) -> list[Any]:
    """What is no text stays, for the error that it gets when it is looked up."""
    names = arguments.flat(groups)
    return [one for name in names for one in (read(name) if isinstance(name, str) else [name])]


def _spelled_out(mentions: Mentions, value: Any, has_weights: bool = False) -> Any:
    if isinstance(value, str):
        names = mentions.names(value)
        return names[0] if len(names) == 1 else names
    if hasattr(value, "items"):
        return _by_step(mentions, value, has_weights)
    if isinstance(value, Iterable):
        return _each(mentions.names, [value])
    return value


def _by_step(mentions: Mentions, given: Any, has_weights: bool) -> dict[Any, Any]:
    """A range takes one value for all its steps, or a list with None where nothing was seen."""
    model, spelled = mentions.workspace.model, {}
    for key, value in given.items():
        found = read_name(model, key) if isinstance(key, str) else None
        if not found or found[1].last is None:
            pairs = [(mentions.names(key)[0] if found else key, value)]
        elif (each := _listed(value, has_weights)) is None:
            pairs = [(name, value) for name in mentions.names(key)]
        else:
            general, numbers = found[0], found[1].steps
            require_one_each(key, len(numbers), len(each))
            pairs = [
                (mentions.step(general, step), one)
                for step, one in zip(numbers, each)
                if not _is_unseen(general, one)
            ]
        for name, one in pairs:
            if name in spelled:
                raise Error(f"{name} is given twice", "let the ranges not overlap")
            spelled[name] = one
    return spelled


def _listed(value: Any, has_weights: bool) -> list[Any] | None:
    if isinstance(value, str | Set | Mapping) or not isinstance(value, Iterable):
        return None
    each = list(value)
    is_one_likelihood = has_weights and not any(isinstance(one, Iterable) for one in each)
    return None if is_one_likelihood and not any(map(is_missing, each)) else each


def _is_unseen(variable: Variable, value: object) -> bool:
    is_mark = isinstance(value, str) and value == "?" and value not in variable.positions
    return is_mark or is_missing(value)
