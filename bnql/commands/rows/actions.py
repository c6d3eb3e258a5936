"""predict, fit and sample, between the model and files or frames."""

import math
import os
from collections.abc import Callable, Iterator
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bnql.answers.fit import FitReport
from bnql.commands.rows import provenance
from bnql.commands.rows.scoring import RowScorer
from bnql.commands.rows.timing import request_for, require_time
from bnql.data.cells import guard
from bnql.data.columns import Request
from bnql.data.frames import cases_of_frame, frame_row
from bnql.data.sequences import SEQUENCE_COLUMN, STEP_COLUMN, in_steps, offer_step
from bnql.data.settings import Reading
from bnql.data.weights import as_cases
from bnql.data.whole_table import naming_the_file
from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.engine.running.tasks import Report
from bnql.errors import Error, Tell
from bnql.formats.files import as_path, same_file
from bnql.inference.time.template import column_model
from bnql.inference.workspace import Workspace
from bnql.learning import fitting
from bnql.learning.expectation import Contradiction
from bnql.learning.families import FitSettings
from bnql.learning.sequences import fit_sequences
from bnql.model.cases import SEQUENCE, STEP, Cases
from bnql.model.time.timeline import has_time
from bnql.model.variable import Variable
from bnql.questions.sampling import samples
from bnql.questions.trajectories import trajectories
from bnql.spelling import listing, plural, quote

if TYPE_CHECKING:
    from bnql.data.reading import Batch, TableFile

MAX_SAMPLES = 10**10
Scored = Iterator[tuple["Batch", list[Array]]]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def whole_number(value: Any, what: str, least: int = 0, most: float = math.inf) -> int:
    if _is_number(value) and least <= value <= most and value % 1 == 0:
        return int(value)
    bounds = f"from {least} to {most:,}" if most < math.inf else f"{least} or more"
    raise Error(f"{what} must be a whole number, {bounds}")


def all_cases(
    workspace: Workspace, rows: Any, request: Request
) -> tuple[Cases, Callable[[int], str]]:
    """Return the cases, and the way to name one of them in a message."""
    cases, name_row = _read(workspace, rows, request)
    if cases.weights is not None:
        cases.weights = as_cases(cases.weights * cases.any_filled(), request.reading)
    return cases, name_row


def _read(workspace: Workspace, rows: Any, request: Request) -> tuple[Cases, Callable[[int], str]]:
    if not isinstance(rows, str | os.PathLike):
        return cases_of_frame(rows, request), frame_row
    from bnql.data.reading import TableFile

    provenance.note_read(workspace, rows)
    file, parts, places = TableFile(as_path(rows), request), [], []
    with workspace.limits.runtime.progress("reading", 1) as report:
        for batch in file:
            check_deadline()
            parts.append(batch.cases)
            places.append(batch.rows)
            report(batch.share)
    return Cases.joined(parts), lambda row: file.name_row(np.concatenate(places)[row])


def predict(workspace: Workspace, scorer: RowScorer, rows: Any) -> list[Array]:
    cases, name_row = all_cases(workspace, rows, scorer.request)
    with naming_the_file(rows):
        results = _scored_whole(scorer, cases, np.arange(cases.count), name_row)
    scorer.conclude()
    return results


def _scored_whole(
    scorer: RowScorer,
    cases: Cases,
    rows: Array,
    name_row: Callable[[int], str],
    report: Report = lambda amount: None,
) -> list[Array]:
    """The results are in the rows' own order, whatever the order of their steps."""
    if not (column := scorer.request.reading.step):
        return scorer(cases, rows, report)
    cases, order = in_steps(cases, column, lambda row: name_row(rows[row]))
    return [result[order.argsort()] for result in scorer(cases, rows[order], report)]


def _one_by_one(scorer: RowScorer, file: "TableFile", report: Report) -> Scored:
    return ((batch, scorer(batch.cases, batch.rows, report, batch.share)) for batch in file)


