"""Which cells are evidence for which target, and what to tell the user about that."""

from collections.abc import Sequence

import numpy as np

from bnql.commands.rows.timing import as_columns, predictor_of, request_for, require_time
from bnql.data.settings import Reading
from bnql.engine.arrays import Array
from bnql.engine.running.tasks import Report
from bnql.errors import Tell
from bnql.inference.view import View
from bnql.model.cases import SEQUENCE, STEP, Cases
from bnql.model.variable import Variable
from bnql.questions.prediction import Predictor, each_from_the_others
from bnql.questions.tracking import Tracker
from bnql.spelling import listing, plural

_ROWS_NAMED = 20


class RowScorer:
    """Predicts batch after batch of rows."""

    def __init__(
        self,
        view: View,
        targets: Sequence[Variable],
        reading: Reading,
        tell: Tell,
        each: bool = False,
        smoothed: bool = False,
    ) -> None:
        """With `each`, a target's evidence includes the cells of the other targets."""
        self.needs_all_rows = bool(smoothed or reading.step)  # in one batch
        require_time(view.model, smoothed=smoothed)
        request = request_for(view.model, tell, reading._replace(weight=False))
        self.targets = targets = as_columns(targets, request)
        self._tell = tell
        several = len(targets) > 1
        self._withholds = several and not each
        self.request = request._replace(
            ignored=() if several else targets,
            unchecked=targets if self._withholds else (),
            takes_new_values=True,
        )
        groups = [[target] for target in targets] if each else [targets]
        allowance = view.limits.allowance()
        self._predictors = [
            (predictor_of(view, group, allowance, smoothed), {one.index for one in group})
            for group in groups
        ]
        self.count = self._impossible = 0
        self._first_impossible: list[int] = []
        self._has_evidence = self._has_labels = self._has_gaps = False

    def __call__(
        self, cases: Cases, rows: Array, report: Report = lambda amount: None, share: float = 1
    ) -> list[Array]:
        """As a `Predictor` does. `rows` are the places of the cases in their table."""
        together = None
        if len(self._predictors) > 1 and isinstance(first := self._predictors[0][0], Predictor):
            together = each_from_the_others(
                first.view, self.targets, cases, first.allowance, lambda part: report(part * share)
            )
        results = together or []
        self._has_evidence |= bool(together and cases.columns)
        for predictor, own in () if together else self._predictors:
            evidence = cases.only(v for v in cases.columns if v not in own)
            self._has_evidence |= bool(evidence.columns.keys() - {SEQUENCE, STEP})
            results += predictor(evidence, report, share / len(self._predictors))
        if self._withholds:
            labels = [cases.only([target.index]).any_filled() for target in self.targets]
            some = np.any(labels, axis=0)
            self._has_labels |= bool(some.any())
            self._has_gaps |= bool((some & ~np.all(labels, axis=0)).any())
        impossible = rows[np.any([np.isnan(result[:, 0]) for result in results], axis=0)]
        self._first_impossible += np.sort(impossible)[
            : _ROWS_NAMED - len(self._first_impossible)
        ].tolist()
        self._impossible += len(impossible)
        self.count += cases.count
        return results

    def conclude(self) -> None:
        self._tell_of_unused_cells()
        if count := self._impossible:
            numbers = ", ".join(str(row + 1) for row in self._first_impossible)
            numbers += ", ..." * (count > _ROWS_NAMED)
            self._tell(
                "warning",
                f"{plural(count, 'row')} with impossible evidence got no result: "
                f"row{'s' * (count > 1)} {numbers} (the first row of data is 1)",
            )

    def _tell_of_unused_cells(self) -> None:
        names = listing(map(str, self.targets))
        if self._has_labels:
            message = (
                f"the cells of the targets {names} are not evidence; to let each target use the "
                "others' cells, write `each` before `from` (in Python, each=True)"
            )
            # Rows with every label are a test set, where holding them back is the point.
            if self._has_gaps or not self._has_evidence:
                self._tell("warning", message)
            else:
                self._tell("notice", message)
        elif self.count and not self._has_evidence:
            self._tell(
                "warning",
                f"no column but that of {names} is named after a variable, and a target's own "
                "cells are not evidence, so "
                + (
                    "the rows are not used"
                    if isinstance(self._predictors[0][0], Tracker)
                    else "every row gets the same result"
                ),
            )
