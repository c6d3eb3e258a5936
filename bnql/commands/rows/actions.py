"""predict and fit, between the model and files or frames."""

import math
import os
from collections.abc import Callable, Iterator
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bnql.commands.rows import provenance
from bnql.commands.rows.scoring import RowScorer
from bnql.commands.rows.timing import fitted, in_order, request_for
from bnql.commands.workspace import Workspace
from bnql.data.columns import Wanted
from bnql.data.frames import cases_of_frame, frame_row
from bnql.data.sequences import in_steps
from bnql.data.settings import Reading
from bnql.data.weights import as_cases
from bnql.data.whole_table import naming_the_file
from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.engine.running.tasks import Report
from bnql.errors import Error, Tell
from bnql.formats.files import as_path, same_file
from bnql.learning.expectation import Contradiction
from bnql.learning.families import FitSettings
from bnql.learning.fitting import Fitted
from bnql.model.cases import Cases
from bnql.spelling import listing, plural, quote

if TYPE_CHECKING:
    from bnql.data.reading import Batch, TableFile

Scored = Iterator[tuple["Batch", list[Array]]]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def whole_number(value: Any, what: str, least: int = 0, most: float = math.inf) -> int:
    if _is_number(value) and least <= value <= most and value % 1 == 0:
        return int(value)
    bounds = f"from {least} to {most:,}" if most < math.inf else f"{least} or more"
    raise Error(f"{what} must be a whole number, {bounds}")


def all_cases(
    workspace: Workspace, rows: Any, request: Wanted
) -> tuple[Cases, Callable[[int], str]]:
    """Return the cases, and the way to name one of them in a message."""
    cases, name_row = _read(workspace, rows, request)
    if cases.weights is not None:
        cases.weights = as_cases(cases.weights * cases.any_filled(), request.reading)
    return cases, name_row


def _read(workspace: Workspace, rows: Any, request: Wanted) -> tuple[Cases, Callable[[int], str]]:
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
) -> Fitted:
    workspace.model.require_directed("fit")
    request = request_for(workspace.model, tell, reading)._replace(drops_totals=True)
    cases, name_row = all_cases(workspace, rows, request)
    with naming_the_file(rows):
        cases, order = in_order(cases, request, reading.step, name_row)
    try:
        return fitted(workspace.view, cases, settings, tell)
    except Contradiction as clash:
        with naming_the_file(rows):
            raise Error(f"{name_row(int(order[clash.row]))}: {clash.message}", clash.hint) from None


def checked(settings: FitSettings, reading: Reading) -> FitSettings:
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
        records_cases=reading.checked().kind is not None,
    )
