"""Which sequence each row belongs to, and which step of it the row is."""

import unicodedata
from bisect import bisect
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from bnql.data.cells import Matcher, plain_text
from bnql.data.encoded import codes_of
from bnql.data.moments import as_numbers, readings_of
from bnql.data.settings import Reading
from bnql.data.weights import complaint, numbers_of
from bnql.engine.arrays import Array
from bnql.errors import Error, Tell, suggest
from bnql.model.cases import BLANK, MAX_SKIPPED, SEQUENCE, STEP, Cases, run_starts
from bnql.model.variable import is_missing
from bnql.spelling import quote, spell_name

SEQUENCE_COLUMN, STEP_COLUMN = "sequence", "t"
_NAMES_OF_TIME = Matcher(["year", "time", "date", "step"])


class _Names(dict[Any, int]):
    """Numbers the sequences as they turn up. It serves as a `Coder`."""

    dtype = np.dtype(np.intp)

    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self._spellings: dict[str, str] | None = {}  # until two have been found to be alike

    def codes(self, values: Sequence[Any]) -> Array:
        return np.fromiter(map(self._code, values), self.dtype, len(values))

    def _code(self, value: Any) -> int:
        if isinstance(value, str):
            value = plain_text(value) or None
            if value and value not in self:
                self._compare(value)
        if is_missing(value):
            return BLANK
        return self.setdefault(value if value.__hash__ else str(value), len(self))

    def _compare(self, name: str) -> None:
        """Ids may well differ only in letter case, so such names are kept apart."""
        if self._spellings is not None:
            loose = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").rstrip(".")
            if (other := self._spellings.setdefault(loose, name)) != name:
                self._spellings = None
                self._tell(
                    "warning",
                    f"{quote(other)} and {quote(name)} are taken for two sequences; "
                    "if they are one, spell them alike",
                )


def find_column(header: Sequence[str], name: str, taken: Collection[int] = ()) -> int | None:
    matcher, free = Matcher([name]), [at for at in range(len(header)) if at not in taken]
    found = [at for at in free if header[at] == name]
    found = found or [at for at in free if matcher.matches(header[at])]
    if len(found) > 1:
        raise Error(f"more than one column is named {spell_name(name)}", "rename or remove one")
    return found[0] if found else None


def named_column(header: Sequence[str], name: str, purpose: str) -> int:
    if (found := find_column(header, name)) is None:
        hint = suggest(name, header, spell_name, "the columns are")
        raise Error(f"there is no column {spell_name(name)} to {purpose}", hint)
    return found


def offer_step(name: str) -> str:
    return f"add `step {spell_name(name)}` (in Python, step={quote(name)})"


