"""A posterior for every row."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.engine.running.tasks import Report, Work
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Options
from bnql.inference.limits import Allowance, Limits
from bnql.inference.rows.groups import row_groups
from bnql.inference.rows.plan import Columns, RowPlan, posteriors_of
from bnql.inference.rows.regions import UNSETTLED, Regions
from bnql.inference.view import View
from bnql.model.cases import BLANK, Cases, groups
from bnql.model.events import Is, variables_of
from bnql.model.variable import Variable
from bnql.questions.probability import Distribution

_PLANS_KEPT = 64
_FEWEST_TOGETHER = 4  # targets; a backward pass takes about as long as three forward ones


class _Posteriors(Work[Cases, Array]):
    def __init__(self, plan: RowPlan, certain: Array) -> None:
        super().__init__()
        self.plan = plan
        self.certain = certain  # the answer, if the target's state is known in advance

    def __call__(self, cases: Cases) -> Array:
        posteriors = posteriors_of(self.plan.joint(cases).reshape((-1, cases.count)))
        return posteriors if self.plan.keep else posteriors * self.certain


class Predictor:
    """Keeps its plans from one batch of rows to the next."""

    def __init__(self, view: View, targets: Sequence[Variable], allowance: Allowance) -> None:
        self.allowance = allowance
        self.view = view
        self.targets = targets
        self._plan = lru_cache(_PLANS_KEPT)(self._make_plan)
        self._work = lru_cache(_PLANS_KEPT)(self._make_work)
        self._deciding = lru_cache(_PLANS_KEPT)(self._make_deciding)

    def __call__(
        self, cases: Cases, report: Report = lambda amount: None, share: float = 1
    ) -> list[Array]:
        """Return, for each target, its states along each row; NaN where the row is impossible.

        `report` is told of the work as it is done, in amounts that add up to `share`.
        """
        model = self.view.model
        results = [np.empty((cases.count, target.size)) for target in self.targets]
        if not cases.count:
            return results
        if decided := model.decision_indices.intersection(cases.columns):
            # A cell sets its decision, so each combination of them is a model of its own.
            choices, others = (
                cases.only(sorted(decided)),
                cases.only(cases.columns.keys() - decided),
            )
            for rows in groups(*choices.distinct(model.sizes)):
                predictor = self._deciding(tuple(choices.row(int(rows[0])).items()))
                parts = predictor(others.take(rows), report, share * len(rows) / cases.count)
                for result, posteriors in zip(results, parts):
                    result[rows] = posteriors
            return results
        examples, kind = cases.distinct(model.sizes)
        distinct = cases.take(examples)
        row_share = share / (distinct.count * len(self.targets))
        for target, result in zip(self.targets, results):
            posteriors = np.empty((distinct.count, target.size))
            for rows, replaced in self._by_observations(distinct):
                part = distinct.only(v for v in cases.columns if model.sizes[v] > 1)
                part = part if len(rows) == distinct.count else part.take(rows)
                posteriors[rows] = self._posteriors(
                    target, replaced, part, lambda rows: report(rows * row_share)
                )
            posteriors.take(kind, axis=0, out=result, mode="clip")
        return results

    def _make_deciding(self, choices: tuple[tuple[int, int], ...]) -> "Predictor":
        variables = self.view.model.variables
        findings = [Is(variables[index], state) for index, state in choices]
        return Predictor(self.view.supposing(findings), self.targets, self.allowance)

    def _by_observations(self, cases: Cases) -> Iterator[tuple[Array, frozenset[int]]]:
        """A cell replaces what was observed of its variable, and a blank leaves it in force."""
        observed = {
            one.index for finding in self.view.observations for one in variables_of(finding)
        }
        shared = observed.intersection(cases.columns)
        for rows in cases.by_blanks(shared):
            yield rows, frozenset(v for v in shared if cases.columns[v][rows[0]] != BLANK)

    def _evidence(self, replaced: frozenset[int]) -> Evidence:
        return self.view.evidence([self.view.model.variables[v] for v in replaced])

    def _make_plan(
        self,
        target: Variable,
        replaced: frozenset[int],
        columns: Columns,
        rows: int,
        searches: bool,
    ) -> RowPlan:
        return RowPlan(
            self._evidence(replaced),
            self.view.limits,
            columns,
            rows,
            target.index,
            searches=searches,
        )

    def _make_work(self, plan: RowPlan, target: Variable, state: int) -> tuple[_Posteriors, int]:
        certain = np.arange(target.size) == state
        return _Posteriors(plan, certain), plan.chunk_rows(self.view.limits)

    def _asking(self, target: Variable, evidence: Evidence, row: dict[int, int]) -> Distribution:
        cells = (Is(evidence.model.variables[index], state) for index, state in row.items())
        return Distribution([target], evidence.plus(*cells), Options())

    def _is_better_by_row(
        self, whole: RowPlan, target: Variable, evidence: Evidence, cases: Cases
    ) -> bool:
        """Only a question of its own is simplified by what the row's cells rule out."""
        costs = self.view.limits.costs
        simplifying = costs.simplify_with_zeros * int(whole.plan.inputs)
        if whole.row_time < costs.rows_apart * simplifying:
            return False
        [job] = self._asking(target, evidence, cases.row(0)).jobs(self.view.solver)
        time = job.prepared.plan.duration(costs) + simplifying
        return job.prepared.simplified is not None and costs.rows_apart * time < whole.row_time

    def _of_row(self, target: Variable, evidence: Evidence, row: dict[int, int]) -> Array:
        solver, question = self.view.solver, self._asking(target, evidence, row)
        [job] = question.jobs(solver)
        self.allowance.spend(job.prepared.operations)
        joint = solver.result(job).reshape((-1, 1))
        posterior: Array = posteriors_of(joint)[0]
        if job.prepared.reduction.free:
            return posterior
        return np.asarray(
            posterior * (np.arange(target.size) == evidence.fixed.get(target.index, 0))
        )

    def _posteriors(
        self, target: Variable, replaced: frozenset[int], cases: Cases, report: Report
    ) -> Array:
        def plan_for(columns: Columns, rows: int, searches: bool) -> RowPlan:
            # Batches of about the same size share a plan.
            return self._plan(target, replaced, columns, 1 << rows.bit_length(), searches)

        limits, evidence = self.view.limits, self._evidence(replaced)
        posteriors = np.full((cases.count, target.size), UNSETTLED)
        whole = plan_for(Columns(*cases.filled()), cases.count, False)
        self.view.solver.require_unreached(evidence, whole.needed)
        # What regions will cost is not known in advance.
        if not self.allowance.is_bounded and (regions := _regions(whole, evidence, cases, limits)):
            parts = []
            for done in limits.runtime.map(regions, cases.chunks(regions.chunk_rows)):
                check_deadline()
                parts.append(done)
                report(int(np.count_nonzero(done[:, 0] != UNSETTLED)))
            posteriors = np.concatenate(parts)
        left = np.flatnonzero(posteriors[:, 0] == UNSETTLED)
        cases, state = cases.take(left), evidence.fixed.get(target.index, 0)
        if cases.count and self._is_better_by_row(whole, target, evidence, cases):
            for at, row in enumerate(left):
                posteriors[row] = self._of_row(target, evidence, cases.row(at))
                report(1)
            return posteriors
        batches = []
        for rows, plan in row_groups(cases, plan_for, limits) if cases.count else ():
            part = cases.only(plan.columns).take(rows)
            # Rows that differ only where this plan does not look have the same answer.
            examples, kind = part.distinct(self.view.model.sizes)
            batches.append((rows, *self._work(plan, target, state), part, examples, kind))
            self.allowance.spend(plan.operations * len(examples))
        for rows, work, size, part, examples, kind in batches:
            chunks = part.take(examples).chunks(size)
            parts = []
            for done in limits.runtime.map(work, chunks):
                check_deadline()
                parts.append(done)
                report(len(done) * len(rows) / len(examples))
            posteriors[left[rows]] = np.concatenate(parts)[kind]
        return posteriors


