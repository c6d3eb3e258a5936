"""What all the public methods of a session have in common."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, get_args

from bnql.engine.deadline import time_limit
from bnql.engine.isolation import isolated
from bnql.errors import out_of_memory
from bnql.fronts.arguments import NeedsPolicy

Class = TypeVar("Class", bound=type)
Method = TypeVar("Method", bound=Callable[..., Any])

_KEYWORDS = {
    "evidence": (None, 'states seen, as {"A": "x", "B": {"u", "v"}}'),
    "likelihood": (None, 'a weight for each state, as {"A": [4, 1]}'),
    "do": (None, 'interventions, as {"A": "x"}'),
    "order": (None, "the elimination order: a list of variables, or a heuristic's name"),
    "eliminate": (None, "variables to eliminate first, as listed"),
    "unpruned": (False, "keep the buckets that cannot affect the answer"),
    "optimal": (False, "the open decisions follow the best policy"),
    "exact": (False, "compute in fractions"),
}


def changes(method: Method) -> Method:
    """Mark a method that changes the session: it does so whole or not at all, and can be undone."""
    vars(method)["changes"] = True
    return method


def by_statement(method: Method) -> Method:
    """Mark a method whose statements each have the time limit to themselves."""
    vars(method)["by_statement"] = True
    return method


def takes_text(method: Method) -> Method:
    """Mark a method whose question is BNQL text."""
    vars(method)["takes_text"] = True
    return method


def public_methods(owner: Class) -> Class:
    """Each keeps to the time limit, raises only BNQL's errors, and shows `help` its keywords.

    Inherited methods become the owner's own, so that `help` lists them together.
    """
    for name, method in inspect.getmembers_static(owner):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(owner, name, _with_keywords_shown(_guarded(method)))
        elif name == "__copy__":
            setattr(owner, name, _settled(method))
        elif isinstance(method, property) and method.fget:
            setattr(owner, name, method.getter(_settled(method.fget)))
    return owner


def _settled(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @wraps(read)
    @isolated
    def settled(self: Any) -> Any:
        self.workspace.journal.settle()
        return read(self)

    return settled


def _guarded(method: Callable[..., Any]) -> Callable[..., Any]:
    is_change, is_timed = hasattr(method, "changes"), not hasattr(method, "by_statement")
    # One that takes findings asks a question. Those that take text unroll for themselves.
    asks = method.__code__.co_flags & inspect.CO_VARKEYWORDS and not hasattr(method, "takes_text")

    @isolated
    @wraps(method)
    def guarded(self: Any, *values: Any, **keywords: Any) -> Any:
        try:
            workspace = self.workspace
            workspace.journal.settle()
            if workspace.model.timed and asks:
                work = partial(self._ask_unrolled, method, values, keywords)
            elif not is_change and workspace.limits.time_limit is None:
                return method(self, *values, **keywords)
            else:
                work = partial(method, self, *values, **keywords)
            with time_limit(self.workspace.limits.time_limit if is_timed else None):
                return self.workspace.step(work) if is_change else work()
        except MemoryError:
            raise out_of_memory() from None
        except NeedsPolicy:
            del keywords["optimal"]
        return _optimally(self, method, *values, **keywords)

    return guarded


@_guarded
def _optimally(self: Any, method: Callable[..., Any], /, *values: Any, **keywords: Any) -> Any:
    return self._optimally(method, *values, **keywords)


def _with_keywords_shown(method: Any) -> Any:
    signature = inspect.signature(method)
    *parameters, last = signature.parameters.values()
    if last.kind is last.VAR_KEYWORD:
        [typed_dict] = get_args(last.annotation)
        lines = [inspect.getdoc(method) or "", ""]
        for name in typed_dict.__annotations__:
            default, meaning = _KEYWORDS[name]
            parameters.append(inspect.Parameter(name, last.KEYWORD_ONLY, default=default))
            lines.append(f"{name}: {meaning}")
        method.__signature__ = signature.replace(parameters=parameters)
        method.__doc__ = "\n".join(lines)
    return method
