"""A product of tables over variables numbered from 0: the thing whose sum or maximum is bounded."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.planning.ordering import narrowed_order
from bnql.engine.potential import Potential
from bnql.engine.problem import MAX, Problem, Stage, sizes_of
from bnql.engine.running.ranged import Ranged
from bnql.inference.preparing import UNIT
from bnql.inference.reduction import Reduction, reduced


class Product:
    def __init__(
        self, potentials: list[Potential], sizes: Sequence[int], maximised: Iterable[int] = ()
    ) -> None:
        self.potentials = potentials or [UNIT]
        self.sizes = list(sizes)
        self.holders: dict[int, list[int]] = {}
        for at, potential in enumerate(self.potentials):
            for variable in potential.scope:
                self.holders.setdefault(variable, []).append(at)
        self.maximised = tuple([variable for variable in maximised if variable in self.holders])

    @cached_property
    def problem(self) -> Problem:
        scopes = [potential.scope for potential in self.potentials]
        return Problem(scopes, sizes_of(self.sizes), (), stages_of(self.maximised))

    @property
    def is_all_maximised(self) -> bool:
        return len(self.maximised) == len(self.holders)

    @cached_property
    def logs(self) -> list[Array]:
        with np.errstate(divide="ignore"):
            return [np.log(potential.values) for potential in self.potentials]

    @cached_property
    def rounding(self) -> float:
        """More than all rounding can move the logarithm of a weight, in any of our methods."""
        return 1e-12 * sum([100 + potential.bits for potential in self.potentials])

    def summed(self) -> "Product":
        return Product(self.potentials, self.sizes)

    def given(self, states: dict[int, int]) -> "Product":
        """The variables keep their numbers."""
        potentials = [
            one if states.keys().isdisjoint(one.scope) else one.at(states)
            for one in self.potentials
        ]
        return Product(potentials, self.sizes, self.maximised)

    def narrowed(self, entries: float, seed: int = 0) -> tuple[list[int], list[int]]:
        """Return an order, and the variables to fix so that no bucket has more than so many
        entries.
        """
        return narrowed_order(self.problem, entries, seed, [])

    def part(
        self, potentials: list[Potential], states: dict[int, int], targets: Scope = ()
    ) -> Reduction:
        return reduced([*potentials, UNIT], len(self.sizes), states, targets)


def stages_of(maximised: Scope) -> tuple[Stage, ...]:
    return (Stage(MAX, maximised),) if maximised else ()


def log_of(result: Ranged) -> float:
    return float(result.logs().item())


def total(logs: Array) -> float:
    """Return the logarithm of the sum."""
    return float(np.logaddexp.reduce(logs, axis=None, initial=-math.inf))
