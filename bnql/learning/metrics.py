"""How well probabilities foretell the true states."""

from typing import NamedTuple

import numpy as np

from bnql.engine.arrays import Array
from bnql.errors import Error

FLOOR = 1e-15


class Metrics(NamedTuple):
    rows: float  # their weight
    accuracy: float
    log_loss: float
    brier: float
    auc: float | None  # with two states, if both occur
    confusion: Array  # true by predicted
    baseline: float


def log_losses(probabilities: Array, truth: Array) -> Array:
    return np.asarray(-np.log(np.fmax(probabilities[np.arange(len(truth)), truth], FLOOR)))


def measure(probabilities: Array, truth: Array, weights: Array | None = None) -> Metrics:
    """Rows whose truth is -1 are left out. Of states that tie, the first is predicted."""
    weights = np.ones(len(truth)) if weights is None else weights
    kept = (truth >= 0) & (weights > 0)
    if not kept.any():
        raise Error("there is no row in which the target is filled")
    probabilities, truth, weights = probabilities[kept], truth[kept].astype(np.intp), weights[kept]
    if np.isnan(probabilities).any():
        raise Error("a row that the model holds to be impossible has no prediction to score")
    size, total = probabilities.shape[1], float(weights.sum())
    rounded = probabilities.round(12)  # so that rounding breaks no tie
    confusion = np.bincount(truth * size + rounded.argmax(axis=1), weights, size * size)
    confusion = confusion.reshape(size, size)
    misses = probabilities - (truth[:, None] == np.arange(size))
    return Metrics(
        rows=total,
        accuracy=float(confusion.trace() / total),
        log_loss=float(weights @ log_losses(probabilities, truth) / total),
        brier=float(weights @ np.square(misses).sum(axis=1) / total),
        auc=_auc(probabilities, truth, weights) if size == 2 else None,
        confusion=confusion,
        baseline=float(confusion.sum(axis=1).max() / total),
    )


def _auc(probabilities: Array, truth: Array, weights: Array) -> float | None:
    with np.errstate(divide="ignore"):  # odds keep apart what is very near 0 or 1
        odds = np.log(probabilities[:, 1]) - np.log(probabilities[:, 0])
    rank = np.unique(odds.round(10), return_inverse=True)[1]
    first, second = (np.bincount(rank, weights * (truth == state)) for state in (0, 1))
    pairs = first.sum() * second.sum()
    return float(second @ (first.cumsum() - first / 2) / pairs) if pairs else None
