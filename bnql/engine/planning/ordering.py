"""Greedy elimination orders."""

import math
from heapq import heapify, heappop, heappush
from typing import Final, final

from librt.random import Random
from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.deadline import check_deadline
from bnql.engine.problem import Problem

MIN_DEGREE: Final = 0
MIN_WEIGHT: Final = 1
MIN_FILL: Final = 2
WEIGHTED_MIN_FILL: Final = 3
HEURISTICS: Final = ("min_degree", "min_weight", "min_fill", "weighted_min_fill")

# A bucket over more variables than this can never be computed, so its exact score is of no use.
_HOPELESS: Final = 100
_MOST_FILL: Final = 1 << 26
_NO_LIMIT: Final = 1 << 60
_GONE: Final = -1
# A heap entry is a score with the variable in its low bits, so that of equals the last comes first.
_VARIABLE_BITS: Final = 26
_VARIABLE_MASK: Final = (1 << 26) - 1


def _weight(entries: float) -> i64:
    return int(64.0 * math.log(entries))


@final
class _Graph:
    """Eliminated variables linger in the lists of neighbours, so that a hub costs no more."""

    def __init__(self, problem: Problem, heuristic: i64, seed: i64) -> None:
        count = len(problem.sizes)
        self.counts_fill = heuristic >= MIN_FILL
        self.neighbours = vec[vec[i64]]([vec[i64]()] * count)
        self.degrees = vec[i64]([0] * count)
        # Logarithms in whole numbers add up without drift. Fill is weighed by the sizes themselves.
        weights = vec[i64]([1] * count)
        if heuristic == MIN_WEIGHT:
            for variable in range(count):
                weights[variable] = _weight(float(problem.sizes[variable]))
        self.weights = problem.sizes if heuristic == WEIGHTED_MIN_FILL else weights
        self.loads = self.weights[:]  # of each variable with its neighbours
        self.marks = vec[i64]([0] * count)
        self.mark: i64 = 0
        self.reluctance: list[float] = []  # to cut each variable, if that differs
        self.noise = Random(seed) if seed else None
        for scope in problem.scopes:
            for at in range(1, len(scope)):
                for before in range(at):
                    self.link(scope[at], scope[before])

    def link(self, one: i64, other: i64) -> bool:
        """Return whether the link is new."""
        if self.degrees[one] > self.degrees[other]:
            one, other = other, one
        if other in self.neighbours[one]:
            return False
        self.neighbours[one] = append(self.neighbours[one], other)
        self.neighbours[other] = append(self.neighbours[other], one)
        self.degrees[one] += 1
        self.degrees[other] += 1
        self.loads[one] += self.weights[other]
        self.loads[other] += self.weights[one]
        return True

    def around(self, variable: i64) -> vec[i64]:
        listed, degrees = self.neighbours[variable], self.degrees
        if len(listed) == degrees[variable]:
            return listed
        living = vec[i64](capacity=degrees[variable] + 2)
        for other in listed:
            if degrees[other] != _GONE:
                living = append(living, other)
        self.neighbours[variable] = living
        return living

    def score(self, variable: i64) -> i64:
        score = self._fill(variable) if self.counts_fill else self.loads[variable]
        noise = self.noise
        return score if noise is None else int(float(score) * (1.0 + noise.random() / 2.0))

    def _fill(self, variable: i64) -> i64:
        """Ties go to the smaller bucket."""
        if self.degrees[variable] >= _HOPELESS:
            return _MOST_FILL * _HOPELESS + self.degrees[variable]
        around, marks, weights = self.around(variable), self.marks, self.weights
        self.mark += 1
        mark = self.mark
        for one in around:
            marks[one] = mark
        fill: i64 = 0
        for one in around:
            unlinked = self.loads[variable] - weights[variable] - weights[one]
            for other in self.neighbours[one] if unlinked else vec[i64]():
                if marks[other] == mark:
                    unlinked -= weights[other]
            fill += weights[one] * unlinked
        return (fill if fill < _MOST_FILL else _MOST_FILL) * _HOPELESS + len(around)

    def busiest(self, variable: i64, turns: vec[i64]) -> i64:
        """Return which to cut, of a variable and its neighbours: the best linked of the latest
        stage.
        """
        best, most, noise = variable, 0.0, self.noise
        for other in append(self.around(variable)[:], variable):
            links = float(self.loads[other]) * (1.0 if noise is None else 0.1 + noise.random())
            if self.reluctance:
                links /= self.reluctance[other]
            if turns[other] > turns[best] or (turns[other] == turns[best] and links > most):
                best, most = other, links
        return best

    def eliminate(self, variable: i64, joins: bool) -> vec[i64]:
        """Take it out, and perhaps join up its neighbours. Gives those whose scores may change."""
        clique = self.around(variable)
        self.degrees[variable] = _GONE
        changed = clique[:] if self.counts_fill else clique
        for at in range(len(clique)):
            one = clique[at]
            self.degrees[one] -= 1
            self.loads[one] -= self.weights[variable]
            for before in range(at if joins else 0):
                if self.link(one, clique[before]) and self.counts_fill:
                    changed = self._with_common_neighbours(changed, one, clique[before])
        return changed

    def _with_common_neighbours(self, changed: vec[i64], one: i64, other: i64) -> vec[i64]:
        self.mark += 1
        marks, mark = self.marks, self.mark
        for neighbour in self.around(one):
            marks[neighbour] = mark
        for neighbour in self.around(other):
            if marks[neighbour] == mark and neighbour not in changed:
                changed = append(changed, neighbour)
        return changed


