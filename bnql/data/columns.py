"""What each column of a table is for, and its cells as cases."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnql.data import weights
from bnql.data.cells import UNKNOWN, Coder, match_columns
from bnql.data.cleaning import without_blanks, without_totals
from bnql.data.encoded import codes_of, values_of
from bnql.data.sequences import Sequencer
from bnql.data.settings import Reading
from bnql.errors import Tell
from bnql.model.cases import BLANK, Cases
from bnql.model.network import Model
from bnql.model.variable import Variable
from bnql.spelling import listing, plural, quote


class Wanted(NamedTuple):
    """What a statement wants from a table."""

    model: Model
    tell: Tell
    reading: Reading = Reading(weight=False)
    ignored: Sequence[Variable] = ()
    unchecked: Sequence[Variable] = ()  # of these, it only matters which cells are blank
    timed: frozenset[int] = frozenset()  # the variables with time; if any, each row is a step
    takes_new_values: bool = False  # as blanks, where a variable's states were learned
    drops_totals: bool = False


def _with_numbers(coder: Coder, points_in_doubt: bool) -> Coder:
    if coder.variable.scale is None or not coder.variable.takes_numbers:
        return coder
    from bnql.data.binning import Binner

    return Binner(coder.variable, coder.column, points_in_doubt)


class Roles:
    def __init__(
        self, header: Sequence[str], request: Wanted, points_in_doubt: bool = False
    ) -> None:
        self._points_in_doubt = points_in_doubt
        coders = match_columns(header, request.model, request.tell)
        self._header, self._request, reading = header, request, request.reading
        self._variables = {at: one.variable for at, one in coders.items()}
        self._coders = {
            at: _with_numbers(one, points_in_doubt)
            for at, one in coders.items()
            if one.variable not in request.ignored
        }
        self.others = [at for at in range(len(header)) if at not in coders]
        self._weight = weights.weight_column(header, coders, reading.weight)
        self._sequencer = None
        if request.timed:
            are_steps = any(one.variable.index in request.timed for one in coders.values())
            self._sequencer = Sequencer(header, coders, reading, request.tell, are_steps)
        self._new: dict[Variable, str] = {}  # the first value that each had not learned
        self._new_cells = 0
        is_open = reading.weight is None and self._weight is None
        self._suspects = [at for at in self.others if is_open and weights.may_be_counts(header, at)]

    def cases(
        self,
        column: Callable[[int], Any],
        count: int,
        name_row: Callable[[int], str],
        is_first: bool = True,
        is_last: bool = True,
    ) -> Cases:
        """Code one batch. `column` gives its cells at a position of the header."""
        request = self._request
        if request.drops_totals and is_last and not request.timed:
            shape = count, len(self._header)
            column = without_totals(
                column, shape, self._variables, name_row, request.tell, is_first
            )
        column = without_blanks(column, request.reading.blank)
        for at in self._suspects:
            weights.refuse_counts(self._header[at], column(at))
        coded, unknown = {}, []
        for at, coder in self._coders.items():
            cells = column(at)
            codes = (
                coder.column_codes(cells)
                if hasattr(coder, "column_codes")
                else codes_of(coder, cells)
            )
            if coder.variable in request.unchecked:
                codes[codes == UNKNOWN] = 0
            elif count and codes.min() == UNKNOWN:
                row = int(codes.argmin())
                [value] = values_of(cells[row : row + 1])
                if request.takes_new_values and coder.is_learned:
                    self._new.setdefault(coder.variable, str(value)[:40])
                    self._new_cells += int(np.count_nonzero(codes == UNKNOWN))
                    codes = np.maximum(codes, BLANK)
                else:
                    unknown.append((row, coder, value))
            coded[coder.variable.index] = codes
        if unknown:
            row, coder, value = min(unknown, key=lambda found: found[0])
            raise coder.unknown(value, name_row(row))
        cases = Cases(coded, count)
        if self._weight is not None:
            name, cells = self._header[self._weight], column(self._weight)
            used = cases.any_filled()
            cases.weights = weights.weights_of(name, cells, used, name_row, self._points_in_doubt)
        if self._sequencer:
            coded |= self._sequencer.columns(column, count, name_row)
        return cases

    def conclude(self) -> None:
        """Tell what there is to tell of all the batches."""
        if self._new:
            values = listing(f"{quote(value)} in {one}" for one, value in self._new.items())
            self._request.tell(
                "warning",
                f"took {plural(self._new_cells, 'cell')} for blank, as the model learned no such "
                f"state: {values}",
            )
