"""Upper bounds by weighted mini-buckets (Dechter and Rish 2003; Liu and Ihler 2011).

A bucket that is too wide is split into k parts, and each eliminates the variable alone. By Hölder's
inequality, Σ Π f ≤ Π (Σ f^k)^(1/k); for a maximum no powers are needed. That stays true when the
parts are multiplied by shifts whose product is 1, and each round moves the shifts to tighten it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.costs import Costs
from bnql.engine.plan import NO_SLOT, Plan
from bnql.engine.planning.backward import Backward
from bnql.engine.problem import sizes_of
from bnql.engine.running.block import block_of
from bnql.engine.running.ranged import Ranged
from bnql.engine.running.run import Run
from bnql.inference.bounds.product import Product, log_of
from bnql.inference.contraction import finished

# Rounds end when one gains less than this share of all their gain.
_CONVERGED = 0.002


class MiniBucket(NamedTuple):
    variable: int
    tables: list[int]  # the product's tables, and then the parts' results in turn
    among: int  # the number of the parts of its bucket


class MiniBuckets:
    def __init__(self, product: Product, order: Sequence[int], entries: float) -> None:
        """Whichever buckets would have more than so many entries are split."""
        self.product = product
        self.parts: list[MiniBucket] = []
        ranks = {variable: rank for rank, variable in enumerate(order)}
        scopes = [frozenset(potential.scope) for potential in product.potentials]
        buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]

        def place(table: int) -> None:
            buckets[min(map(ranks.__getitem__, scopes[table]), default=-1)].append(table)

        for table in range(len(scopes)):
            place(table)
        for variable, bucket in zip(order, buckets):
            groups = _grouped(bucket, scopes, product.sizes, entries)
            for scope, tables in groups:
                self.parts.append(MiniBucket(variable, tables, len(groups)))
                scopes.append(scope - {variable})
                place(len(scopes) - 1)
        self._remains = buckets[-1]
        self._split = [part for part in self.parts if part.among > 1]
        self.splits = {part.variable: part.among for part in self._split}

    def plan(self, maximised: Scope, backward: bool, wanted: Scope = ()) -> Plan:
        """The shifts are its last inputs. A backward pass adds their beliefs, then the wanted."""
        potentials, maxima = self.product.potentials, set(maximised)
        scopes = [one.scope for one in potentials] + [(part.variable,) for part in self._split]
        plan = Plan(scopes, sizes_of(self.product.sizes))
        slots, shifts = list(range(len(potentials))), iter(range(len(potentials), len(scopes)))
        for variable, tables, among in self.parts:
            own = [slots[table] for table in tables]
            own += [next(shifts)] if among > 1 else []
            if among == 1 or variable in maxima:
                result = _multiplied(plan, own, (variable,), variable in maxima)
            else:
                raised = plan.add_power(_multiplied(plan, own, ()), float(among))
                result = plan.add_power(_multiplied(plan, [raised], (variable,)), 1 / among)
            slots.append(result)
        plan.outputs = [_multiplied(plan, [slots[table] for table in self._remains], ())]
        if backward:
            beliefs = Backward(plan, NO_SLOT, bool(maxima))
            plan.outputs += [beliefs.share(slot) for slot in range(len(potentials), len(scopes))]
            plan.outputs += beliefs.marginals(wanted)
        return plan

    def start(self) -> list[Array]:
        return [np.zeros(self.product.sizes[part.variable]) for part in self._split]

    def run(self, plan: Plan, shifts: Sequence[Array], costs: Costs) -> Run:
        inputs = [one.block for one in self.product.potentials]
        inputs += [block_of(Ranged.of_logs(one)) for one in shifts]
        return finished(plan, inputs, costs)

    def rounds(self, plan: Plan, costs: Costs) -> Iterator[tuple[float, list[Array], Run]]:
        """Yield each round's bound, with its shifts and its run.

        A step that overshoots is shortened.
        """
        shifts, pace = self.start(), 0.6
        first = best = math.inf
        base, beliefs = shifts, shifts
        while pace > 0.01:
            run = self.run(plan, shifts, costs)
            bound = log_of(run[plan.outputs[0]])
            yield bound, shifts, run
            first = bound if best == math.inf else first
            if (
                not self._split
                or bound == -math.inf
                or 0 <= best - bound < _CONVERGED * abs(first - bound) + 1e-7
            ):
                return
            if bound < best:
                beliefs = [run[slot].logs() for slot in plan.outputs[1 : 1 + len(shifts)]]
                best, base, pace = bound, shifts, min(pace * 1.2, 1.0)
            else:
                pace /= 2.5
            del run
            shifts = self._matched(base, beliefs, pace, plan.maximises)

    def _matched(
        self, shifts: list[Array], beliefs: list[Array], pace: float, maximises: bool
    ) -> list[Array]:
        """Move the beliefs of each bucket's parts towards their geometric mean."""
        moved: list[Array] = []
        while len(moved) < len(shifts):
            bucket = slice(len(moved), len(moved) + self._split[len(moved)].among)
            own = np.array(beliefs[bucket])
            possible = (own > -math.inf).all(axis=0)  # what one part rules out cannot occur
            own = np.where(possible, own, 0.0)
            own -= own.max(axis=1, keepdims=True, where=possible, initial=own.min())
            change = (own.mean(axis=0) - own) * (pace / 2 if maximises else pace / len(own))
            moved += list(np.where(possible, np.array(shifts[bucket]) + change, -math.inf))
        return moved


def _grouped(
    bucket: list[int], scopes: list[frozenset[int]], sizes: list[int], entries: float
) -> list[tuple[frozenset[int], list[int]]]:
    """Put the widest tables first, each into the first group that has room for it."""
    groups: list[tuple[frozenset[int], list[int]]] = []
    loads: list[int] = []
    for table in sorted(bucket, key=lambda table: -len(scopes[table])):
        for at, (scope, tables) in enumerate(groups):
            growth = math.prod([sizes[variable] for variable in scopes[table] - scope])
            if growth == 1 or loads[at] * growth <= entries:
                groups[at], loads[at] = (scope | scopes[table], tables), loads[at] * growth
                tables.append(table)
                break
        else:
            groups.append((scopes[table], [table]))
            loads.append(math.prod([sizes[variable] for variable in scopes[table]]))
    return groups


def _multiplied(plan: Plan, slots: list[int], eliminated: Scope, maximise: bool = False) -> int:
    """Smallest first, eliminating in the last step."""
    *smaller, largest = sorted(slots, key=plan.entries.__getitem__)
    so_far: int = NO_SLOT
    for slot in smaller:
        so_far = slot if so_far == NO_SLOT else _step(plan, slot, so_far, (), False)
    if so_far == NO_SLOT and not eliminated:
        return largest
    return _step(plan, largest, so_far, eliminated, maximise)


def _step(plan: Plan, one: int, other: int, eliminated: Scope, maximise: bool) -> int:
    scope = plan.scopes[one]
    if other != NO_SLOT:
        scope = tuple([v for v in plan.scopes[other] if v not in scope]) + scope
    kept = tuple([variable for variable in scope if variable not in eliminated])
    return plan.add_step(one, other, kept, eliminated, maximise)