def greedy_order(problem: Problem, heuristic: i64, seed: i64 = 0) -> vec[i64]:
    """Return variables in the order of their elimination: stage by stage, the lowest score next.

    With a seed, scores are blurred.
    """
    return _order(problem, _Graph(problem, heuristic, seed), _NO_LIMIT, [])


def narrowed_order(
    problem: Problem, entries: float, seed: i64, reluctance: list[float]
) -> tuple[list[int], list[int]]:
    """Return an order, and the variables that were cut out so that no bucket has more than so many
    entries.
    """
    cut: list[int] = []
    graph = _Graph(problem, MIN_WEIGHT, seed)
    graph.reluctance = reluctance
    order = list(_order(problem, graph, _weight(entries), cut))
    if problem.stages:  # a cut variable may have left before its stage
        order = [v for _, _, v in sorted([(problem.turns[v], at, v) for at, v in enumerate(order)])]
    return order, cut


def _order(problem: Problem, graph: _Graph, most_load: i64, cut: list[int]) -> vec[i64]:
    turns = problem.turns
    stages = vec[vec[i64]]([vec[i64]()] * (len(problem.stages) + 2))
    for variable in range(len(turns)):
        if problem.mentions[variable]:
            stages[turns[variable]] = append(stages[turns[variable]], variable)
    order = vec[i64](capacity=len(turns))
    scores = vec[i64]([_GONE] * len(turns))
    hopeless = False
    for turn in range(len(stages) - 1):
        heap: list[int] = []
        left: i64 = 0
        for variable in stages[turn]:
            if graph.degrees[variable] != _GONE:
                scores[variable] = graph.score(variable)
                heap.append(_entry(scores[variable], variable))
                left += 1
        heapify(heap)
        while left:
            entry: i64 = heappop(heap)
            variable, listed = ~entry & _VARIABLE_MASK, entry >> _VARIABLE_BITS
            if scores[variable] > listed:  # a rise waits until it matters
                heappush(heap, _entry(scores[variable], variable))
            if scores[variable] != listed:
                continue
            joins = graph.loads[variable] <= most_load
            if not joins:
                heappush(heap, entry)
                variable = graph.busiest(variable, turns)
                cut.append(variable)
            if scores[variable] != _GONE:
                left -= 1
            scores[variable] = _GONE
            order = append(order, variable)
            if len(order) % 64 == 0 and (graph.counts_fill or len(order) % 4096 == 0):
                check_deadline()
            hopeless = hopeless or (joins and graph.degrees[variable] > _HOPELESS)
            for other in vec[i64]() if hopeless else graph.eliminate(variable, joins):
                if scores[other] != _GONE:
                    before, scores[other] = scores[other], graph.score(other)
                    if scores[other] < before:
                        heappush(heap, _entry(scores[other], other))
    return order


def _entry(score: i64, variable: i64) -> i64:
    return score << _VARIABLE_BITS | _VARIABLE_MASK - variable
