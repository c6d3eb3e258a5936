"""Finding out which findings make the evidence impossible."""

from collections.abc import Sequence

import numpy as np

from bnql.engine.deadline import OutOfTime
from bnql.engine.running.ranged import Ranged
from bnql.errors import Error, ImpossibleEvidence
from bnql.inference.evidence import Evidence
from bnql.inference.goal import POSTERIOR, Options
from bnql.inference.solver import Solver
from bnql.model.events import Finding, Intervention, bracketed
from bnql.spelling import listing

# Each try can take a pass over the model. Even the least finds three or four among thousands.
_EFFORT, _LEAST_TRIES = 30_000, 80


def require_possible(solver: Solver, evidence: Evidence, weight: Ranged) -> None:
    """`weight` is any table that is all zeros just when the evidence is impossible."""
    if not np.count_nonzero(weight.values):
        raise impossible(solver, evidence)


class _Clashes:
    """Whether some findings clash. Where that is not found out, they stay suspects."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.tries_left = max(_LEAST_TRIES, _EFFORT // (len(solver.model.variables) + 1))
        self.is_sure = True

    def has_given_up(self) -> bool:
        if self.tries_left <= 0:
            self.is_sure = False
        return self.tries_left <= 0

    def __call__(self, findings: Sequence[Finding]) -> bool:
        if self.has_given_up():
            return False
        self.tries_left -= 1
        solver = self.solver
        try:
            job = solver.job(POSTERIOR, (), Evidence(solver.model, findings), Options())
            return not np.any(solver.result(job).values)
        except OutOfTime:
            raise
        except Error:  # with fewer findings, a question can cost too much or reach other rows
            self.is_sure = False
            return False


def impossible(solver: Solver, evidence: Evidence) -> ImpossibleEvidence:
    clashes = _Clashes(solver)
    if clashes([]):
        return ImpossibleEvidence(
            "the model's factors give every combination of states a weight of 0",
            "at least one combination needs a weight above 0 in all of them",
        )
    findings = evidence.findings()
    # Leaving out an intervention changes the model, so they are minimised apart, and last.
    interventions = [finding for finding in findings if isinstance(finding, Intervention)]
    suspects = [finding for finding in findings if not isinstance(finding, Intervention)]
    culprits = _minimal(interventions, suspects, clashes)
    for intervention in list(interventions):
        if clashes.has_given_up():
            break
        others = [other for other in interventions if other is not intervention]
        if clashes([*others, *culprits]):
            interventions = others
    clash = [*interventions, *culprits]
    names = list(map(bracketed, clash))
    if len(names) == 1:
        error = ImpossibleEvidence(
            f"the evidence is impossible: {names[0]} has probability 0",
            "change that finding, or the zeros that rule it out",
        )
    else:
        error = ImpossibleEvidence(
            f"the evidence is impossible: {listing(names, most=40)} cannot hold together",
            "drop or change one of these findings"
            + "; fewer of them may be enough to clash" * (not clashes.is_sure),
        )
    error.findings = tuple(map(str, clash))
    return error


def _minimal(
    background: Sequence[Finding],
    suspects: Sequence[Finding],
    clashes: _Clashes,
) -> list[Finding]:
    """Junker's QuickXplain: halve the suspects, so that a few among thousands are found fast."""
    if len(suspects) <= 1 or clashes.has_given_up():
        return list(suspects)
    first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
    if clashes([*background, *first]):
        return _minimal(background, first, clashes)
    from_second = _minimal([*background, *first], second, clashes)
    if clashes([*background, *from_second]):
        return from_second
    return _minimal([*background, *from_second], first, clashes) + from_second
