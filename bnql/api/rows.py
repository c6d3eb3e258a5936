"""Rows of data, in and out."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from bnql.api.base import Base, Blanks, reading_of, warn
from bnql.data.settings import ColumnChoice, WeightKind
from bnql.engine.arrays import Array
from bnql.fronts import arguments
from bnql.fronts.arguments import Names
from bnql.methods import changes

if TYPE_CHECKING:
    from bnql.answers.fit import FitReport


class Rows(Base):
    @overload
    def predict(
        self,
        targets: str,
        rows: Any,
        *,
        each: bool = False,
        by: ColumnChoice = None,
        step: str | None = None,
        blank: Blanks = (),
        smoothed: bool = False,
    ) -> Array: ...

    @overload
    def predict(
        self,
        targets: Iterable[str],
        rows: Any,
        *,
        each: bool = False,
        by: ColumnChoice = None,
        step: str | None = None,
        blank: Blanks = (),
        smoothed: bool = False,
    ) -> dict[str, Array]: ...

    def predict(
        self,
        targets: Names,
        rows: Any,
        *,
        each: bool = False,
        by: ColumnChoice = None,
        step: str | None = None,
        blank: Blanks = (),
        smoothed: bool = False,
    ) -> Array | dict[str, Array]:
        """An array of rows by states; for a list of targets, a dict of them.

        `rows` is a pandas, polars or Arrow table, a dict of columns, or a file's path. The targets'
        own cells are left out; with `each`, a target uses those of the other targets.

        In a model with time, each row is the next step of the sequence named in the column `by`.
        It is given the rows up to itself, or if `smoothed` all those of its sequence. `step` names
        a column of numbers or dates that orders the rows, and `blank` lists further blanks.
        """
        from bnql.commands.rows import actions, scoring, timing

        variables = arguments.targets(timing.row_names(self.workspace.model), [targets])
        reading = reading_of(by=by, step=step, blank=blank)
        scorer = scoring.RowScorer(self.workspace, variables, reading, warn, each, bool(smoothed))
        results = actions.predict(self.workspace, scorer, rows)
        named = {variable.name: result for variable, result in zip(variables, results)}
        return results[0] if isinstance(targets, str) else named

    @changes
    def fit(
        self,
        rows: Any,
        *,
        only: Names | None = None,
        prior: float | None = None,
        weight: ColumnChoice = None,
        weight_kind: WeightKind | None = None,
        seed: int = 0,
        max_rounds: int = 1000,
        target: str | None = None,
        folds: int | None = None,
        by: ColumnChoice = None,
        step: str | None = None,
        blank: Blanks = (),
    ) -> "FitReport":
        """Estimate tables. A row builds on its earlier cases, or counts as `prior` cases per state.

        `weight` names a column of "counts" or "sampling" weights, as `weight_kind` says; False
        means that there is none. `seed` and `max_rounds` concern EM. With a `target` and `folds`,
        the report gains a cross-validation, in which rows with one value of `by` share a fold.
        `blank`, and in a model with time `by` and `step`, are as in `predict`.
        """
        from bnql.commands.rows import actions, timing
        from bnql.learning.families import FitSettings

        model = timing.row_names(self.workspace.model)
        chosen = None if only is None else arguments.variables(model, only)
        asked = None if target is None else model.variable(target)
        settings = FitSettings(chosen, prior, seed, max_rounds)
        reading = reading_of(weight, weight_kind, by, step, blank)
        return actions.fit(self.workspace, rows, settings, reading, warn, asked, folds)

    def sample(
        self, count: int, seed: int | None = None, *, steps: int | None = None
    ) -> dict[str, list[Any]]:
        """Exact samples given the observations, as a column of states for each variable.

        From a model with time: `count` sequences of so many `steps`, numbered in the columns
        "sequence" and "t".
        """
        from bnql.commands.rows import actions

        return actions.sample(self.workspace, count, seed, steps)
