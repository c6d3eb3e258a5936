"""A good assignment: by annealing, and by solving parts exactly while the rest stays fixed."""

import math
import random

import numpy as np

from bnql.engine.arrays import SAFE_BITS, Array
from bnql.engine.planning.ordering import narrowed_order
from bnql.engine.planning.planner import quick_plan
from bnql.engine.potential import Potential
from bnql.engine.problem import Problem
from bnql.engine.running.decoding import best_states, log_weight
from bnql.engine.running.local_search import local_search
from bnql.inference.bounds.budget import Budget
from bnql.inference.bounds.product import Product, log_of, stages_of
from bnql.inference.contraction import finished

_COOLINGS = 10
_PATIENCE = 20  # coolings without a gain
_LONGEST_COOLING = 30_000  # times the size of the tables' scopes


def tempered(product: Product) -> tuple[Product, float]:
    """Return each table to the power of 1 / the number given with it.

    The power moves no maximum, and keeps every product within plain floats.
    """
    power = max(1.0, sum([one.bits for one in product.potentials]) / (SAFE_BITS / 2))
    return _from_logs(product, product.logs, power), power


def _from_logs(product: Product, logs: list[Array], power: float) -> Product:
    potentials = [
        Potential(potential.scope, np.asarray(np.exp(own / power)))
        for potential, own in zip(product.potentials, logs)
    ]
    return Product(potentials, product.sizes, product.holders)


