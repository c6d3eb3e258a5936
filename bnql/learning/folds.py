"""Stratified folds that follow from what the rows hold, and not from their order."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.errors import Error
from bnql.learning.sample import Column, distinct_rows, ranked

_MOST_CASES = 5e8  # more are dealt in bundles


class Fold(NamedTuple):
    """A weight for each row. Rows that are alike put all theirs on one, and the others have 0."""

    training: Array
    held_out: Array


def stratified_folds(
    columns: Mapping[str, Column | Array],
    target: str,
    count: int,
    weights: Array | None = None,
    seed: int = 0,
    groups: Array | None = None,
) -> list[Fold]:
    """Deal a row of weight 3 as three cases, or with `groups` deal each group of rows whole.

    A row without its target is never held out.
    """
    coded = []
    for _, column in sorted(columns.items()):
        check_deadline()
        coded.append(column if isinstance(column, Column) else ranked(column))
    classes = coded[sorted(columns).index(target)].codes
    weights = np.ones(len(classes)) if weights is None else weights
    if count < 2:
        raise Error(f"cross-validation needs at least 2 folds, not {count}")
    random = np.random.default_rng(seed)
    if groups is not None:
        places = _dealt_whole(coded, classes, weights, groups, random)
        if (most := places.max() + 1) < count:
            raise Error(
                f"{count} folds need as many groups of rows in which {target} is filled, "
                f"not {most}",
                "use fewer folds, or name another grouping with `by`",
            )
        is_held = [(places >= 0) & (places % count == fold) for fold in range(count)]
        return [Fold(weights * ~one, weights * one * (classes >= 0)) for one in is_held]
    rows, masses = distinct_rows(coded, weights)
    cases = np.ceil(masses / max(1.0, masses.sum() / _MOST_CASES)).astype(np.int64)
    filled = int(cases[classes[rows] >= 0].sum())
    if count > filled:
        raise Error(f"{count} folds need as many rows in which {target} is filled, not {filled}")
    held = np.zeros((count, len(rows)), np.int64)
    dealt = 0
    for state in np.unique(classes[rows][classes[rows] >= 0]):
        members = np.flatnonzero(classes[rows] == state)
        left = cases[members]
        total = int(left.sum())
        for fold in range(count):
            size = total // count + ((fold - dealt) % count < total % count)
            held[fold, members] = random.multivariate_hypergeometric(left, size)
            left -= held[fold, members]
        dealt += total
    folds = [Fold(np.zeros(len(classes)), np.zeros(len(classes))) for _ in range(count)]
    for (training, held_out), taken in zip(folds, held):
        training[rows], held_out[rows] = masses / cases * (cases - taken), masses / cases * taken
    return folds


def _dealt_whole(
    coded: list[Column], classes: Array, weights: Array, groups: Array, random: np.random.Generator
) -> Array:
    """Return each row's place in the deal: its group's turn, or -1 if that has no target."""
    groups = np.unique(groups, return_inverse=True)[1]
    # A random number for each kind of row shuffles the groups by what they hold.
    draws = sum(random.random(size + 1).take(codes) for codes, size in coded)
    lots = np.bincount(groups, np.asarray(draws) * 1000 + np.log1p(weights)).round(6) % 1
    filled = np.bincount(groups, (classes >= 0) & (weights > 0))
    strata = np.bincount(groups, classes.clip(0) * (weights > 0)) / filled.clip(1)
    order = np.lexsort((lots, strata))
    order = order[filled[order] > 0]
    turns = np.full(len(filled), -1)
    turns[order] = np.arange(len(order))
    return np.asarray(turns[groups])
