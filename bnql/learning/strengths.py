"""What the cells that were seen say of each arc. No state drawn for a blank counts here."""

import math

import numpy as np

from bnql.engine.arrays import Scope
from bnql.learning.rules import without
from bnql.learning.sample import Graph, Sample
from bnql.learning.scores import Score, Scorer, bic_penalty


class Strengths:
    """A family is scored on the rows that fill all its columns, with and without each parent."""

    def __init__(self, sample: Sample, score: Score, scorer: Scorer | None = None) -> None:
        """`scorer` may have scored this sample already."""
        self._sample, self._score = sample, score
        self._blanks = sample.blank_columns()
        self._whole = scorer or Scorer(sample, score)
        self._scorers: dict[frozenset[int], Scorer] = {}

    def _scorer(self, child: int, parents: Scope) -> Scorer:
        family, sample = frozenset([child, *parents]), self._sample
        if family.isdisjoint(self._blanks):
            return self._whole
        if family not in self._scorers:
            is_filled = np.all([sample.columns[one] >= 0 for one in family], axis=0)
            columns = [
                codes[is_filled] if at in family else codes[:0]
                for at, codes in sample.columns.items()
            ]
            part = Sample(columns, sample.sizes, sample.weights[is_filled])
            # BIC takes a few cases for each cell for granted, and blanks may not leave so many.
            cells = math.prod(sample.sizes[one] for one in family)
            sparseness = (1 - part.total / sample.total) * cells / max(part.total, 1.0)
            self._scorers[family] = Scorer(
                part, self._score, bic_penalty(sample) * (1 + sparseness)
            )
        return self._scorers[family]

    def of(self, child: int, parents: Scope, parent: int) -> float:
        """Return what the family's score would lose without this parent."""
        return self._scorer(child, parents).strength(child, parents, parent)

    def total(self, graph: Graph) -> float:
        """Return each column's score by itself, plus what its parents add."""
        return sum(
            self._scorer(child, ())(child, ())
            + self._scorer(child, parents)(child, parents)
            - self._scorer(child, parents)(child, ())
            for child, parents in enumerate(graph)
        )

    def supported(self, graph: Graph, required: Graph, drawn: Scorer) -> Graph:
        """Drop the arcs that only drawn states support, the weakest by those states first."""
        graph = graph.copy()
        for child, parents in enumerate(graph):
            while weak := [
                (drawn.strength(child, parents, one), one)
                for one in parents
                if one not in required[child] and self.of(child, parents, one) <= 0
            ]:
                graph[child] = parents = without(parents, min(weak)[1])
        return graph
