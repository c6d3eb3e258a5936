"""From rows of data to a model, and how good it is."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bnql.api.base import Base, Blanks, reading_of, warn
from bnql.data.settings import ColumnChoice, WeightKind
from bnql.errors import Error
from bnql.fronts.arguments import Names, flat
from bnql.methods import changes

if TYPE_CHECKING:
    from bnql.answers.learned import LearnReport
    from bnql.answers.validation import Validation
    from bnql.learning.scores import Score
    from bnql.learning.structure import Method

Arcs = Iterable[tuple[str | None, str | None]]


def _columns(names: Names | None) -> list[str]:
    return [] if names is None else list(map(str, flat([names])))


def _arcs(arcs: Any, keyword: str) -> list[tuple[str | None, str | None]]:
    pairs = [] if arcs is None else list(arcs) if isinstance(arcs, Iterable) else [arcs]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise Error(f"{keyword} takes a list of pairs", f'write {keyword}=[("Parent", "Child")]')
    return [(_end(parent), _end(child)) for parent, child in pairs]


def _end(name: object) -> str | None:
    return None if name in (None, "*") else str(name)


class Learning(Base):
    @changes
    def learn(
        self,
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
        blank: Blanks = (),
        folds: int | None = None,
        by: ColumnChoice = None,
    ) -> "LearnReport":
        """Make variables, arcs and tables from a frame, a dict of columns or a file's path.

        Declared variables keep their states, and declared tables their parents. `require` and
        `forbid` list (parent, child) pairs; in `forbid`, "*" is any variable. With a `target`,
        `folds` first cross-validates all of it. `weight`, `by` and `blank` are as in `fit`.
        """
        from bnql.commands.learn import learning

        settings = learning.Settings(
            None if target is None else str(target),
            method,
            score,
            bins,
            _columns(ignore),
            _arcs(require, "require"),
            _arcs(forbid, "forbid"),
            max_parents,
            folds,
            reading_of(weight, weight_kind, by, blank=blank),
        )
        return learning.learn(self.workspace, rows, settings, warn)

    @changes
    def add_variables_from(
        self,
        rows: Any,
        *,
        bins: int | None = None,
        ignore: Names | None = None,
        weight: ColumnChoice = None,
        weight_kind: WeightKind | None = None,
        blank: Blanks = (),
    ) -> list[str]:
        """Declare a variable for each column, as `learn` would, and return the new names."""
        from bnql.commands.learn import learning

        reading = reading_of(weight, weight_kind, blank=blank)
        settings = learning.Settings(bins=bins, ignore=_columns(ignore), reading=reading)
        return learning.add_variables(self.workspace, rows, settings, warn)

    def validate(
        self,
        target: str,
        rows: Any,
        *,
        weight: ColumnChoice = None,
        weight_kind: WeightKind | None = None,
        blank: Blanks = (),
    ) -> "Validation":
        """Score the model as it stands, on the rows whose target is filled."""
        from bnql.commands.learn import validating
        from bnql.commands.rows import timing

        variable = timing.row_names(self.workspace.model).variable(target)
        reading = reading_of(weight, weight_kind, blank=blank)
        return validating.validate(self.workspace, variable, rows, reading, warn)
