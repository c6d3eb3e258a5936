"""Plans questions, remembers the plans, and runs those that are within the limits."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, final

from bnql.engine.arrays import Scope
from bnql.engine.deadline import check_deadline
from bnql.engine.potential import Potential
from bnql.engine.running.decoding import best_states
from bnql.engine.running.ranged import Ranged
from bnql.engine.running.run import Run
from bnql.engine.running.slices import Slices, Sums
from bnql.errors import TooExpensive, out_of_memory
from bnql.inference.cache import PlanCache
from bnql.inference.contraction import finished
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Eliminate, Goal, Options
from bnql.inference.limits import Limits
from bnql.inference.prepared import Job, Prepared
from bnql.inference.preparing import prepare, simplified
from bnql.inference.reachability import REACH, Reached, first_reached
from bnql.model.network import Model

_NO_POTENTIALS: Final[list[Potential]] = []


@final
class Solver:
    def __init__(
        self, model: Model, limits: Limits, watch: Callable[[Job, Run], None] | None = None
    ) -> None:
        """With `watch`, every table is kept, and it is shown each finished run."""
        self.model = model
        self.limits = limits
        self.costs = limits.costs
        self.watch = watch
        self._is_timed = limits.time_limit is not None
        self._version: int = model.version
        self._cache = PlanCache(self.costs.cache_bytes)
        self.schedules: dict[object, Any] = {}  # see `decisions/schedule.py`
        self.shaped_plans: dict[object, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Solver, (self.model, self.limits)

    def job(self, goal: Goal, targets: Scope, evidence: Evidence, options: Options) -> Job:
        if self._version != self.model.version:
            self._cache, self._version = self._cache.successor(), self.model.version
        soft, cache = _NO_POTENTIALS, self._cache
        shape: object = None
        if evidence.soft:
            soft = evidence.soft_potentials(options.exact)
            # The same helper variable has another size in another count.
            shape = tuple([(o.scope, o.shape) for o in soft]), tuple(evidence.soft_variables())
        key: object = goal, targets, frozenset(evidence.fixed), evidence.forced, shape, options
        prepared = cache.entries.get(key)
        if prepared is None:
            earlier = cache.outlines.get(key)
            prepared = prepare(goal, targets, evidence, soft, options, self.limits, earlier)
            cache.add(key, prepared)
        job = Job(prepared, evidence, soft)
        if prepared.is_hard:
            key = key, frozenset(evidence.fixed.items()), tuple([o.values.tobytes() for o in soft])
            job.prepared = cache.entries.get(key) or cache.add(key, simplified(job, self.limits))
        return job

    def check(self, prepared: Prepared) -> None:
        """Refuse a plan that lacks a table or is over the limits, before any memory is taken."""
        self.model.require_numbers(prepared.reduction.selection.needed)
        limits, operations, keeps_all = self.limits, prepared.operations, self.watch is not None
        if keeps_all and prepared.in_slices:
            raise TooExpensive(
                "this query runs in slices to fit in memory, so its tables cannot all be kept",
                "use `explain`, or raise --memory (memory= in Python)",
            )
        if operations > limits.trivial_operations:
            size = prepared.size(keeps_all)
            if operations > limits.max_cost or not limits.fits(size) or not prepared.plan.runnable:
                raise limits.refusal(operations, size, _way_out(prepared))
        prepared.checked = True

    def check_together(self, jobs: Sequence[Job]) -> None:
        """Refuse before the first of several jobs starts, if any is too much or they all are."""
        total = 0.0
        for job in jobs:
            if not job.prepared.checked:
                self.check(job.prepared)
            total += job.prepared.operations
        if total > self.limits.max_cost:
            size = max([job.prepared.size() for job in jobs])
            raise self.limits.refusal(total, size, _way_out(jobs[0].prepared))

    def reachable_row(
        self, evidence: Evidence | None = None, needed: Iterable[int] | None = None
    ) -> Reached | None:
        """Return the first row marked impossible that can occur, among some variables' tables."""
        model = self.model
        evidence, marked = evidence or Evidence(model), model.has_impossible_rows
        marked = marked if needed is None or not marked else marked.intersection(needed)
        for index in sorted(marked - evidence.forced):
            job = self.job(REACH, model.families[index].parents, evidence, Options())
            if not model.decision_indices.isdisjoint(job.prepared.reduction.selection.needed):
                continue  # it is up to an open decision, and the questions that make it will check
            error = first_reached(evidence, index, self.result(job))
            if error is not None:
                return error
        return None

    def require_unreached(self, evidence: Evidence, needed: Iterable[int]) -> None:
        error = self.reachable_row(evidence, needed)
        if error is not None:
            raise error

    def _admit(self, job: Job) -> None:
        prepared = job.prepared
        if self._is_timed:
            check_deadline()
        if not prepared.checked:
            self.check(prepared)
        if self.model.has_impossible_rows and prepared.goal is not REACH:
            self.require_unreached(job.evidence, prepared.reduction.selection.needed)

    def run(self, job: Job) -> Run:
        """Run a job whose plan is not sliced."""
        self._admit(job)
        prepared, plan, watch = job.prepared, job.prepared.plan, self.watch
        try:
            inputs, costs, exact = job.inputs(), self.costs, prepared.exact
            if prepared.operations <= min(costs.long_run, self.limits.trivial_operations):
                run = finished(plan, inputs, costs, exact)
            else:
                keeps_all = prepared.is_decoded or watch is not None
                with self.limits.runtime.progress("eliminating", plan.operations) as report:
                    run = finished(plan, inputs, costs, exact, keeps_all, report)
        except MemoryError:
            raise out_of_memory() from None
        if watch is not None and prepared.goal is not REACH:
            watch(job, run)
        return run

    def result(self, job: Job) -> Ranged:
        return self.results(job)[0]

    def results(self, job: Job) -> list[Ranged]:
        prepared = job.prepared
        if prepared.in_slices:
            return prepared.restore(self._sum_slices(job)[1][()])
        return prepared.restore(self.run(job).results())

    def shares(self, job: Job, first: int) -> Any:
        """Return the results from `first` on, end to end and each divided by its total: an array.

        Where that might lose something, or a total is zero, it is the list of all `results`.
        """
        prepared = job.prepared
        if prepared.in_slices or prepared.simplified is not None:
            return self.results(job)
        run = self.run(job)
        shares = run.normalised(first)
        return run.results() if shares is None else shares

    def best(self, job: Job) -> tuple[Ranged, dict[int, int]]:
        """Return the largest weight, and the states that have it."""
        prepared, plan = job.prepared, job.prepared.plan
        if not prepared.in_slices:
            run = self.run(job)
            return run[plan.outputs[0]], prepared.restore_states(best_states(run, plan.steps))
        slices, sums = self._sum_slices(job)
        key = max(sums, key=lambda states: sums[states][0].fraction())
        return sums[key][0], prepared.restore_states(slices.decode(dict(zip(plan.sliced, key))))

    def _sum_slices(self, job: Job) -> tuple[Slices, Sums]:
        self._admit(job)
        prepared = job.prepared
        outer = sum([prepared.problem.is_maximised(one) for one in prepared.plan.sliced])
        slices = Slices(prepared.plan, job.inputs(), self.costs, prepared.exact, outer)
        try:
            return slices, slices.all(self.limits.runtime)
        except MemoryError:
            raise out_of_memory() from None


def _way_out(prepared: Prepared) -> str:
    clauses = [f"`{name}`" for name, value in prepared.options._asdict().items() if value]
    if isinstance(prepared.options.order, Eliminate):
        clauses[0] = "`eliminate`"
    if clauses:
        return f"leave out {' and '.join(clauses)}"
    way_out = "ask about fewer variables, observe more of those in between"
    if prepared.plan.sliced:
        way_out += ", allow more memory so that less is repeated in slices"
    return way_out
