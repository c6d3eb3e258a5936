"""A whole network from columns: with a target, by whatever gives the least cross-validated loss."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.running.threads import one_blas_thread
from bnql.errors import Error
from bnql.learning.bins import DEFAULT_BINS, Numbers
from bnql.learning.directions import ruled
from bnql.learning.filling import Filler
from bnql.learning.folds import Fold, stratified_folds
from bnql.learning.rules import Allowed, Rules
from bnql.learning.sample import Column, Graph, Sample, narrow, sample_of
from bnql.learning.scores import Score
from bnql.learning.smoothing import Leaning, on_fewer_parents, on_main_effects
from bnql.learning.strengths import Strengths
from bnql.learning.structure import (
    NO_RULES,
    Method,
    Progress,
    Structure,
    described,
    learn_structure,
    quietly,
    searched,
)
from bnql.learning.trial import MOST_FEATURES, Trainer, Trial
from bnql.learning.width import crowded, narrowed

Columns = Mapping[str, Column | Array]  # an array holds numbers to cut, with NaN for a blank

_BINS = (3, 5, 8, 12)
_COUNTS = (0, 1, 2, 3, 4, 6, 9, 14, 22, 36, MOST_FEATURES)
_STRENGTHS = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)
_USUAL_STRENGTH = 1.0
_FOLDS = 5
_REPEATS = 3  # with few cases, the luck of one split would decide
_ENOUGH_CASES = 1500
_ENOUGH_HELD_OUT = 5000  # rows; further folds would change little
_SEARCH_EFFORT = 0.1


class Recipe(NamedTuple):
    method: Method
    bins: int
    features: int | None  # how many of the best columns predict the target; None is all
    strength: float  # see `smoothed`


class Learned(NamedTuple):
    recipe: Recipe
    cuts: dict[str, list[float]]
    structure: Structure
    sample: Sample  # its columns are in the order of their names
    target: str | None

    def counts(self, draws_blanks: bool = False) -> dict[str, Array]:
        """Return each table's rows of counts: as seen, or with states drawn for the blanks."""
        parents = self.structure.parents
        number = {name: at for at, name in enumerate(sorted(parents))}
        graph = [tuple(number[one] for one in parents[name]) for name in number]
        if draws_blanks:
            counts = Filler(self.sample).expected_counts(graph)
        else:
            counts = [self.sample.counts([*own, child]) for child, own in enumerate(graph)]
        return {name: one.reshape(-1, one.shape[-1]) for name, one in zip(number, counts)}

    def leaning(self, name: str) -> Leaning:
        """With a target, it is the smoothing that the recipe was tried with."""
        if self.target is None:
            return on_main_effects(self.recipe.strength)
        parents = self.structure.parents[name]
        first = parents.index(self.target) if self.target in parents else None
        return on_fewer_parents(self.recipe.strength, first)


@one_blas_thread()
def learn_network(
    columns: Columns,
    weights: Array | None = None,
    *,
    target: str | None = None,
    method: Method | None = None,
    bins: int | None = None,
    score: Score = "bic",
    rules: Rules = NO_RULES,
    progress: Progress = quietly,
    groups: Array | None = None,
) -> Learned:
    """Rows with the same number in `groups` share a fold."""
    if bins is not None and bins < 2:
        raise Error(f"numbers are cut into at least 2 bins, not {bins}")
    recipe = Recipe(method or "search", bins or DEFAULT_BINS, None, _USUAL_STRENGTH)
    if target is not None and not isinstance(columns.get(target), Column):
        raise Error(f"the target {target} is not a column of states")
    start = 0.0
    if target is not None and method is None:
        start = 0.9
        chooser = _Chooser(columns, weights, target, score, rules, groups)
        recipe = chooser.best(bins, lambda share: progress(start * share))
    cuts, coded = cut_columns(columns, recipe.bins, weights)
    names, sample = sample_of(coded, weights)
    if target is None or recipe.features is None:
        structure = learn_structure(
            coded,
            weights,
            method=recipe.method,
            score=score,
            target=target,
            rules=rules,
            progress=lambda share: progress(start + (1 - start) * share),
        )
    else:
        trainer = Trainer(sample, Allowed(rules, names, sample.sizes), names.index(target), score)
        structure = _predicting(names, trainer, recipe.method, recipe.features)
        recipe = recipe._replace(features=min(recipe.features, len(trainer.features)))
        progress(1.0)
    return Learned(recipe, cuts, structure, sample, target)


def _predicting(names: list[str], trainer: Trainer, method: Method, count: int) -> Structure:
    """The columns that do not predict the target get their arcs too, from any other column."""
    sample, allowed, target = trainer.sample, trainer.allowed, trainer.target
    strengths = Strengths(sample, trainer.score)
    wide = trainer.graph(method, count, _SEARCH_EFFORT)
    graph, rest = narrowed(wide, allowed, strengths), allowed
    dropped = sum(map(len, wide)) - sum(map(len, graph))
    if len(trainer.features[:count]) + 1 < len(names):
        rest = allowed.around(graph, target, [target, *trainer.features[:count]])
        graph, strengths = searched(sample, rest, trainer.score, _SEARCH_EFFORT)
    structure = described(names, graph, rest, strengths, ruled(graph, allowed))
    return structure._replace(dropped=structure.dropped + dropped)


