"""Which situations can arise, whichever allowed options are taken.

One plan with a backward pass finds them for every decision, and for each table with impossible
rows. Only zeros matter, so tables without any are left out.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.plan import Plan
from bnql.engine.planning.backward import Backward
from bnql.engine.potential import Potential
from bnql.inference.decisions.schedule import NO_NUMBERS, Schedule, soft_potentials
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Goal, Options
from bnql.inference.prepared import Job, Prepared
from bnql.inference.reachability import first_reached
from bnql.inference.reduction import Reduction
from bnql.inference.solver import Solver
from bnql.model.graph import ancestors
from bnql.model.variable import scope_of, shape_of


def _add_shares(count: int, plan: Plan, reduction: Reduction, targets: Scope) -> None:
    backward = Backward(plan)
    plan.outputs += [backward.share(slot) for slot in range(plan.inputs - count, plan.inputs)]


def _ones(scope: Scope, shape: Scope) -> Potential:
    return Potential(scope, np.ones(shape))


class Probe:
    """It is planned with the schedule, and is as independent of the observed states."""

    def __init__(self, schedule: Schedule, evidence: Evidence) -> None:
        self._schedule, model = schedule, schedule.model
        self.marked = sorted(model.has_impossible_rows & schedule.needed)
        stages = list(enumerate(schedule.stages[:-1]))
        self._stages = [at for at, stage in stages if stage.given or stage.forbidders]
        starts = [one.index for _, stage in stages for one in stage.given]
        starts += [parent for index in self.marked for parent in model.parents[index]]
        self.prepared: Prepared | None = None
        if not (starts or self.marked):
            return
        starts += [*evidence.fixed, *evidence.soft_variables()]
        above = ancestors(starts, model.parents, schedule.cut) - schedule.cut
        tables = sorted([index for index in above if model.families[index].has_zeros])
        if not (tables or self.marked or evidence.soft or schedule.stages[-1].forbidders):
            return
        inputs = self._soft(evidence)
        self._probes = [self._stage_probe(at) for at in self._stages]
        for index in self.marked:
            parents = [model.variables[parent] for parent in model.parents[index]]
            self._probes.append(_ones(scope_of(parents), shape_of(parents)))
        goal = Goal(extend=partial(_add_shares, len(self._probes)), runs=3.0, as_declared=True)
        self.prepared = schedule.prepare(goal, tables, inputs + self._probes, (), Options())

    def _soft(self, evidence: Evidence) -> list[Potential]:
        return soft_potentials(evidence, range(len(evidence.soft)), exact=False)

    def _stage_probe(self, at: int) -> Potential:
        """Return the probe over the given; and over the decision too, if some options may be
        forbidden.
        """
        stage = self._schedule.stages[at]
        if stage.forbidders and stage.shape[-1] > 1:
            return Potential(stage.axes[1:], NO_NUMBERS, stage.shape[1:])
        return _ones(stage.axes[1:-1], stage.shape[1:-1])

    def run(
        self, solver: Solver, evidence: Evidence, forbidden: Sequence[Array | None]
    ) -> dict[int, Array]:
        """Return, by stage, a flag for each row, unless all can arise.

        It refuses an impossible row.
        """
        if self.prepared is None:
            return {}
        probes = self._probes.copy()
        for slot, at in enumerate(self._stages):
            if probes[slot].values is NO_NUMBERS and (flags := forbidden[at]) is not None:
                allowed = (~flags).astype(float).reshape(probes[slot].shape)
                probes[slot] = Potential(probes[slot].scope, allowed)
        if solver.watch is not None:  # a trace leaves this check out
            solver = Solver(solver.model, solver.limits)
        _, *shares = solver.results(Job(self.prepared, evidence, self._soft(evidence) + probes))
        for index, joint in zip(self.marked, shares[len(self._stages) :]):
            if error := first_reached(evidence, index, joint):
                raise error
        arising = {}
        for at, probe, share in zip(self._stages, self._probes, shares):
            flags = np.asarray(share.values) > 0
            arising[at] = np.asarray(flags.any(axis=-1) if probe.values is NO_NUMBERS else flags)
        return arising


def probe_for(schedule: Schedule, evidence: Evidence) -> Probe:
    if not isinstance(schedule.probe, Probe):
        schedule.probe = Probe(schedule, evidence)
    return schedule.probe
