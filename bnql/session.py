"""The Python API. Its methods are in `api/`, by topic."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from bnql.api.asking import Asking
from bnql.api.base import Blanks, warn
from bnql.api.bridges import Bridges
from bnql.api.building import Building
from bnql.api.decisions import Decisions
from bnql.api.editing import Editing
from bnql.api.files import Files
from bnql.api.learning import Arcs, Learning
from bnql.api.observing import Observing
from bnql.api.rows import Rows
from bnql.api.structure import Structure
from bnql.api.text import Text
from bnql.api.what_if import WhatIf
from bnql.data.settings import ColumnChoice, WeightKind
from bnql.display.blocks import Block, Look
from bnql.display.shown import Shown
from bnql.engine.deadline import time_limit
from bnql.engine.isolation import isolated
from bnql.engine.running.tasks import Runtime
from bnql.errors import Error, Source, Tell, out_of_memory
from bnql.formats.files import PathLike
from bnql.fronts.arguments import Names
from bnql.inference.limits import Limits
from bnql.inference.workspace import Workspace
from bnql.methods import public_methods
from bnql.model.network import Model

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from bnql.learning.scores import Score
    from bnql.learning.structure import Method


@public_methods
class Session(
    WhatIf,
    Text,
    Files,
    Structure,
    Building,
    Editing,
    Observing,
    Asking,
    Decisions,
    Rows,
    Learning,
    Bridges,
    Shown,
):
    """A model, what has been observed, and the plans made so far.

    Several threads may ask questions at once, as long as none changes the session.
    """

    def __init__(
        self,
        *,
        memory: float | str | None = None,
        max_cost: float | None = None,
        executor: "Executor | None" = None,
        time_limit: float | None = None,
    ) -> None:
        self.workspace = Workspace(Limits(memory, max_cost, Runtime(executor), None, time_limit))
        if time_limit is not None:  # so that the first text does not pay for the parser
            self._evaluator().run(Source("", ""))

    def __copy__(self) -> "Session":
        """One that changes independently."""
        twin, workspace = Session(), self.workspace
        twin.workspace = Workspace(workspace.limits)
        twin.workspace.replace_model(workspace.model.copy(), workspace.observations)
        twin.workspace.journal.clear()
        return twin

    def blocks(self, look: Look) -> Iterator[Block]:
        from bnql.commands.summaries import model_summary

        return model_summary(self.workspace).blocks(look)


class Settings(TypedDict, total=False):
    """The keyword arguments of `Session`."""

    memory: float | str | None
    max_cost: float | None
    executor: "Executor | None"
    time_limit: float | None


@isolated
def _opened(fill: Callable[[Session], object], **settings: Unpack[Settings]) -> Session:
    """A new session, which starts with nothing to undo."""
    session = Session(**settings)
    try:
        with time_limit(session.workspace.limits.time_limit):
            fill(session)
    except MemoryError:
        raise out_of_memory() from None
    session.workspace.journal.clear()
    return session


def load(path: PathLike, **settings: Unpack[Settings]) -> Session:
    """A new session with the network in a file, or with a `.bnql` script run in it.

    It takes the keywords of `Session`: memory, max_cost, executor and time_limit.
    """
    return _opened(lambda session: session.load(path), **settings)


def loads(text: str, format: str = "bnql", **settings: Unpack[Settings]) -> Session:
    """A new session from the text of a network or a script. It touches no file."""
    return _opened(lambda session: session._loads(text, format), **settings)


def learn(
    rows: Any,
    *,
    target: str | None = None,
    method: "Method | None" = None,
    score: "Score" = "bic",
    bins: int | None = None,
    ignore: Names | None = None,
    require: Arcs | None = None,
    forbid: Arcs | None = None,
    max_parents: int | None = None,
    weight: ColumnChoice = None,
    weight_kind: WeightKind | None = None,
    by: ColumnChoice = None,
    blank: Blanks = (),
    folds: None = None,
    **settings: Unpack[Settings],
) -> Session:
    """A new session with a model learned from rows. `Session.learn` also gives the report."""
    if folds is not None:
        raise Error(
            "bnql.learn returns a session, so the scores of its folds would be lost",
            "write session = bnql.Session(), and report = session.learn(rows, target=..., folds=5)",
        )

    def fill(session: Session) -> None:
        session.learn(
            rows,
            target=target,
            method=method,
            score=score,
            bins=bins,
            ignore=ignore,
            require=require,
            forbid=forbid,
            max_parents=max_parents,
            weight=weight,
            weight_kind=weight_kind,
            by=by,
            blank=blank,
        )

    return _opened(fill, **settings)


def _bridged(
    convert: Callable[[Any, Tell, Limits], Model], network: Any, **settings: Unpack[Settings]
) -> Session:
    def fill(session: Session) -> None:
        session.workspace.replace_model(convert(network, warn, session.workspace.limits))

    return _opened(fill, **settings)


def from_pgmpy(model: Any, **settings: Unpack[Settings]) -> Session:
    """A new session with a copy of a pgmpy network."""
    from bnql.commands.files import bridges

    return _bridged(bridges.from_pgmpy, model, **settings)


def from_pyagrum(net: Any, **settings: Unpack[Settings]) -> Session:
    """A new session with a copy of a pyAgrum network."""
    from bnql.commands.files import bridges

    return _bridged(bridges.from_pyagrum, net, **settings)