class Sequencer:
    """Reads batch after batch of one table."""

    def __init__(
        self,
        header: Sequence[str],
        variables: Collection[int],
        reading: Reading,
        tell: Tell,
        are_steps: bool,
    ) -> None:
        """`variables` are the positions of the columns that are variables.

        Rows `are_steps` if one of those has time. With `reading.step`, the column STEP holds
        moments, which `in_steps` has yet to turn into steps.
        """
        self._header, self._by, self._step = header, None, None
        if reading.step:
            self._step = named_column(header, reading.step, "order the rows by")
        if reading.by:
            self._by = named_column(header, str(reading.by), "split the rows by")
        elif (
            reading.by is None
            and (found := find_column(header, SEQUENCE_COLUMN, variables)) is not None
        ):
            name = header[found].strip()
            raise Error(
                f"the column {spell_name(name)} seems to split the rows into sequences",
                f"add `by {spell_name(name)}` (in Python, by={quote(name)}), or rename the column",
            )
        taken = {*variables} if self._by is None else {*variables, self._by}
        self._t = find_column(header, STEP_COLUMN, taken)
        self._are_cases = not are_steps and {self._by, self._step, self._t} == {None}
        self._times = [
            at for at, name in enumerate(header) if at not in taken and _NAMES_OF_TIME.matches(name)
        ]
        self._count = 0  # of the rows so far
        self._names, self._skipped = _Names(tell), 0
        self._next: Array = np.zeros(1, np.int64)  # each sequence's next step

    def columns(
        self, column: Callable[[int], Any], count: int, name_row: Callable[[int], str]
    ) -> dict[int, Array]:
        """`column` gives the cells at a position of the header."""
        sequences, steps = np.zeros(count, np.intp), np.zeros(count, np.int64)
        self._count += count
        if not count or self._are_cases:
            return {SEQUENCE: np.arange(self._count - count, self._count), STEP: steps}

        def place(row: int, at: int | None) -> str:
            return f"{name_row(row)}, column {spell_name(self._header[at or 0].strip())}"

        order: Array | slice = slice(None)
        if self._by is not None:
            sequences = codes_of(self._names, column(self._by))  # type: ignore[arg-type]
            if sequences.min() == BLANK:
                where = place(int(sequences.argmin()), self._by)
                raise Error(f"{where}: the sequence is blank", "name it in every row")
            if (more := len(self._names) - len(self._next)) > 0:
                self._next = np.pad(self._next, (0, more + len(self._next) // 2))
            order = sequences.argsort(kind="stable")
        if self._step is not None:
            moments = _moments(column(self._step), lambda row: place(row, self._step))
            return {SEQUENCE: sequences, STEP: moments}
        starts = run_starts(ordered := sequences[order])
        firsts, ids = starts[:-1], ordered[starts[:-1]]
        if self._t is None:
            for at in self._times:
                self._require_ascent(at, column(at), sequences, place)
            in_order = np.arange(count) + np.repeat(self._next[ids] - firsts, np.diff(starts))
        else:
            in_order = _steps(column(self._t), lambda row: place(row, self._t))[order]
            expected = np.roll(in_order, 1) + 1
            expected[firsts] = self._next[ids]
            steps[order] = in_order - expected
            self._check_gaps(steps, in_order, order, lambda row: place(row, self._t))
        self._next[ids] = in_order[starts[1:] - 1] + 1
        steps[order] = in_order
        return {SEQUENCE: sequences, STEP: steps}

    def _require_ascent(
        self, at: int, cells: Any, sequences: Array, place: Callable[[int, int], str]
    ) -> None:
        order, falls = sequences.argsort(kind="stable"), []
        for moments in readings_of(cells):
            rows = order[(moments == moments)[order]]
            later, earlier = rows[1:], rows[:-1]
            is_fall = (moments[later] < moments[earlier]) & (sequences[later] == sequences[earlier])
            falls.append(later[is_fall])
        if falls and all(map(len, falls)):
            raise Error(
                f"{place(int(falls[0].min()), at)}: this goes back in time, but each row is taken "
                "for the next step",
                f"to order the rows by it, {offer_step(self._header[at].strip())}; "
                + ("name the column that splits them with `by`; " if self._by is None else "")
                + "or rename the column",
            )

    def _check_gaps(
        self, gaps: Array, in_order: Array, order: Array | slice, place: Callable[[int], str]
    ) -> None:
        if gaps.min() < 0:
            row, steps = int((gaps < 0).argmax()), np.empty_like(gaps)
            steps[order] = in_order
            raise Error(
                f"{place(row)}: step {steps[row]} comes after step {steps[row] - gaps[row] - 1}",
                f"the steps of a sequence must ascend; sort the rows, or {offer_step(STEP_COLUMN)}"
                + ", or name the column that splits them with `by`" * (self._by is None),
            )
        skipped = self._skipped + gaps.cumsum(dtype=float)
        if skipped[-1] > MAX_SKIPPED:
            raise Error(
                f"{place(int((skipped > MAX_SKIPPED).argmax()))}: by here the rows skip more than "
                f"{MAX_SKIPPED:,} steps",
                f"t counts steps from 0; if it holds dates or times, {offer_step(STEP_COLUMN)}",
            )
        self._skipped = int(skipped[-1])


def _steps(cells: Any, place: Callable[[int], str]) -> Array:
    is_plain = isinstance(cells, list | tuple | range) and set(map(type, cells)) == {int}
    numbers = np.array(cells, float) if is_plain and max(cells) < 1e18 else numbers_of(cells)
    with np.errstate(invalid="ignore"):
        valid = (numbers >= 0) & (numbers % 1 == 0)
    if not valid.all():
        row = int(valid.argmin())
        raise Error(
            f"{place(row)}: a step {complaint(cells, row)}",
            f"write a whole number from 0 on, {offer_step(STEP_COLUMN)}, or rename the column",
        )
    return np.asarray(numbers.clip(max=2.0**60), np.int64)


def _moments(cells: Any, place: Callable[[int], str]) -> Array:
    readings = readings_of(cells)
    if len(readings) > 1:
        row = int((readings[0] != readings[1]).argmax())
        message = f"{place(row)}: these dates may have the day or the month first"
        raise Error(message, "write them as in 2024-01-31")
    if readings and (readings[0] == readings[0]).all():
        return readings[0]
    if readings:
        row = int((readings[0] == readings[0]).argmin())
    else:  # the first row that cannot be read as those before it are
        row = bisect(range(1, len(cells)), False, key=lambda end: not readings_of(cells[:end]))
    hint = "write a number, or a date such as 2024-01-31, in every row"
    raise Error(f"{place(row)}: a step {complaint(cells, row)}", hint)


def in_steps(cases: Cases, column: str, name_row: Callable[[int], str]) -> tuple[Cases, Array]:
    """Sort rows by their moments, and number their steps. Also return where each row was."""
    if not cases.count:
        return cases, np.arange(0)
    moments = as_numbers(cases.columns[STEP])
    order = np.lexsort((moments, cases.columns[SEQUENCE]))
    cases, moments = cases.take(order), moments[order]
    starts = run_starts(cases.columns[SEQUENCE])
    gaps, is_later = np.diff(moments, prepend=0.0), np.ones(cases.count, bool)
    gaps[starts[:-1]], is_later[starts[:-1]] = 0.0, False

    def refuse(marked: Array, problem: str, hint: str) -> None:
        if marked.any():
            row, before = (name_row(int(order[marked.argmax() - back])) for back in (0, 1))
            raise Error(f"{row}, column {spell_name(column)}: {problem.format(before)}", hint)

    hint = "keep one row for each step, or name the column that splits the rows with `by`"
    refuse(is_later & (gaps == 0), "this is the same step as in {}", hint)
    if is_later.any():
        gaps /= gaps[is_later].min()
    problem = "the gap since {} is no multiple of the smallest gap, which is one step"
    refuse(
        np.abs(gaps - gaps.round()) > np.minimum(1e-6 * gaps, 0.01), problem, "round to whole steps"
    )
    steps = gaps.round().cumsum()
    problem = f"since {{}}, the rows have skipped more than {MAX_SKIPPED:,} steps"
    refuse(steps > MAX_SKIPPED + cases.count, problem, "round to coarser steps")
    steps -= np.repeat(steps[starts[:-1]], np.diff(starts))
    cases.columns[STEP] = steps.astype(np.int64)
    return cases, order
