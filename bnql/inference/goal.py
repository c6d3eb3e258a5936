"""What a question asks of the solver."""

from collections.abc import Callable
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from bnql.engine.arrays import Scope
from bnql.engine.plan import Plan
from bnql.inference.reduction import Reduction


class Eliminate(NamedTuple):
    """An order in which these variables go first, as listed, and the rest follow."""

    first: tuple[int, ...]


# A heuristic's name, variables from the last eliminated to the first, or those that go first.
Order = str | tuple[int, ...] | Eliminate | None

NEVER: Final = 0
IF_COSTLY: Final = 1
ALWAYS: Final = 2


class Options(NamedTuple):
    order: Order = None
    unpruned: bool = False
    exact: bool = False


DEFAULT_OPTIONS: Final = Options()


@final
class Goal:
    """What a question wants of the engine."""

    def __init__(
        self,
        *,
        proportional: bool = False,
        keeps_targets: bool = False,
        maximise: bool = False,
        extend: Callable[[Plan, Reduction, Scope], None] | None = None,
        runs: float = 1.0,
        as_declared: bool = False,
        draws: bool = False,
        drafts: i64 = NEVER,
        titles: tuple[str, ...] = (),
    ) -> None:
        self.proportional = proportional  # the result will be normalised
        self.keeps_targets = keeps_targets  # otherwise they are eliminated like the rest
        self.maximise = maximise  # over the targets
        self.extend = extend  # adds a backward pass
        self.runs = runs  # the whole work, in forward passes
        self.as_declared = as_declared  # the tables are read again, so none is merged or sliced
        self.draws = draws  # states are drawn at random afterwards, one variable at a time
        # Draws and ranked states can be read from simplified tables, but derivatives cannot.
        self.simplifies = not as_declared or draws or maximise
        self.drafts = drafts  # when to stop at a quick plan, which only serves to judge costs by
        self.titles = titles  # of the last inputs, if they are neither tables nor findings


POSTERIOR = Goal(proportional=True, keeps_targets=True)
JOINT = Goal(keeps_targets=True)