def _all_at_once(scorer: RowScorer, file: "TableFile", report: Report) -> Scored:
    read, start = [], 0
    for batch in file:
        check_deadline()
        read.append(batch)
    if read:
        rows = np.concatenate([batch.rows for batch in read])
        cases = Cases.joined([batch.cases for batch in read])
        with naming_the_file(file.path):
            results = _scored_whole(scorer, cases, rows, file.name_row, report)
    for batch in read:
        yield batch, [result[start : start + batch.cases.count] for result in results]
        start += batch.cases.count


def predict_into(
    workspace: Workspace, scorer: RowScorer, source: Path, destination: Path, tell: Tell
) -> None:
    import pyarrow as pa

    from bnql.data.reading import TableFile
    from bnql.data.writing import has_tabs, is_text, table_writer

    if same_file(source, destination):
        raise Error(f"this would write over its input, {quote(str(source))}", "choose another name")
    provenance.require_replaceable(workspace, destination)
    provenance.note_read(workspace, source)
    score = _all_at_once if scorer.needs_all_rows else _one_by_one
    as_text = is_text(destination)
    file = TableFile(source, scorer.request, keeps_tabs=has_tabs(destination))
    table = file.table
    # Parquet keeps an index in its metadata, where text needs a column for it.
    kept = table.schema if as_text else table.stored
    added = [
        (f"P({one.name}={state})", pa.float64()) for one in scorer.targets for state in one.states
    ]
    names = set(kept.names)
    if as_text and (repeated := [quote(name) for name, _ in added if name in names]):
        tell("warning", f"{source} already has {listing(repeated)}; the new columns come last")
    schema = pa.schema([*kept, *added], kept.metadata)
    with table_writer(destination, schema, verbatim=len(kept) * table.is_verbatim) as write:
        with workspace.limits.runtime.progress("predict", 1) as report:
            for batch, results in score(scorer, file, report):
                check_deadline()
                chances = [
                    pa.array(column, from_pandas=True) for result in results for column in result.T
                ]
                passed = batch.columns[: len(kept)]
                if as_text:
                    passed = [table.spelled(at, column) for at, column in enumerate(passed)]
                write([*passed, *chances])
        # Told before the file is in place, in case warnings have been made errors.
        scorer.conclude()
        if file.empty_rows:
            rows = plural(file.empty_rows, "row")
            tell(
                "warning",
                f"{source} ends in {rows} of empty cells, taken for cases with no evidence",
            )
    provenance.note_written(workspace, destination)
    tell("info", f"wrote {plural(scorer.count, 'row')} to {quote(str(destination))}")


def fit(
    workspace: Workspace,
    rows: Any,
    settings: FitSettings,
    reading: Reading,
    tell: Tell,
    target: Variable | None = None,
    folds: Any = None,
) -> FitReport:
    workspace.model.require_directed("fit")
    settings = _checked(settings, reading.checked())
    if target is not None or folds is not None:
        from bnql.commands.learn.validating import fit_in_folds

        return fit_in_folds(workspace, rows, settings, reading, target, folds, tell)
    request = request_for(workspace.model, tell, reading)._replace(drops_totals=True)
    cases, name_row = all_cases(workspace, rows, request)
    order = np.arange(cases.count)
    with naming_the_file(rows):
        if reading.step:
            cases, order = in_steps(cases, reading.step, name_row)
        elif request.timed and cases.count and (first := cases.columns[STEP].min()):
            raise Error(
                f"the column t starts at {first}, but a model's first step is 0",
                f"to start each sequence at its first row, {offer_step(STEP_COLUMN)}",
            )
    try:
        return (fit_sequences if request.timed else fitting.fit)(workspace, cases, settings, tell)
    except Contradiction as clash:
        with naming_the_file(rows):
            raise Error(f"{name_row(int(order[clash.row]))}: {clash.message}", clash.hint) from None


