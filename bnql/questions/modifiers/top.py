"""mpe and map with `top`: the most probable assignments, best first."""

import math
from fractions import Fraction
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from bnql.answers.assignment import Assignment
from bnql.answers.assignments import Assignments
from bnql.answers.number import Number
from bnql.engine.deadline import check_deadline
from bnql.engine.running.drawing import share_of_best
from bnql.engine.running.ranged import Ranged
from bnql.engine.running.ranking import best_few
from bnql.errors import Error
from bnql.inference.clash import impossible
from bnql.inference.goal import Goal
from bnql.inference.prepared import Job
from bnql.inference.solver import Solver
from bnql.model.variable import combinations
from bnql.questions.most_probable import MostProbable
from bnql.questions.question import Question, Wording

# Slicing would drop the tables to search through.
_RANKED = Goal(maximise=True, as_declared=True)
_BYTES_PER_ITEM, _BYTES_PER_STATE = 1000, 60


class RunnersUp(Question[Assignments]):
    is_ratio = True

    def __init__(self, best: MostProbable, count: object) -> None:
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
            raise Error("`top` takes a whole number, 1 or more", "for example: mpe() top 5")
        self.best, self.evidence, self.options = best, best.evidence, best.options
        self.count = int(count)

    def wording(self) -> Wording:
        return self.best.wording()

    def jobs(self, solver: Solver) -> list[Job]:
        return self.best.jobs(solver, _RANKED)

    def conclude(self, solver: Solver, jobs: list[Job]) -> Assignments:
        variables, limits = self.best.variables, solver.limits
        count = min(self.count, combinations(variables[:70]))
        operations = count * sum([variable.size for variable in variables])
        size = count * (_BYTES_PER_ITEM + _BYTES_PER_STATE * len(variables))
        if operations > limits.max_cost or not limits.fits(size):
            raise limits.refusal(operations, size, "ask for fewer with `top`")
        run, reduction = solver.run(jobs[0]), jobs[0].prepared.reduction
        [weight] = run.results()
        if not weight.values:
            raise impossible(solver, self.evidence)
        chance = self.best.chance(solver, weight, jobs)

        # Each variable's state is read from the run's, or from a list of those that are settled.
        numbers = {index: number for number, index in enumerate(reduction.variables)}
        settled = [self.evidence.fixed.get(variable.index, 0) for variable in variables]
        places = [numbers.get(one.index, len(numbers) + at) for at, one in enumerate(variables)]
        positions = itemgetter(*places, 0, 0) if places else lambda states: ()
        names, spellings = [one.name for one in variables], [one.states for one in variables]
        asked, exact, items = self.wording(), self.options.exact, []
        simplified = jobs[0].prepared.simplified
        originals = {
            v: [simplified.best_state(v, state) for state in range(run.plan.sizes[v])]
            for v in (simplified.renamings.keys() & reduction.free if simplified else ())
            if simplified
        }
        for loss, states in best_few(run, count):
            check_deadline()
            for variable, original in originals.items():
                states[variable] = original[states[variable]]
            if exact:
                share = chance * share_of_best(run, states)
            elif (share := float(chance) * math.exp(loss)) < 1e-300:
                share = Fraction(chance) * Ranged.of_logs(np.array(loss)).fraction()
            spelled: dict[str, Any] = dict(
                zip(names, map(getitem, spellings, positions(states + settled)))
            )
            items.append(Assignment(asked, spelled, Number(asked, share, exact), weight, loss))
        if exact:  # the search goes by floats, which may not tell two apart
            items.sort(key=lambda item: -(item.exact or 0))
        return Assignments(asked, items)
