"""Improves the tree of pairwise products by simulated annealing.

A move turns (a b) c into (a c) b, which changes only the table between the two products.
"""

import math
from typing import Final, final

from librt.random import Random
from librt.vecs import append, pop, vec
from mypy_extensions import i64

from bnql.engine.costs import Costs
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import NO_SLOT, Plan, quicker
from bnql.engine.planning.buckets import NO_VARIABLE, Products
from bnql.engine.problem import Problem

_COLDEST: Final = 0.03
_MOST_ENTRIES: Final = 1e140
_MOVES_BETWEEN_PULSES: Final = 20_000
_LEVELS: Final = 16


@final
class Tree:
    """Nodes below `leaves` are the inputs. Each other node is the product of two."""

    def __init__(self, problem: Problem, plan: Plan, costs: Costs) -> None:
        """The problem has one stage."""
        self.problem, self.costs = problem, costs
        self.leaves = plan.inputs
        self.turn: i64 = -1
        self.maximise = False
        count = 2 * plan.inputs - 1
        self.lefts, self.rights = vec[i64]([0] * count), vec[i64]([0] * count)
        nodes = vec[i64]([0] * len(plan.scopes))
        for slot in range(plan.inputs):
            nodes[slot] = slot
        node = plan.inputs
        for step in plan.steps:
            if step.eliminated:
                self.turn, self.maximise = problem.turns[step.eliminated[0]], step.maximise
            if step.right == NO_SLOT:
                nodes[step.result] = nodes[step.left]
            else:
                self.lefts[node], self.rights[node] = nodes[step.left], nodes[step.right]
                nodes[step.result] = node
                node += 1
        self.marks = vec[i64]([0] * len(problem.sizes))
        self.mark: i64 = 0
        self.scopes = vec[vec[i64]]([vec[i64]()] * count)
        self.entries, self.times = vec[float]([1.0] * count), vec[float]([0.0] * count)
        self._measure()

    def _measure(self) -> None:
        """A variable of one input alone is gone before any product."""
        problem, mentions = self.problem, self.problem.mentions[:]
        for variable in problem.keep:
            mentions[variable] += 1
        for node in range(len(self.scopes)):
            axes = vec[i64]()
            if node < self.leaves:
                for variable in problem.scopes[node]:
                    axes = append(axes, variable)
            else:
                axes = self.scopes[self.lefts[node]][:]
                for axis in self.scopes[self.rights[node]]:
                    if axis in axes:
                        mentions[axis] -= 1
                    else:
                        axes = append(axes, axis)
            scope, work, entries = vec[i64](capacity=len(axes)), 1.0, 1.0
            for axis in axes:
                work *= float(problem.sizes[axis])
                if mentions[axis] > 1:
                    scope = append(scope, axis)
                    entries *= float(problem.sizes[axis])
            self.scopes[node], self.entries[node] = scope, entries
            if node >= self.leaves:
                left, right = self.entries[self.lefts[node]], self.entries[self.rights[node]]
                self.times[node] = self._time(work, left, right, entries)

    def _time(self, work: float, left: float, right: float, result: float) -> float:
        costs = self.costs
        time = quicker(work, costs.in_arrays(work, left, right, result, self.maximise), costs)
        return time - costs.loop_start if work < 1000.0 else min(time, _MOST_ENTRIES)

    def _try_move(self, node: i64, middle: i64, a: i64, b: i64, c: i64, slack: float) -> None:
        marks, sizes, scopes, entries = self.marks, self.problem.sizes, self.scopes, self.entries
        # Marks above `old` say where a variable is needed later: only above the node, or in b.
        old = self.mark
        above, in_b, counted = old + 1, old + 2, old + 3
        self.mark = counted + 1
        for variable in scopes[node]:
            marks[variable] = above
        for variable in scopes[b]:
            marks[variable] = in_b
        first, between, second = 1.0, 1.0, entries[b]
        for side in range(2):
            for variable in scopes[c if side else a]:
                mark = marks[variable]
                if mark < counted:
                    size = float(sizes[variable])
                    first *= size
                    if mark > old:
                        between *= size
                        if mark == above:
                            second *= size
                    marks[variable] = counted + 1 if mark > old else counted
        first_time = self._time(first, entries[a], entries[c], between)
        second_time = self._time(second, between, entries[b], entries[node])
        if not first_time + second_time < slack * (self.times[middle] + self.times[node]):
            return
        scope = vec[i64](capacity=len(scopes[a]) + len(scopes[c]))
        for side in range(2):
            for variable in scopes[c if side else a]:
                if marks[variable] > counted:
                    marks[variable] = counted
                    scope = append(scope, variable)
        scopes[middle], entries[middle] = scope, between
        self.times[middle], self.times[node] = first_time, second_time
        self.lefts[node], self.rights[node] = middle, b
        self.lefts[middle], self.rights[middle] = a, c

    def _total(self) -> float:
        total = 0.0
        for time in self.times:
            total += time
        return total

    def anneal(self, sweeps: i64, heat: float, seed: i64) -> None:
        """Cool from `heat`, and keep the best tree met on the way."""
        random, leaves, lefts, rights = Random(seed), self.leaves, self.lefts, self.rights
        best, best_lefts, best_rights = self._total(), lefts[:], rights[:]
        slacks = vec[float]([1.0] * _LEVELS)
        moves: i64 = 0
        for sweep in range(sweeps):
            temperature = heat * math.pow(_COLDEST / heat, float(sweep + 1) / float(sweeps))
            for level in range(_LEVELS):
                slacks[level] = math.pow(
                    (float(level) + random.random() + 1e-9) / _LEVELS, -temperature
                )
            for node in range(leaves, len(lefts)):
                luck = random.randrange(4 * _LEVELS)
                middle, c = lefts[node], rights[node]
                if c >= leaves and (luck & 1 or middle < leaves):
                    middle, c = c, middle
                if middle >= leaves:
                    a, b = lefts[middle], rights[middle]
                    if luck & 2:
                        a, b = b, a
                    self._try_move(node, middle, a, b, c, slacks[luck >> 2])
            total = self._total()
            if total < best:
                best, best_lefts, best_rights = total, lefts[:], rights[:]
            moves += leaves
            if moves > _MOVES_BETWEEN_PULSES:
                moves = 0
                check_deadline()
        self.lefts, self.rights = best_lefts, best_rights

    def plan(self) -> Plan:
        """Each subtree is finished before the next, so that few tables are held at once."""
        problem, products = self.problem, Products(self.problem, 0.0)
        order = vec[i64](capacity=len(self.lefts))
        pending = vec[i64]([len(self.lefts) - 1])
        while len(pending):
            pending, node = pop(pending)
            order = append(order, node)
            if node >= self.leaves:
                pending = append(append(pending, self.lefts[node]), self.rights[node])
        slots = vec[i64]([0] * len(order))
        for at in range(len(order) - 1, -1, -1):
            node = order[at]
            if node >= self.leaves:
                left, right = slots[self.lefts[node]], slots[self.rights[node]]
                slots[node] = products.multiply(left, right, self.turn, NO_VARIABLE)
            elif len(self.scopes[node]) < len(problem.scopes[node]):
                slots[node] = products.multiply(node, NO_SLOT, self.turn, NO_VARIABLE)
            else:
                slots[node] = node
        return products.finish(slots[len(order) - 1])