class StateSearch:
    """A zero becomes a heavy penalty here, so that the search can find its way out of zeros."""

    def __init__(self, product: Product, budget: Budget) -> None:
        self._budget, self._costs = budget, budget.limits.costs
        self._scopes = [one.scope for one in product.potentials]
        lengths = [one.size for one in product.logs]
        starts = np.cumsum([0, *lengths[:-1]])
        logs = np.concatenate([np.ravel(one) for one in product.logs])
        tops = np.maximum.reduceat(logs, starts).clip(-1e3).repeat(lengths)
        losses = np.where(logs > -math.inf, tops - logs, 0.0)
        spreads = np.maximum.reduceat(losses, starts)
        uneven = spreads[spreads > 1e-9] if spreads.max() > 1e-9 else np.ones(1)
        self._hot, self._cold = (
            float(np.quantile(uneven, 0.9)),
            float(np.quantile(uneven, 0.002)) / 20,
        )
        soft = np.where(logs > -math.inf, -losses, -3 * uneven.max())
        self._local_search = local_search(self._scopes, soft, product.sizes)
        soft[logs == -math.inf] = -uneven.sum() - 1
        self._power = max(1.0, -np.minimum.reduceat(soft, starts).sum() / (SAFE_BITS / 3))
        shaped = [
            soft[at : at + one.size].reshape(np.shape(one)) for at, one in zip(starts, product.logs)
        ]
        self._soft = _from_logs(product, shaped, self._power)
        self._blocks = [one.block.flat() for one in self._soft.potentials]
        self._true_blocks = [one.block.flat() for one in product.potentials]
        self._neighbours = {
            variable: list({other for table in tables for other in self._scopes[table]})
            for variable, tables in product.holders.items()
        }
        self._tries = 0
        self._polishing = 1.0  # its part of the effort, which shrinks while it finds nothing
        self._random = random.Random(0)
        self.states, self._weight = [0] * len(product.sizes), -math.inf
        self._offer(self.states)

    @property
    def weight(self) -> float:
        return log_weight(self._true_blocks, self._scopes, self.states)

    def _offer(self, states: list[int]) -> bool:
        """Return whether they are a real gain on the best so far."""
        weight, before = log_weight(self._blocks, self._scopes, states), self._weight
        if weight >= before:
            self.states, self._weight = states, weight
        return (weight - before) * self._power > 1e-9

    def improve(self, share: float, starts: list[list[int]]) -> None:
        budget, idle = self._budget, 0
        end, each = budget.spent + share, share / _COOLINGS / 2
        for start in starts:
            self._polish(start, 2 * each)
        effort = min(
            each / budget.of_time(self._costs.wander), _LONGEST_COOLING * len(self._scopes)
        )
        effort = min(effort, 100 * math.prod(self._soft.sizes[:40]) * len(self._scopes))
        while budget.spent < end and idle < _PATIENCE:
            self._tries += 1
            if self._tries % 4:
                strength = 10 ** self._random.uniform(-0.3, 0.7)
                least = self._hot * 10 ** self._random.uniform(-2, 0)
                states = self._local_search.guide(self.states, strength, least, int(effort) + 1)
            else:  # some coolings start afresh, and others only loosen the best so far
                hot = self._hot * (self._cold / self._hot) ** self._random.uniform(-0.1, 0.6)
                states = self._local_search.cool(self.states, hot, self._cold, int(effort) + 1)
            budget.spend(budget.of_time(effort * self._costs.wander))
            idle = 0 if self._polish(states, each * self._polishing) else idle + 1

    def follow(self, ceilings: dict[int, Array], share: float) -> None:
        """Solve the whole exactly, but for enough of the variables that are least in doubt.

        `ceilings` bounds the best weight with each state of each variable, in logarithms.
        """
        budget, soft, draw = self._budget, self._soft, self._random.uniform
        end, idle, margins = budget.spent + share, 0, np.zeros(len(soft.sizes))
        entries = budget.entries(share / _PATIENCE, len(ceilings))
        while budget.spent < end and idle < 2 * _PATIENCE:
            for variable, logs in ceilings.items() if not idle else ():
                rival = np.delete(logs, self.states[variable]).max(initial=-math.inf)
                margins[variable] = logs.max() - rival
            noise = np.array([draw(0.5, 1.5) for _ in margins])
            reluctance = (1 + noise * margins.clip(max=1e3)) ** -draw(1, 4)
            widest, seed = min(entries, 2 ** draw(10, 18)), self._random.getrandbits(30) + 1
            cut = narrowed_order(soft.problem, widest, seed, reluctance.tolist())[1]
            fixed = {variable: self.states[variable] for variable in cut}
            budget.spend(budget.of_time(self._costs.job * len(self._scopes)))
            found = solved(soft, soft.potentials, self.states, fixed, budget)[1]
            idle = 0 if self._offer(found) else idle + 1

    def _polish(self, states: list[int], share: float) -> bool:
        budget, soft, draw = self._budget, self._soft, self._random.random
        end, idle, best, has_gained = budget.spent + share, 0, -math.inf, self._offer(states)
        variables, first = list(soft.holders), log_weight(self._blocks, self._scopes, states)
        one_round = budget.of_time(self._costs.job * len(self._scopes) / 10)
        while budget.spent + one_round < end and idle < len(variables):
            # Small parts and large ones each suit some problems.
            free = self._around(self._random.choice(variables), 8 * len(variables) ** draw())
            tables = sorted(set().union(*map(soft.holders.__getitem__, free)))
            entries = min(budget.entries(share / 20, len(free)), 2.0 ** (6 + 6 * draw()))
            potentials = [soft.potentials[table] for table in tables]
            fixed = {v: states[v] for v in soft.holders if v not in free}
            part = soft.part(potentials, fixed)
            reluctance = [free[variable] for variable in part.variables]
            problem = Problem(part.scopes, part.sizes)
            cut = narrowed_order(problem, entries, self._random.getrandbits(30) + 1, reluctance)[1]
            fixed |= {part.variables[v]: states[part.variables[v]] for v in cut}
            states = solved(soft, potentials, states, fixed, budget)[1]
            weight = log_weight(self._blocks, self._scopes, states)
            budget.spend(
                budget.of_time(
                    self._costs.sweep * len(self._scopes) + self._costs.job * len(tables)
                )
            )
            idle, best = 0 if (weight - best) * self._power > 1e-9 else idle + 1, max(weight, best)
        self._polishing = 1.0 if (best - first) * self._power > 1e-9 else self._polishing / 2
        return self._offer(states) or has_gained

    def _around(self, centre: int, count: float) -> dict[int, float]:
        """Return variables near one, each with how unwilling the search is to fix it."""
        found, queue = {centre: 1e6}, [centre]
        for variable in queue:
            fresh = [other for other in self._neighbours[variable] if other not in found]
            self._random.shuffle(fresh)
            for other in fresh:
                if len(found) >= count:
                    return found
                found[other] = found[variable] / 2
                queue.append(other)
        return found


def solved(
    product: Product,
    potentials: list[Potential],
    states: list[int],
    fixed: dict[int, int],
    budget: Budget,
) -> tuple[float, list[int]]:
    """Return the best weight of some tables with some variables fixed, and the states
    that have it.
    """
    costs = budget.limits.costs
    part = product.part(potentials, fixed, product.maximised)
    plan = quick_plan(Problem(part.scopes, part.sizes, (), stages_of(part.free)), costs)
    share = budget.of_plan(plan)
    budget.spend(budget.of_time(costs.job * len(potentials)) + min(share, 0.01 if share > 1 else 1))
    if share > 1:
        return -math.inf, states
    run = finished(plan, part.inputs(fixed, []), costs)
    best, states = best_states(run, plan.steps), states.copy()
    for variable in part.free:
        states[part.variables[variable]] = best[variable]
    return log_of(run[plan.outputs[0]]), states
