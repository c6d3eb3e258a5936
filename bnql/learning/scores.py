"""BIC and BDeu of a family, in nats, on rows without blanks."""

import math
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.deadline import check_deadline
from bnql.learning.counting import Counter
from bnql.learning.rules import without
from bnql.learning.sample import Sample

Score = Literal["bic", "bdeu"]
BDEU_CASES = 1.0  # the equivalent sample size
_CELLS_AT_ONCE = 1 << 20


def x_log_x(counts: Array) -> Array:
    return np.asarray(counts * np.log(np.maximum(counts, 1e-300)))


def bic_penalty(sample: Sample) -> float:
    """Return what BIC charges for each parameter."""
    return math.log(max(sample.total, 2.0)) / 2


def _log_rising(counts: Array, priors: Array) -> Array:
    """Return, for each row, the sum of log Γ(count + prior) - log Γ(prior)."""
    rows, cells = np.nonzero(counts > 1e-9)
    logs = np.fromiter(map(math.lgamma, (counts[rows, cells] + priors[rows]).tolist()), float)
    logs -= np.fromiter(map(math.lgamma, priors.tolist()), float)[rows]
    return np.bincount(rows, logs, len(counts))


class Scorer:
    def __init__(self, sample: Sample, score: Score, penalty: float | None = None) -> None:
        self.sample, self.score, self.sizes = sample, score, sample.sizes
        self.penalty = bic_penalty(sample) if penalty is None else penalty
        self.known: list[dict[Scope, float]] = [{} for _ in sample.sizes]

    @cached_property
    def _counter(self) -> Counter:
        return Counter(list(self.sample.columns.values()), self.sample.sizes, self.sample.weights)

    def contexts(self, parents: Scope) -> int:
        return math.prod([self.sizes[parent] for parent in parents])

    def __call__(self, child: int, parents: Scope) -> float:
        known = self.known[child]
        if parents not in known:
            keys, cells = self._keys(child, parents)
            counts = np.bincount(keys, self.sample.weights, cells)[None]
            known[parents] = self._scores(child, parents, counts, [1])[0]
        return known[parents]

    def strength(self, child: int, parents: Scope, parent: int) -> float:
        return self(child, parents) - self(child, without(parents, parent))

    def extended(self, child: int, parents: Scope, others: list[int]) -> list[tuple[float, Scope]]:
        """Return the score and the parents, with each of the others added."""
        known = self.known[child]
        families = [tuple(sorted((*parents, other))) for other in others]
        new = [at for at, family in enumerate(families) if family not in known]
        if new:
            keys, cells = self._keys(child, parents)
            step = max(1, _CELLS_AT_ONCE // (cells * max(self.sizes[others[at]] for at in new)))
            for start in range(0, len(new), step):
                part = new[start : start + step]
                counts = self._counter.tables(keys, cells, [others[at] for at in part])
                sizes = [self.sizes[others[at]] for at in part]
                scores = self._scores(child, parents, counts, sizes)
                known.update(zip([families[at] for at in part], scores))
        return [(known[family], family) for family in families]

    def _keys(self, child: int, parents: Scope) -> tuple[Array, int]:
        check_deadline()
        columns, span = self.sample.columns, 1
        keys = np.zeros(len(columns[child]), np.int32)
        for parent in parents:
            keys *= self.sizes[parent]
            keys += columns[parent]
            span *= self.sizes[parent]
            if span > max(len(keys), 256):  # most contexts are empty, and those add nothing
                found, inverse = np.unique(keys, return_inverse=True)
                keys, span = inverse.astype(np.int32), max(len(found), 1)
        keys += np.multiply(columns[child], span, dtype=np.int32)
        return keys, span * self.sizes[child]

    def _scores(self, child: int, parents: Scope, counts: Array, sizes: list[int]) -> list[float]:
        size = self.sizes[child]
        totals = counts.reshape(len(counts), size, -1).sum(axis=1)
        contexts = np.array(sizes) * float(self.contexts(parents))
        starts = [0, *accumulate(sizes[:-1])]
        if self.score == "bic":
            fits = x_log_x(counts).sum(axis=1) - x_log_x(totals).sum(axis=1)
            scores = np.add.reduceat(fits, starts) - self.penalty * (size - 1) * contexts
        else:
            priors = np.repeat(BDEU_CASES / contexts, sizes)
            fits = _log_rising(counts, priors / size) - _log_rising(totals, priors)
            scores = np.add.reduceat(fits, starts)
        return list(scores.tolist())