def each_from_the_others(
    view: View, targets: Sequence[Variable], cases: Cases, allowance: Allowance, report: Report
) -> list[Array] | None:
    """Return each target's posteriors given all the other cells, from one backward pass.

    None means that a plan for each target is needed, or is likely to be quicker.
    """
    model, limits = view.model, view.limits
    if view.observations or model.decision_indices or min(one.size for one in targets) < 2:
        return None
    if len(targets) < _FEWEST_TOGETHER or not cases.count:
        return None
    withheld, blank = [one.index for one in targets], np.full(cases.count, BLANK, np.int8)
    cases = cases.only(v for v in cases.columns if model.sizes[v] > 1)
    cases.columns = dict.fromkeys(withheld, blank) | cases.columns
    examples, kind = cases.distinct(model.sizes)
    columns, evidence = Columns(*cases.filled()), Evidence(model)
    plan = RowPlan(evidence, limits, columns, len(examples), withheld=withheld)
    if not plan.fits(limits) or plan.row_time > limits.costs.target_row * len(targets):
        return None
    view.solver.require_unreached(evidence, plan.needed)
    allowance.spend(plan.operations * len(examples))
    parts = []
    for chunk in cases.take(examples).chunks(plan.chunk_rows(limits)):
        check_deadline()
        parts.append(plan.without_own(chunk))
        report(chunk.count / len(examples))
    return [np.concatenate(chunks)[kind] for chunks in zip(*parts)]


def _regions(whole: RowPlan, evidence: Evidence, cases: Cases, limits: Limits) -> Regions | None:
    """Unless the plan of the whole model is likely to be quicker."""
    if not whole.keep or whole.row_time < limits.costs.region_row:
        return None
    filled = sum([np.count_nonzero(cases.columns[variable] > BLANK) for variable in whole.columns])
    if filled < limits.costs.region_filled * cases.count * len(whole.needed):
        return None
    regions = Regions(evidence, whole.reduction, limits)
    return regions if regions.row_time(cases) < whole.row_time else None
