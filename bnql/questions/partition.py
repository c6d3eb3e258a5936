"""partition(...): the sum of the unnormalised weights."""

from bnql.answers.number import Number
from bnql.inference.evidence import Evidence
from bnql.inference.goal import JOINT, Options
from bnql.inference.prepared import Job
from bnql.inference.solver import Solver
from bnql.questions.question import Question, Wording


class Partition(Question[Number]):
    """Over the assignments that agree with the evidence, so it is 0 if none can."""

    gives_number = has_bounds = True

    def __init__(self, evidence: Evidence, options: Options) -> None:
        self.evidence = evidence
        self.options = options

    def wording(self) -> Wording:
        return Wording("partition", None, (), self.evidence)

    def jobs(self, solver: Solver) -> list[Job]:
        return [solver.job(JOINT, (), self.evidence, self.options)]

    def conclude(self, solver: Solver, jobs: list[Job]) -> Number:
        return Number(self.wording(), solver.result(jobs[0]).fraction(), self.options.exact)