def cut_columns(
    columns: Mapping[str, Column | Array | Numbers], bins: int, weights: Array | None
) -> tuple[dict[str, list[float]], dict[str, Column]]:
    cuts, coded = {}, {}
    for name, column in columns.items():
        if isinstance(column, Column):
            coded[name] = Column(narrow(*column), column.size)
        else:
            numbers = column if isinstance(column, Numbers) else Numbers(column)
            cuts[name] = numbers.cut_points(bins, weights)
            coded[name] = numbers.binned(cuts[name])
    return cuts, coded


class _Chooser:
    def __init__(
        self,
        columns: Columns,
        weights: Array | None,
        target: str,
        score: Score,
        rules: Rules,
        groups: Array | None,
    ) -> None:
        self.target, self.score, self.rules = target, score, rules
        self.columns = {
            name: one if isinstance(one, Column) else Numbers(one) for name, one in columns.items()
        }
        classes = columns[target][0]
        cases = float(((classes >= 0) * (1.0 if weights is None else weights)).sum())
        self.folds: list[Fold] = []
        count = _FOLDS if groups is None else min(_FOLDS, len(np.unique(groups[classes >= 0])))
        if cases >= _FOLDS and count > 1:
            for repeat in range(min(_REPEATS, math.ceil(_ENOUGH_CASES / cases))):
                self.folds += stratified_folds(columns, target, count, weights, 1 + repeat, groups)
            rows = np.cumsum([np.count_nonzero(fold.held_out) for fold in self.folds])
            del self.folds[1 + int(np.searchsorted(rows, _ENOUGH_HELD_OUT)) :]

    def best(self, bins: int | None, progress: Progress) -> Recipe:
        """Quick losses pick a finalist for each method, and exact ones decide among those."""
        if not self.folds:
            return Recipe("naive", bins or _BINS[0], None, _USUAL_STRENGTH)
        has_numbers = not all(isinstance(one, Column) for one in self.columns.values())
        options = _BINS if has_numbers and not bins else (bins or DEFAULT_BINS,)
        steps = (len(options) + 2) * len(self.folds)
        shares = (step / steps for step in range(steps))
        losses: dict[Recipe, float] = {}
        for option in options:
            for trial in self._trials(option):
                progress(next(shares))
                _screen(trial, option, ("naive", "tan"), losses)
        finalists = [_least(losses, "naive"), _least(losses, "tan")]
        option, graphs = _least(losses).bins, []
        for trial in self._trials(option):
            progress(next(shares))
            graphs.append(trial.trainer.graph("search", MOST_FEATURES, _SEARCH_EFFORT))
            _add_losses(trial, Recipe("search", option, MOST_FEATURES, 0.0), graphs[-1], losses)
        finalists.append(_least(losses, "search"))
        exact = dict.fromkeys(finalists, 0.0)
        for recipe in finalists:
            for trial, graph in zip(self._trials(recipe.bins), graphs):
                if recipe.method != "search":
                    graph = trial.trainer.graph(recipe.method, recipe.features or 0, 0.0)
                loss = (
                    trial.quick_loss if crowded(graph, trial.trainer.allowed) else trial.exact_loss
                )
                exact[recipe] += loss(graph, recipe.strength)
        return _least(exact)

    def _trials(self, bins: int) -> Iterator[Trial]:
        names = sorted(self.columns)
        for fold in self.folds:
            coded = cut_columns(self.columns, bins, fold.training)[1]
            codes, sizes = [coded[one].codes for one in names], [coded[one].size for one in names]
            training, held_out = (Sample(codes, sizes, one).merged() for one in fold)
            allowed = Allowed(self.rules, names, sizes)
            yield Trial(Trainer(training, allowed, names.index(self.target), self.score), held_out)


def _screen(
    trial: Trial, bins: int, methods: Sequence[Method], losses: dict[Recipe, float]
) -> None:
    for count in _COUNTS:
        for method in methods:
            graph = trial.trainer.graph(method, count, 0.0)
            _add_losses(trial, Recipe(method, bins, count, 0.0), graph, losses)
        if count >= len(trial.held_out.sizes) - 1:
            break


def _add_losses(trial: Trial, recipe: Recipe, graph: Graph, losses: dict[Recipe, float]) -> None:
    for strength in _STRENGTHS:
        tried = recipe._replace(strength=strength)
        losses[tried] = losses.get(tried, 0.0) + trial.quick_loss(graph, strength)


def _least(losses: dict[Recipe, float], method: Method | None = None) -> Recipe:
    """Return, of equals, the first tried, which is the simplest."""
    recipes = [recipe for recipe in losses if method in (None, recipe.method)]
    return min(recipes, key=lambda recipe: round(losses[recipe], 7))
