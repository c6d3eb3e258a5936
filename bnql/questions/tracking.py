"""A posterior for every row, where each row is the next step of a sequence."""

from collections.abc import Sequence

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.running.tasks import Report
from bnql.inference.limits import Allowance
from bnql.inference.time.chain import TooWide
from bnql.inference.time.filtering import Filter
from bnql.inference.time.segments import Sequences
from bnql.inference.time.smoothing import Smoother
from bnql.inference.time.template import Template
from bnql.inference.view import View
from bnql.model.cases import SEQUENCE, STEP, Cases
from bnql.model.variable import Variable
from bnql.questions.unrolled_rows import MOST_UNROLLED_STEPS, unrolled_posteriors


class Tracker:
    """A `Predictor` for a model with time. Its targets and cases are of the `column_model`.

    If it is `smoothed`, one call must bring all the rows.
    """

    def __init__(
        self,
        view: View,
        targets: Sequence[Variable],
        allowance: Allowance,
        smoothed: bool,
    ) -> None:
        self._view, self._targets, self._allowance = view, targets, allowance
        self._is_smoothed = smoothed
        self._parts: dict[Variable, list[Template]] = {}
        self._filters: dict[Template, Filter] = {}
        self._has_begun = False
        # For a target that has to be unrolled: why, and the batches so far.
        self._too_wide: dict[Variable, tuple[TooWide, list[Cases]]] = {}

    def __call__(
        self, cases: Cases, report: Report = lambda amount: None, share: float = 1
    ) -> list[Array]:
        results = [np.empty((cases.count, target.size)) for target in self._targets]
        if not cases.count:
            return results
        if self._is_smoothed:
            cases = cases.only(frozenset().union(*cases.filled()))
        for target, result in zip(self._targets, results):
            refusal, earlier = self._too_wide.get(target, (None, []))
            if refusal is None:
                try:
                    self._pass(
                        target, cases, result, lambda done: report(done * share / len(results))
                    )
                    continue
                except TooWide as error:
                    if self._has_begun:
                        raise
                    refusal = error
            if (
                max(cases.columns[STEP].max(), self._parts[target][0].horizon)
                >= MOST_UNROLLED_STEPS
            ):
                raise refusal
            self._too_wide[target] = refusal, (batches := [*earlier, cases])
            result[:] = unrolled_posteriors(
                self._view, target, Cases.joined(batches), self._is_smoothed, self._allowance
            )[-cases.count :]
        self._has_begun = True
        return results

    def _pass(self, target: Variable, cases: Cases, result: Array, report: Report) -> None:
        run = self._smooth if self._is_smoothed else self._filter
        own, *others = self._parts_for(target, cases)
        run(own, own.own(cases), result, report)
        for other in others:
            run(other, other.own(cases), possible := np.empty((cases.count, 1)), lambda _: None)
            result *= possible

    def _parts_for(self, target: Variable, cases: Cases) -> list[Template]:
        """Return the target's, and then those that matter only if they rule a row out."""
        if target not in self._parts:
            columns, view = cases.columns.keys() - {SEQUENCE, STEP}, self._view
            parts = (
                Template(view.model, columns, view.observations, target.index).for_rows().parts()
            )
            parts.sort(key=lambda part: part.target is None)
            self._parts[target] = [parts[0], *[one for one in parts[1:] if one.may_rule_out]]
        return self._parts[target]

    def _filter(self, template: Template, cases: Cases, result: Array, report: Report) -> None:
        if template not in self._filters:
            self._filters[template] = Filter(template, self._view.limits, self._allowance)
        self._filters[template](cases, result, report)

    def _smooth(self, template: Template, cases: Cases, result: Array, report: Report) -> None:
        sequences = Sequences(cases, until=template.horizon)
        smoother = Smoother(template, sequences, self._view.limits, self._allowance)
        for segment, passed, later in smoother.both_ways():
            smoother.chain.posteriors(segment, passed, later, result)
            report(segment.count / sequences.length)
