"""Reads the steps of backward induction, for `explain` and `trace`."""

from collections.abc import Iterator
from math import prod

import numpy as np

from bnql.answers.induction import Cost, ExpectationShown, Turn
from bnql.answers.policy import net
from bnql.engine.arrays import EVERY, Array, Scope, with_axes
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import ENTRY_BYTES
from bnql.engine.potential import Potential
from bnql.inference.decisions.induction import Induction, Solution
from bnql.inference.decisions.parts import FORBIDDEN, GAIN, LOSS, MASS
from bnql.inference.decisions.schedule import Sum, soft_potentials
from bnql.inference.goal import JOINT
from bnql.inference.prepared import Job
from bnql.inference.solver import Solver
from bnql.model.potential import numbers
from bnql.questions.plan_reader import BucketReader

# A sum is spelled out if it has at most so many terms in a row, and so many in all.
_MOST_TERMS, _MOST_SPELLED = 12, 2000


def cost_of(inductions: list[Induction]) -> Cost:
    prepared = [job.prepared for one in inductions for job in one.jobs]
    schedules = [one.schedule for one in inductions]
    # Each of these tables has an axis for the parts of a utility, which is no variable.
    widths = [len(stage.axes) - 2 for one in schedules for stage in one.stages]
    for one in prepared:
        for step in one.forward.steps:
            scope = one.reduction.named(one.plan.scopes[step.result] + step.eliminated)
            widths.append(sum([index >= 0 for index in scope]) - 1)
    entries = [one.entries for one in schedules]
    return Cost(
        max([0, *widths]),
        max([0, *(one.size() for one in prepared)]) + ENTRY_BYTES * max(entries, default=0),
        int(sum([one.operations for one in prepared])) + sum(entries),
    )


def turns_of(induction: Induction, solver: Solver, is_traced: bool) -> Iterator[Turn]:
    solution = induction.solve(solver) if is_traced else None
    rules = [] if solution is None else induction.rules(solution, False)[::-1]
    for at, stage in enumerate(induction.schedule.stages):
        check_deadline()
        sums = [_expectation(induction, solver, one, solution) for one in stage.sums]
        own, total = rules[at] if at < len(rules) else None, solution and solution.value
        yield Turn(stage.decision, stage.given, sums, own, total)


def _amounts(parts: Array) -> Array:
    amounts = np.array(np.frompyfunc(net, 2, 1)(parts[GAIN], parts[LOSS]), dtype=object)
    if len(parts) > FORBIDDEN:
        amounts[parts[FORBIDDEN] > 0] = None
    return amounts


def _expectation(
    induction: Induction, solver: Solver, one: Sum, solution: Solution | None
) -> ExpectationShown:
    evidence, variables = induction.evidence, induction.evidence.model.variables
    titles = [term.title for term in one.terms]
    title = " + ".join(titles if len(titles) < 4 else [titles[0], "...", titles[-1]])
    buckets = []
    if one.prepared:
        reader = BucketReader(Job(one.prepared, evidence, []), None)
        is_product = len(reader.remains.functions) > 1 or not reader.buckets
        buckets = reader.buckets + [reader.remains] * is_product
    planned = ExpectationShown(title, tuple([variables[at] for at in one.axes[1:]]), buckets)
    if solution is None:
        return planned
    parts = induction.expectation(solver, one, solution.terms)
    parts = parts.reshape(len(parts), -1)
    traced = planned._replace(values=_amounts(parts), possible=parts[MASS] > 0)
    term = one.terms[0]
    free = tuple([at for at in term.scope if at not in evidence.fixed])
    hidden = tuple([at for at in free if at not in one.axes])
    count = prod([variables[at].size for at in hidden])
    if len(one.terms) > 1 or not 1 < count <= min(_MOST_TERMS, _MOST_SPELLED / parts.shape[1]):
        return traced
    axes = one.axes[1:] + hidden
    shape = tuple([variables[at].size for at in axes])
    states = [evidence.fixed.get(at, EVERY) for at in term.scope]
    amounts = _amounts(solution.terms[term.slot][(EVERY, *states)])
    return traced._replace(
        hidden=tuple([variables[at] for at in hidden]),
        chances=_chances(induction, solver, one, axes, shape, count),
        amounts=np.broadcast_to(with_axes(amounts, free, axes), shape).reshape(-1, count),
    )


def _chances(
    induction: Induction, solver: Solver, one: Sum, axes: Scope, shape: Scope, count: int
) -> Array:
    """Return the posterior of the last axes, which have `count` combinations, given the others."""
    assert one.prepared
    schedule, evidence = induction.schedule, induction.evidence
    exact, tables = schedule.options.exact, one.prepared.reduction.selection.tables
    inputs = soft_potentials(evidence, one.findings, exact)
    inputs.append(Potential(axes, numbers(np.ones(shape, bool), exact)))
    prepared = schedule.prepare(JOINT, tables, inputs, axes, schedule.options)
    joint = solver.result(Job(prepared, evidence, inputs)).reshape((-1, count))
    chances = joint.over(joint.total((1,)))
    return chances.values if exact else chances.floats()
