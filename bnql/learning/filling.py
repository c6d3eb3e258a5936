"""Drawing states for blanks from a network, so that every row can be scored (stochastic EM)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.learning.rules import order_of
from bnql.learning.sample import Graph, Sample
from bnql.learning.smoothing import leaning_counts, levels_of, smoothed

_SWEEPS = 4
_SETTLING, _COUNTED = 10, 10  # sweeps, for the expected counts
_SPARE_ROWS = 200_000


class Filler:
    def __init__(self, sample: Sample) -> None:
        # One draw for a row of many cases would look like a pattern, so each case gets its own.
        partial = np.any([column < 0 for column in sample.columns.values()], axis=0)
        unit = max(1.0, float(sample.weights[partial].sum()) / _SPARE_ROWS)
        copies = np.where(partial, np.ceil(sample.weights / unit), 1).astype(int)
        columns = [column.repeat(copies) for column in sample.columns.values()]
        self._sample = Sample(columns, sample.sizes, (sample.weights / copies).repeat(copies))
        self._blanks = [np.flatnonzero(column < 0) for column in columns]
        self._random = np.random.default_rng(0)
        self._is_filled = False

    def filled(self, graph: Graph) -> Sample:
        """Return the rows with a state drawn for each blank."""
        for _ in islice(self._sweeps(graph), _SWEEPS):
            pass
        return self._sample.merged()

    def expected_counts(self, graph: Graph) -> list[Array]:
        """Return each family's counts as a mean over draws, in time linear in the cells."""
        sums: list[Array] = [np.zeros(()) for _ in graph]
        for counts in islice(self._sweeps(graph), _SETTLING, _SETTLING + _COUNTED):
            sums = [total + more for total, more in zip(sums, counts)]
        return [total / _COUNTED for total in sums]

    def _sweeps(self, graph: Graph) -> Iterator[list[Array]]:
        """Run Gibbs sampling, with the tables estimated afresh for each sweep.

        Yield their counts.
        """
        children: list[list[int]] = [[] for _ in graph]
        for child, parents in enumerate(graph):
            for parent in parents:
                children[parent].append(child)
        order = [one for one in order_of(graph) if len(self._blanks[one])]
        levels = [leaning_counts(self._sample, *family) for family in enumerate(graph)]
        while True:
            logs = [np.log(smoothed(own, 1.0)) for own in levels]
            # The first tables rest on filled cells alone, and serve until the draws have settled.
            for _ in range(1 if self._is_filled else _SWEEPS):
                for one in order:
                    self._draw(one, [one, *children[one]], graph, logs)
            self._is_filled = True
            counts = [self._sample.counts([*parents, child]) for child, parents in enumerate(graph)]
            levels = list(map(levels_of, counts))
            yield counts

    def _draw(self, one: int, families: list[int], graph: Graph, logs: list[Array]) -> None:
        check_deadline()
        rows, columns = self._blanks[one], self._sample.columns
        states = np.arange(self._sample.sizes[one])[:, None]
        scores = self._random.gumbel(size=(len(states), len(rows)))
        for child in families:
            at = [states if v == one else columns[v][rows] for v in (*graph[child], child)]
            known = np.ones(len(rows), bool)
            for codes in at:
                known &= codes is states or codes >= 0
            scores += logs[child][tuple(at)] * known
        columns[one][rows] = scores.argmax(axis=0)
