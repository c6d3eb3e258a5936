"""Arithmetic on probabilities at many values of a parameter at once, in floats."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from bnql.engine.arrays import Array
from bnql.inference.points import PointPlan
from bnql.inference.solver import Solver
from bnql.model import parameters
from bnql.model.entries import ROW_TOLERANCE
from bnql.model.formula import LOGARITHMS, OPERATORS, Chain, Formula, Log, formulas_in
from bnql.model.nodes.factor import Factor
from bnql.model.nodes.node import Node
from bnql.model.nodes.table import Cpt
from bnql.questions.arithmetic import Calculation, Logarithm, Operations, Term
from bnql.questions.probability import Chance

_MOST_POINTS, _MOST_ENTRIES = 2048, 2**21
# Past this, cancellation has cost a float so many digits that fractions must decide.
_MOST_SCALE = 1e4


class Floats(NamedTuple):
    """As `arithmetic.Computed`, for each point."""

    value: Any
    scale: Any

    @property
    def is_doubtful(self) -> Any:
        return ~(np.isfinite(self.value) & (self.scale <= _MOST_SCALE * np.abs(self.value)))


def _floats(term: Term | Formula, known: Callable[[Any], Floats]) -> Floats:
    if isinstance(term, Fraction):
        if term and not 1e-300 <= abs(term) <= 1e308:
            raise FloatingPointError
        return Floats(np.float64(term), abs(np.float64(term)))
    if isinstance(term, Log | Logarithm):
        inner = _floats(term[1], known)
        value = np.log(inner.value) * LOGARITHMS[term.function](math.e)
        return Floats(value, abs(value) + inner.scale / abs(inner.value))
    if not isinstance(term, Chain | Operations):
        return known(term)
    value, scale = _floats(term.first, known)
    for sign, part, *_ in term.rest:
        other, other_scale = _floats(part, known)
        if sign in "+-":
            scale = scale + other_scale
        else:
            scale = scale * abs(other) + other_scale * abs(value)
            scale = scale / other**2 if sign == "/" else scale
        value = OPERATORS[sign](value, other)
    return Floats(value, scale)


class PointBatch:
    """It serves where `is_possible`, and says at which points its floats cannot be trusted."""

    def __init__(self, sides: Sequence[Calculation], name: str, solver: Solver, count: int) -> None:
        self._sides, self._name, self._model = sides, name, solver.model
        self._followers = parameters.followers(solver.model, name)
        self._users = parameters.users(solver.model, {name, *self._followers})
        self._plans: dict[object, list[PointPlan]] = {}
        self.size = 0  # how many points to take at once
        self.is_possible = self._plan(solver, count)

    def _plan(self, solver: Solver, count: int) -> bool:
        model, entries = self._model, 1
        for user in self._users:
            if not (isinstance(user, Factor) or (isinstance(user, Cpt) and not user.is_subnormal)):
                return False
            entries += user.written.floats.size
        self.size = min(max(count, 2), _MOST_POINTS, _MOST_ENTRIES // entries)
        if self.size < 2 or not solver.limits.fits(32 * self.size * entries):
            return False
        if model.has_impossible_rows or any(any(side.options) for side in self._sides):
            return False
        for part in (part for side in self._sides for part in side.parts):
            if not isinstance(part, Chance) or part.evidence.uses_parameters:
                return False
            given = [part.evidence.plus(part.event), part.evidence]
            plans = [PointPlan(one, self._users, self.size, solver.limits) for one in given]
            if not all(plan.fits for plan in plans):
                return False
            self._plans[part] = plans
        return True

    def at(self, points: Array) -> tuple[list[Floats], Array]:
        """Each side, with NaN where it is undefined; and the points that are in doubt."""
        try:
            with np.errstate(all="ignore"):
                return self._at(points)
        except FloatingPointError:
            return [Floats(np.nan, np.nan)] * len(self._sides), np.ones(len(points), dtype=bool)

    def _at(self, points: Array) -> tuple[list[Floats], Array]:
        count, values = len(points), self._model.parameters
        found: dict[object, Floats] = {self._name: Floats(points, np.abs(points))}
        doubtful, undefined = np.zeros(count, dtype=bool), np.zeros(count, dtype=bool)

        def computed(term: Term | Formula) -> Floats:
            with np.errstate(under="raise"):
                result = _floats(term, known)
            np.logical_or(doubtful, result.is_doubtful, out=doubtful)
            return result

        def known(key: Any) -> Floats:
            return found[key] if key in found else _floats(values[key], known)

        for name in self._followers:
            found[name] = computed(values[name].formula)
        varied: dict[Node | Factor, Array] = {}
        lost = np.ones(count)  # by how much cancellation has magnified any entry's rounding
        for user in self._users:
            assert isinstance(user, Cpt | Factor)
            table = np.repeat(user.written.floats.reshape(-1, 1), count, axis=1)
            for number, places in formulas_in(user.written.exact()):
                table[places], scale = entry = computed(number.formula)
                lost = np.fmax(lost, scale / abs(entry.value))
            undefined |= ~(np.isfinite(table) & (table >= 0)).all(axis=0)
            if isinstance(user, Cpt):
                table = table.reshape(-1, user.child.size, count)
                sums = table.sum(axis=1, keepdims=True)
                undefined |= (np.abs(sums - 1) > ROW_TOLERANCE).any(axis=(0, 1))
                table = table / sums
            varied[user] = table + 0.0
        for table in varied.values():
            table[..., undefined] = 1.0
        is_sure = ~doubtful
        for part, plans in self._plans.items():
            joint, total = (plan.weights(varied, count) for plan in plans)
            chances = np.minimum(joint.over(total).floats(), 1.0)
            undefined |= total.values == 0
            doubtful |= (chances < 1e-290) & (joint.values > 0)
            found[part] = Floats(chances, chances * lost)
        sides = [computed(side.term) for side in self._sides]
        sides = [Floats(np.where(undefined, np.nan, one.value), one.scale) for one in sides]
        return sides, doubtful & ~(undefined & is_sure)
