"""How a statement wants its rows read."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from bnql.errors import Error
from bnql.spelling import quote, spell_name

# A column's name, False for none, or None to go by the columns' names.
ColumnChoice = str | bool | None
WeightKind = Literal["counts", "sampling"]

_NAMES_OF_COUNTS = ("numcases", "count", "counts", "freq", "frequency", "n")


class Reading(NamedTuple):
    weight: ColumnChoice = None
    weight_kind: WeightKind | None = None
    by: ColumnChoice = None  # the column that groups the rows, into sequences or for folds
    step: str | None = None  # the column that orders the rows of a sequence
    blank: Sequence[str] = ()  # further cells that are blanks

    def checked(self) -> "Reading":
        for word in ("weight", "by", "step"):
            if not isinstance(value := getattr(self, word), str | None) and value is not False:
                raise Error(f"`{word}` takes a column's name, or False for none, not {value!r:.60}")
        if self.weight_kind not in (None, *get_args(WeightKind)):
            raise Error(
                f"there is no weight_kind {self.weight_kind!r:.60}", "use counts or sampling"
            )
        if self.weight_kind and not self.weight:
            raise Error(f"`{self.weight_kind}` goes with a weight", "name its column with `weight`")
        return self

    @property
    def kind(self) -> WeightKind | None:
        """What the weights are: as stated, or as their column's name shows."""
        is_count = not self.weight or str(self.weight).strip().casefold() in _NAMES_OF_COUNTS
        return self.weight_kind or ("counts" if is_count else None)

    def require_kind(self) -> None:
        if self.kind is None:
            name = spell_name(str(self.weight))
            raise Error(
                f"the weight {name} may count cases, or may be a sampling weight",
                f"write `weight {name} counts` if each row stands for so many cases that were "
                f"seen, and otherwise `weight {name} sampling` (in Python, "
                f"weight_kind={quote('counts')} or {quote('sampling')})",
            )
