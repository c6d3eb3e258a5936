"""Lower bounds on a sum: a few variables are cut, and the others are summed exactly.

With each cut variable at one state, that is a slice of the sum. With independent distributions
over them it is a structured mean field, which Jensen's inequality keeps below the sum.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.costs import Costs
from bnql.engine.plan import Plan
from bnql.engine.planning.backward import Backward
from bnql.engine.running.block import block_of
from bnql.engine.running.ranged import Ranged
from bnql.inference.bounds.cutset import Cutset
from bnql.inference.bounds.product import Product, log_of, total
from bnql.inference.contraction import contracted


class MeanField:
    def __init__(self, product: Product, cutset: Cutset, costs: Costs, wanted: Scope) -> None:
        self.product, self._costs = product, costs
        cut, self._part, self.forward = cutset
        self.cut = cut
        numbers = {variable: number for number, variable in enumerate(self._part.variables)}
        self._wanted = [variable for variable in wanted if variable in numbers]
        self._touched = sorted({table for variable in cut for table in product.holders[variable]})
        self.plan: Plan = self.forward.copy()
        backward = Backward(self.plan)
        self.plan.outputs += [backward.share(table) for table in self._touched]
        self.plan.outputs += backward.marginals(
            tuple([numbers[variable] for variable in self._wanted])
        )
        self.updates = sum([len(product.holders[variable]) for variable in cut])

    def slice(self, states: Sequence[int]) -> float:
        inputs = self._part.inputs({variable: states[variable] for variable in self.cut}, [])
        return log_of(contracted(self.forward, inputs, self._costs)[0])

    def rounds(self, states: Sequence[int]) -> Iterator[tuple[float, dict[int, Array]]]:
        """Yield, from the slice at some states: each round's bound, and those of the wanted's
        states.
        """
        product, plan, best = self.product, self.plan, -math.inf
        chances = {v: (np.arange(product.sizes[v]) == states[v]).astype(float) for v in self.cut}
        inputs = self._part.inputs(dict.fromkeys(self.cut, 0), [])
        while True:
            for table in self._touched:
                kept = [v for v in product.potentials[table].scope if v not in chances]
                inputs[table] = block_of(Ranged.of_logs(self._averaged(table, chances, kept)))
            weight, *results = contracted(plan, inputs, self._costs)
            entropy = -sum([float(q[q > 0] @ np.log(q[q > 0])) for q in chances.values()])
            bound, count = log_of(weight) + entropy, len(self._touched)
            yield bound, {v: one.logs() + entropy for v, one in zip(self._wanted, results[count:])}
            if not bound > best + 1e-5:
                return
            best = bound
            beliefs = {at: one.over(weight).floats() for at, one in zip(self._touched, results)}
            for variable in self.cut:
                self._update(variable, chances, beliefs)

    def _update(self, variable: int, chances: dict[int, Array], beliefs: dict[int, Array]) -> None:
        scores = np.zeros(self.product.sizes[variable])
        for table in self.product.holders[variable]:
            kept = [v for v in self.product.potentials[table].scope if v not in chances]
            logs = self._averaged(table, chances, [variable, *kept]).reshape(len(scores), -1)
            scores += _expected(logs, beliefs[table].ravel())
        if (whole := total(scores)) > -math.inf:
            weights = np.exp(scores - whole)
            chances[variable] = weights / weights.sum()

    def _averaged(self, table: int, chances: dict[int, Array], kept: list[int]) -> Array:
        """Return a table's expected logarithm, with an axis for each kept variable."""
        scope = self.product.potentials[table].scope
        averaged = [variable for variable in scope if variable not in kept]
        logs = self.product.logs[table].transpose([*map(scope.index, kept + averaged)])
        for variable in reversed(averaged):
            logs = _expected(logs, chances[variable])
        return logs


def _expected(logs: Array, chances: Array) -> Array:
    """Average along the last axis.

    What has no chance counts for nothing, even the logarithm of zero.
    """
    possible = chances > 0
    return np.asarray((logs[..., possible] * chances[possible]).sum(axis=-1))