def _checked(settings: FitSettings, reading: Reading) -> FitSettings:
    prior = settings.prior.item() if isinstance(settings.prior, np.generic) else settings.prior
    if not (prior is None or (_is_number(prior) and (prior == 0 or 1e-100 <= prior <= 1e100))):
        raise Error(
            "the prior is how many cases per state a table's own row counts as",
            "use 0, or a positive number",
        )
    return settings._replace(
        prior=None if prior is None else float(prior),
        seed=whole_number(settings.seed, "the seed"),
        max_rounds=whole_number(settings.max_rounds, "max_rounds", 1),
        records_cases=reading.kind is not None,
    )


class _Samples:
    def __init__(self, workspace: Workspace, count: Any, seed: Any, steps: Any) -> None:
        model, count = (
            workspace.model,
            whole_number(count, "the number of samples", most=MAX_SAMPLES),
        )
        seed = None if seed is None else whole_number(seed, "the seed")
        if not model.variables:
            raise Error("there is nothing to sample", "declare or load a model first")
        require_time(model, steps=steps)
        self.numbering: dict[str, int] = {}  # the columns that are no variables
        if not has_time(model):
            self.count, self.variables = count, model.variables
            self.chunks = samples(workspace.solver, workspace.evidence(), count, seed)
            return
        if steps is None:
            raise Error(
                "this model has time, so a sample needs a number of steps",
                f"write `sample {count} steps 50` (in Python, steps=50)",
            )
        steps = whole_number(steps, "the number of steps", 1, MAX_SAMPLES // max(count, 1))
        columns = column_model(model)
        self.count, self.variables = count * steps, columns.variables
        self.numbering = {SEQUENCE_COLUMN: SEQUENCE, STEP_COLUMN: STEP}
        for name in self.numbering.keys() & columns.by_name:
            raise Error(f"a sample has a column {name} of its own", f"rename the variable {name}")
        self.chunks = trajectories(workspace, count, steps, seed)


def sample(workspace: Workspace, count: Any, seed: Any, steps: Any = None) -> dict[str, list[Any]]:
    drawn = _Samples(workspace, count, seed, steps)
    variables, numbering = drawn.variables, drawn.numbering
    # A number in a list is an object of its own.
    if not workspace.limits.fits(size := 8 * drawn.count * (len(variables) + 5 * len(numbering))):
        raise workspace.limits.refusal(size // 8, size, "sample into a file")
    states = [np.array(variable.states, dtype=object) for variable in variables]
    columns: dict[str, list[Any]] = {
        name: [] for name in [*numbering, *(v.name for v in variables)]
    }
    for cases in drawn.chunks:
        check_deadline()
        for name, column in numbering.items():
            columns[name] += cases.columns[column].tolist()
        for variable, names in zip(variables, states):
            columns[variable.name] += names[cases.columns[variable.index]].tolist()
    return columns


def sample_into(
    workspace: Workspace, count: Any, seed: Any, destination: Path, tell: Tell, steps: Any = None
) -> None:
    import pyarrow as pa

    from bnql.data.writing import is_text, table_writer

    provenance.require_replaceable(workspace, destination)
    drawn = _Samples(workspace, count, seed, steps)
    spell = guard if is_text(destination) else str
    states = [pa.array(list(map(spell, variable.states))) for variable in drawn.variables]
    fields = [(name, pa.int64()) for name in drawn.numbering]
    schema = pa.schema([*fields, *[(spell(one.name), pa.string()) for one in drawn.variables]])
    progress = workspace.limits.runtime.progress("sample", drawn.count)
    with table_writer(destination, schema) as write, progress as report:
        for cases in drawn.chunks:
            check_deadline()
            numbers = [pa.array(cases.columns[at], pa.int64()) for at in drawn.numbering.values()]
            write([*numbers, *[names.take(cases.columns[at]) for at, names in enumerate(states)]])
            report(cases.count)
    provenance.note_written(workspace, destination)
    tell("info", f"wrote {plural(drawn.count, 'row')} to {quote(str(destination))}")
