"""How the probability of the evidence depends on each entry of each table."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bnql.engine.arrays import EVERY, Array, with_axes
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import Plan
from bnql.engine.planning.backward import Backward
from bnql.engine.running.ranged import Ranged
from bnql.inference.goal import Goal
from bnql.inference.prepared import Job
from bnql.inference.reduction import Reduction
from bnql.model.subnormal import is_rarity

_LARGEST = 1e290
_AS_FRACTIONS = np.frompyfunc(
    lambda value, power: Fraction(value) * Fraction(2) ** int(power * bool(value)), 2, 1
)


def _add_adjoints(plan: Plan, reduction: Reduction, targets: Sequence[int]) -> None:
    backward = Backward(plan)
    # The tables and the factors. After them stands a constant, and then the findings.
    plan.outputs += [backward.adjoint(slot) for slot in range(reduction.soft_from - 1)]


GRADIENT = Goal(extend=_add_adjoints, runs=3.0, as_declared=True)


def gradients(
    job: Job, adjoints: Sequence[Ranged], divisor: Ranged, scale: Fraction
) -> dict[int, list[Array]]:
    """Return, for each variable, an array like each of its potentials: adjoint × scale / divisor.

    Those of the factors are listed under NO_OWNER.
    One that would overflow holds Fractions, as such terms often cancel.
    """
    plan, reduction, fixed = job.prepared.plan, job.prepared.reduction, job.evidence.fixed
    ratio = scale / divisor.fraction()
    power = ratio.numerator.bit_length() - ratio.denominator.bit_length()
    mantissa = float(ratio / Fraction(2) ** power)
    found: dict[int, list[Array]] = defaultdict(list)
    for slot, (output, adjoint) in enumerate(zip(plan.outputs[1:], adjoints)):
        check_deadline()
        if is_rarity(potential := reduction.potentials[slot]):
            continue
        if adjoint.is_exact:
            part = np.asarray(adjoint.values * ratio)
        else:
            with np.errstate(over="ignore"):
                part = np.ldexp(adjoint.values * mantissa, adjoint.exponent + power)
            if part.max() > _LARGEST:
                part = np.asarray(_AS_FRACTIONS(adjoint.values, adjoint.exponent) * ratio)
        whole = np.full(potential.shape, part.flat[0] * 0)
        index = (*[fixed.get(variable, EVERY) for variable in potential.scope], ...)
        whole[index] = with_axes(part, plan.scopes[output], reduction.scopes[slot])
        if slot and is_rarity(reduction.potentials[slot - 1]):
            whole = whole[0]  # the usual case, in which an entry has its own size
        found[reduction.owners[slot]].append(whole)
    return found
