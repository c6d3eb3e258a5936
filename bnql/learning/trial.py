"""Networks built to predict one column, and their loss on rows that were held out."""

from functools import cached_property

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.deadline import check_deadline
from bnql.inference.limits import Limits
from bnql.inference.view import view_of
from bnql.learning.metrics import log_losses
from bnql.learning.rules import Allowed
from bnql.learning.sample import Graph, Sample
from bnql.learning.scores import Score, x_log_x
from bnql.learning.smoothing import leaning_counts, smoothed
from bnql.learning.structure import Method, searched
from bnql.learning.trees import naive, pair_information, with_tree
from bnql.model.cases import Cases
from bnql.model.entries import Entries
from bnql.model.network import Model
from bnql.model.nodes.table import Cpt
from bnql.questions.prediction import Predictor

MOST_FEATURES = 64
_RANKING_CASES = 4.0  # the smoothing while features are ranked
_RANKED_IN_TURN = 16


def _shares(logs: Array) -> Array:
    """Go from logarithms by state and row, to probabilities by row and state."""
    shares = np.exp(logs - logs.max(axis=0))
    return np.asarray((shares / shares.sum(axis=0)).T)


class Trainer:
    def __init__(self, sample: Sample, allowed: Allowed, target: int, score: Score) -> None:
        self.sample, self.allowed, self.target, self.score = sample, allowed, target, score
        self._levels: dict[tuple[int, Scope], list[Array]] = {}

    def table(self, child: int, parents: Scope, strength: float) -> Array:
        """Return it with an axis for each parent and then the child.

        The target is the last to be let go.
        """
        leaning = tuple(sorted(parents, key=lambda parent: parent != self.target))
        if (child, parents) not in self._levels:
            self._levels[child, parents] = leaning_counts(self.sample, child, leaning)
        table = smoothed(self._levels[child, parents], strength)
        return table.transpose([*map(leaning.index, parents), len(parents)])

    def graph(self, method: Method, count: int, effort: float) -> Graph:
        """Return the graph over the target and so many of the best features."""
        features = self.features[:count]
        if method == "search":
            allowed = self.allowed.only([self.target, *features])
            return searched(self.sample, allowed, self.score, effort)[0]
        graph = naive(self.allowed, self.target, features)
        if method == "tan":
            return with_tree(graph, self.allowed, self._information, features)
        return graph

    @cached_property
    def _information(self) -> Array:
        """Between features, given the target, less what chance alone would show."""
        kept, sizes = [self.target, *self.features], np.array(self.sample.sizes)
        information = np.zeros((len(sizes), len(sizes)))
        information[np.ix_(kept, kept)] = pair_information(self.sample.renumbered(kept), 0)
        return np.asarray(information - np.outer(sizes - 1, sizes - 1) / 2)

    @cached_property
    def features(self) -> list[int]:
        """Each is the one that most helps naive Bayes on the ones before it."""
        sample, target = self.sample, self.target
        others = [one for one, size in enumerate(sample.sizes) if one != target and size > 1]
        waiting = sorted(others, key=lambda one: -self._relevance(one))[:MOST_FEATURES]
        sample = sample.weighted(sample.weights * (sample.columns[target] >= 0))
        truth, chosen = sample.columns[target], list[int]()
        factors = {one: self._left_out(sample, one) for one in waiting}
        logs = np.log(self.table(target, (), 1.0))[:, None] + np.zeros(len(truth))
        while len(waiting) > 1 and len(chosen) < _RANKED_IN_TURN:
            check_deadline()
            rivals = waiting[: 2 * _RANKED_IN_TURN]
            losses = [log_losses(_shares(logs + factors[one]), truth) for one in rivals]
            chosen.append(waiting.pop(int((np.array(losses) @ sample.weights).round(7).argmin())))
            logs += factors[chosen[-1]]
        return chosen + waiting

    def _relevance(self, feature: int) -> float:
        counts = self.sample.counts([self.target, feature])
        parts = [x_log_x(counts.sum(axis)).sum() for axis in ((), (0, 1), 0, 1)]
        chance = (counts.shape[0] - 1) * (counts.shape[1] - 1) / 2
        return round(float(parts[0] + parts[1] - parts[2] - parts[3] - chance), 7)

    def _left_out(self, sample: Sample, feature: int) -> Array:
        """Return the log likelihood of each row's cell under each class, had that case not been
        seen.
        """
        counts, codes = sample.counts([self.target, feature]), sample.columns[feature]
        own = sample.columns[self.target] == np.arange(len(counts))[:, None]
        taken = own * np.minimum(sample.weights, 1.0) * (codes >= 0)
        prior = _RANKING_CASES * self.table(feature, (), 1.0)[codes]
        totals = counts.sum(axis=1, keepdims=True) - taken + _RANKING_CASES
        return np.asarray(np.log((counts[:, codes] - taken + prior) / totals) * (codes >= 0))


class Trial:
    def __init__(self, trainer: Trainer, held_out: Sample) -> None:
        self.trainer, self.held_out = trainer, held_out
        self._truth = held_out.columns[trainer.target]
        self._blanks = [bool((column < 0).any()) for column in held_out.columns.values()]
        self._factors: dict[tuple[int, Scope, float], Array] = {}

    def quick_loss(self, graph: Graph, strength: float) -> float:
        """Exact on full rows. A blank is averaged out of each table separately."""
        check_deadline()
        target = self.trainer.target
        logs = np.zeros((self.held_out.sizes[target], len(self._truth)))
        for child, parents in enumerate(graph):
            if child == target or target in parents:
                if (child, parents, strength) not in self._factors:
                    self._factors[child, parents, strength] = self._factor(child, parents, strength)
                logs += self._factors[child, parents, strength]
        return self._loss(_shares(logs))

    def _factor(self, child: int, parents: Scope, strength: float) -> Array:
        trainer, table = self.trainer, self.trainer.table(child, parents, strength)
        at = []
        for axis, one in enumerate((*parents, child)):
            if one == trainer.target:
                at.append(np.arange(table.shape[axis])[:, None])
                continue
            at.append(self.held_out.columns[one])
            if self._blanks[one]:  # the code -1 finds the last entry
                shares = trainer.table(one, (), 1.0)
                mean = np.average(table, axis, None if one == child else shares, keepdims=True)
                table = np.concatenate([table, mean], axis)
        return np.asarray(np.log(table)[tuple(at)])

    def exact_loss(self, graph: Graph, strength: float) -> float:
        """Compute it by the engine, where cells are blank."""
        target = self.trainer.target
        joined = {one for child, own in enumerate(graph) if own for one in (child, *own)}
        if target not in joined or not any(self._blanks[one] for one in joined):
            return self.quick_loss(graph, strength)
        model, number = Model(), {one: at for at, one in enumerate(sorted(joined))}
        for one in number:
            model.add_variables([f"v{one}"], list(map(str, range(self.held_out.sizes[one]))))
        for one, child in zip(number, model.variables):
            rows = self.trainer.table(one, graph[one], strength).reshape(-1, child.size)
            parents = [model.variables[number[parent]] for parent in graph[one]]
            model.set_table(Cpt(child, parents, Entries(np.ascontiguousarray(rows))))
        view = view_of(model, Limits(None, None))
        cells = {at: self.held_out.columns[one] for one, at in number.items() if one != target}
        asked = [model.variables[number[target]]]
        predict = Predictor(view, asked, view.limits.allowance())
        return self._loss(predict(Cases(cells, len(self._truth)))[0])

    def _loss(self, probabilities: Array) -> float:
        return float(self.held_out.weights @ log_losses(probabilities, self._truth))
