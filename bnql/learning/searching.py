"""The search for the best-scoring graph.

Annealing over orders chooses among the families scored so far, and the families that it favours
are then scored with one parent more or fewer. Effort is counted in rounds, never in seconds.
"""

from collections.abc import Callable, Iterable

import numpy as np

from bnql.engine.arrays import Scope
from bnql.learning.orders import Orders
from bnql.learning.rules import Allowed, order_of, reaches, without
from bnql.learning.sample import Graph
from bnql.learning.scores import Scorer
from bnql.learning.trees import pair_gains

_NEAR = 12  # how many likely parents are tried with every family
_ALL = 256  # up to so many columns, each is tried with the families of the best graph
_FAR = 80  # and beyond, so many
_FEW = 10  # up to so many columns, every pair of parents is tried
_ROUNDS = 12
_PATIENCE = 4  # rounds without a gain
_SWEEPS = 60
_MOST_ENTRIES = 1 << 18  # in a learned table
_TIE = 1e-6


class Search:
    def __init__(self, scorer: Scorer, allowed: Allowed) -> None:
        self.scorer, self.allowed = scorer, allowed
        self.children = range(len(scorer.sizes))
        self.choices = [{own: scorer(child, own)} for child, own in enumerate(allowed.required)]
        self.explored: list[dict[Scope, bool]] = [{} for _ in self.children]  # whether widely
        self.ranked: list[list[tuple[float, Scope]]] = [[] for _ in self.children]
        self.reversed: set[tuple[int, Scope, int, Scope]] = set()
        self.near: list[set[int]] = [set() for _ in self.children]
        self.far = [
            [other for other in self.children if allowed.may_add(other, child)]
            for child in self.children
        ]
        if len(allowed.among) > _ALL:
            for child, gains in enumerate(pair_gains(scorer.sample)):
                far = np.array(self.far[child], int)
                self.far[child] = far[np.argsort(-gains[far], kind="stable")[:_FAR]].tolist()

    def run(self, effort: float, progress: Callable[[float], None]) -> Graph:
        for child in self.children:
            self._start(child)
            progress(0.3 * child / len(self.children))
        best = self._climb(list(self.allowed.required), 0)
        rounds = max(1, round(_ROUNDS * effort))
        sweeps = max(5, min(_SWEEPS, 3 * len(best), _SWEEPS * 500 // max(len(best), 1)))
        hottest = max(self.scorer.sample.total / 50, 4.0)
        idle = 0
        for number in range(rounds):
            orders = self._orders(best, number)
            found = orders.anneal(sweeps, max(hottest / 3 ** (number % 3), 4.0), 2.0)
            for child in self.children:
                fresh = [one for one in orders.visited(child) if one not in self.explored[child]]
                for parents in [found[child], *fresh[:1]]:
                    self._explore(child, parents)
            self._offer_reversals(found)
            found = self._orders(found, number).anneal(sweeps // 5, 10.0, 1.0)
            before, best = best, self._climb(self._merged(best, found), number)
            idle = 0 if self._gain(before, best, self.children) > _TIE else idle + 1
            if idle == _PATIENCE:
                break
            progress(0.3 + 0.7 * (number + 1) / rounds)
        return best

    def _start(self, child: int) -> None:
        required = self.allowed.required[child]
        tried = sorted(self._explore(child, required, True), key=lambda one: -one[0])
        self.near[child].update(*(parents for _, parents in tried[:_NEAR]))
        self.near[child].intersection_update(self.far[child])
        for _, parents in tried[: None if len(self.children) <= _FEW else 1]:
            self._explore(child, parents)

    def _explore(
        self, child: int, parents: Scope, widely: bool = False
    ) -> list[tuple[float, Scope]]:
        """Score the family with each further parent, and without each one that it has."""
        before = self.explored[child].get(parents)
        if before is not None and before >= widely:
            return []
        self.explored[child][parents] = widely
        scorer, required = self.scorer, self.allowed.required[child]
        for parent in parents:
            if parent not in required:
                self._offer(child, without(parents, parent))
        if len(parents) >= self.allowed.most:
            return []
        score, room = scorer(child, parents), self._room(child, parents)
        pool = self.far[child] if widely else sorted(self.near[child])
        others = [one for one in pool if one not in parents and scorer.sizes[one] <= room]
        tried = scorer.extended(child, parents, others)
        for other, (better, family) in zip(others, tried):
            if better > score + _TIE:
                self._offer(child, family)
                if parents != required:
                    self.near[child].add(other)
        return tried

    def _room(self, child: int, parents: Scope) -> float:
        """Return the most states that one more parent can have."""
        scorer = self.scorer
        size, contexts = scorer.sizes[child], scorer.contexts(parents)
        room = _MOST_ENTRIES / (size * contexts)
        if scorer.score == "bic" and size > 1:  # even a perfect fit must pay its penalty
            return min(room, -scorer(child, parents) / (scorer.penalty * (size - 1) * contexts))
        return room

    def _offer(self, child: int, parents: Scope) -> None:
        """Keep a family, unless it is known to do as well with fewer parents."""
        choices, known = self.choices[child], self.scorer.known[child]
        if parents in choices:
            return
        score, required = self.scorer(child, parents), self.allowed.required[child]
        fewer = [without(parents, one) for one in parents if one not in required]
        if all(known.get(one, -np.inf) + _TIE < score for one in [required, *fewer]):
            choices[parents] = score

    def _offer_reversals(self, graph: Graph) -> None:
        """Turning an arc round loses nothing if its ends share their parents."""
        for child, parents in enumerate(graph):
            for parent in parents:
                if (arc := (parent, graph[parent], child, parents)) in self.reversed:
                    continue
                self.reversed.add(arc)
                rest = without(parents, parent)
                self._offer_if_allowed(parent, {*graph[parent], *rest, child})
                self._offer_if_allowed(parent, {*rest, child})
                self._offer_if_allowed(child, {*graph[parent], *rest})

    def _offer_if_allowed(self, child: int, members: set[int]) -> None:
        allowed, required = self.allowed, self.allowed.required[child]
        added = [one for one in members if one not in required and allowed.may_add(one, child)]
        parents = tuple(sorted([*required, *added]))
        entries = self.scorer.contexts((*parents, child))
        if added and len(parents) <= allowed.most and entries <= _MOST_ENTRIES:
            self._offer(child, parents)

    def _orders(self, graph: Graph, seed: int) -> Orders:
        for child, own in enumerate(self.choices):
            if len(own) > len(self.ranked[child]):
                self.ranked[child] = sorted(zip(own.values(), own), reverse=True)
        return Orders(self.ranked, order_of(graph), seed)

    def _climb(self, graph: Graph, seed: int) -> Graph:
        """Until each family has been tried with every further parent."""
        while True:
            graph = self._merged(graph, self._orders(graph, seed).anneal(0, 1.0, 1.0))
            fresh = [one for one in self.children if not self.explored[one].get(graph[one])]
            if not fresh:
                return graph
            for child in fresh:
                self._explore(child, graph[child], True)

    def _gain(self, old: Graph, new: Graph, children: Iterable[int]) -> float:
        return sum(self.scorer(one, new[one]) - self.scorer(one, old[one]) for one in children)

    def _merged(self, best: Graph, rival: Graph) -> Graph:
        """Return the better of two graphs, with each region in which the other beats it."""
        if self._gain(best, rival, self.children) > _TIE:
            best, rival = rival, best
        regions = {child: [child] for child in self.children if best[child] != rival[child]}
        for child in regions:
            for parent in set(best[child]) ^ set(rival[child]):
                if parent in regions and regions[parent] is not regions[child]:
                    joined = regions[parent] + regions[child]
                    regions.update(dict.fromkeys(joined, joined))
        for child, region in regions.items():
            if child == region[0] and self._gain(best, rival, region) > _TIE:
                mixed = best.copy()
                for one in region:
                    mixed[one] = rival[one]
                if not any(reaches(mixed, one, mixed[one]) for one in region):
                    best = mixed
        return best
