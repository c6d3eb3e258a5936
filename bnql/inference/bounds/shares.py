"""From bounds on the weights of some cases to bounds on their shares of the total."""

import math
from typing import NamedTuple

import numpy as np

from bnql.engine.arrays import Array

_ROUNDING = 1e-14


class Shares(NamedTuple):
    """Logarithms, one for each case."""

    lower: Array
    upper: Array

    @classmethod
    def of_weights(cls, lower: Array, upper: Array) -> "Shares":
        with np.errstate(invalid="ignore"):
            least = lower - np.logaddexp(lower, _others(upper)) - _ROUNDING
            most = upper - np.logaddexp(upper, _others(lower)) + _ROUNDING
        return cls(
            np.where(lower > -math.inf, least, lower),
            np.where(upper > -math.inf, most, upper).clip(max=0),
        )

    @classmethod
    def unknown(cls, count: int) -> "Shares":
        return cls(np.full(count, -math.inf), np.zeros(count))

    def within(self, lower: Array, upper: Array) -> "Shares":
        """Return them tightened by other bounds, and by the shares' summing to 1."""
        lower, upper = np.maximum(self.lower, lower), np.minimum(self.upper, upper)
        slack = _ROUNDING * len(lower)
        with np.errstate(divide="ignore"):
            left = np.log((1 - slack - np.exp(_others(upper))).clip(0))
            room = np.log((1 + slack - np.exp(_others(lower))).clip(slack))
        return Shares(np.maximum(lower, left), np.minimum(upper, room))

    def merged(self, chosen: Array) -> "Shares":
        """Return the shares of the chosen cases together, and of the others."""
        lower, upper = (
            np.array(
                [np.logaddexp.reduce(logs[part], initial=-math.inf) for part in (chosen, ~chosen)]
            )
            for logs in self
        )
        return Shares.unknown(2).within(lower - _ROUNDING, upper + _ROUNDING)

    def estimate(self, guesses: Array) -> Array:
        """Return shares within the bounds that sum to 1, as near as can be in proportion to
        guesses.
        """
        top = guesses.max()
        guesses = (guesses - top).clip(-1e9) if top > -math.inf else np.zeros(len(guesses))
        low, high = -50.0, 50.0 - guesses.min()
        while high - low > 1e-15 * max(1, abs(high)):
            middle = (low + high) / 2
            is_short = np.exp((guesses + middle).clip(*self)).sum() < 1
            low, high = (middle, high) if is_short else (low, middle)
        return np.asarray((guesses + high).clip(*self))


def _others(logs: Array) -> Array:
    """Return, for each case, the total of all the others."""
    before, after = np.logaddexp.accumulate(logs), np.logaddexp.accumulate(logs[::-1])[::-1]
    return np.asarray(
        np.logaddexp(np.append(-math.inf, before[:-1]), np.append(after[1:], -math.inf))
    )
