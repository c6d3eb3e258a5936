"""What every topic of the Python API stands on."""

import sys
import traceback
import warnings
from collections.abc import Callable, Iterable
from types import FrameType
from typing import TYPE_CHECKING, Any

from bnql.data.settings import ColumnChoice, Reading, WeightKind
from bnql.errors import Level, Warning
from bnql.fronts import arguments
from bnql.fronts.arguments import Findings, Names
from bnql.inference.workspace import Workspace
from bnql.model.events import Finding
from bnql.model.time.editing import whole_name
from bnql.model.variable import Variable

if TYPE_CHECKING:
    from bnql.language.evaluator import Evaluator

Blanks = str | float | Iterable[str | float]


def warn(level: Level, message: str) -> None:
    if level == "warning":
        # It is shown at the line that called BNQL, however deep it arose.
        frames = enumerate(traceback.walk_stack(sys._getframe()), 1)
        outside = (at for at, (frame, _) in frames if not _is_ours(frame))
        warnings.warn(message, Warning, stacklevel=next(outside, 1))
    elif level == "notice":
        import logging

        logging.getLogger("bnql").info(message)


def reading_of(
    weight: ColumnChoice = None,
    weight_kind: WeightKind | None = None,
    by: ColumnChoice = None,
    step: str | None = None,
    blank: Blanks = (),
) -> Reading:
    blanks = blank if isinstance(blank, Iterable) and not isinstance(blank, str) else [blank]
    return Reading(weight, weight_kind, by, step, [str(one) for one in blanks if one is not None])


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("bnql.")


class Base:
    workspace: Workspace

    def _evaluator(self, workspace: Workspace | None = None) -> "Evaluator":
        # Imported late, so that a program which passes no text never pays for the parser.
        from bnql.language.evaluator import Evaluator

        evaluator = Evaluator(workspace or self.workspace, warn)
        evaluator.is_shared = True
        return evaluator

    def _ask_unrolled(self, method: Callable[..., Any], values: Any, keywords: Any) -> Any:
        from bnql.api import unrolled

        return unrolled.ask(self, method, values, keywords)

    def _findings(self, given: Findings) -> list[Finding]:
        if not self.workspace.model.timed:
            return arguments.keyword_findings(self.workspace.model, given)
        from bnql.api import unrolled

        return unrolled.findings(self.workspace, given)

    def _for_table(self, names: Names) -> Names:
        """Steps and lags join the template as a table first names them."""
        if not self.workspace.model.timed:
            return names
        from bnql.api import unrolled

        return unrolled.for_table(self.workspace, names)

    def _whole(self, name: str) -> Variable:
        """Where no step is needed, Rain stands for Rain[t]."""
        return self.workspace.model.variable(whole_name(self.workspace.model, name))

    def _variables(self, *names: Names) -> list[Variable]:
        return arguments.variables(self.workspace.model, *names)
