"""A sum of products over named axes, planned once and run for many tables of one shape."""

from collections.abc import Hashable, Sequence

import numpy as np

from bnql.engine.deadline import check_deadline
from bnql.engine.problem import Problem, sizes_of
from bnql.engine.running.block import Block, block_of
from bnql.engine.running.ranged import Ranged
from bnql.inference.contraction import Contraction
from bnql.inference.limits import Limits

Axes = Sequence[Hashable]
Tables = Sequence[tuple[Axes, Ranged]]


class OverAxes:
    """Axes of length 1 are left out of the result."""

    def __init__(self, tables: Tables, kept: Axes, limits: Limits) -> None:
        sizes = {
            axis: size
            for axes, table in tables
            for axis, size in zip(axes, np.shape(table.values))
            if size > 1
        }
        numbers = {axis: number for number, axis in enumerate(sizes)}

        def scope(axes: Axes) -> tuple[int, ...]:
            return tuple([numbers[axis] for axis in axes if axis in numbers])

        scopes = [scope(axes) for axes, _ in tables]
        problem = Problem(scopes, sizes_of([*sizes.values()]), scope(kept))
        self.contraction = Contraction(problem, limits.costs)
        self.contraction.require(problem, limits, "ask about an earlier step")
        self._shapes = [[sizes[axis] for axis in axes if axis in sizes] for axes, _ in tables]
        self._inputs = [self._block(at, table) for at, (_, table) in enumerate(tables)]

    def _block(self, at: int, table: Ranged) -> Block:
        return block_of(table.reshape(self._shapes[at]))

    def result(self, last: Ranged | None = None) -> Ranged:
        """`last` takes the place of the last table."""
        check_deadline()
        inputs = self._inputs.copy()
        if last is not None:
            inputs[-1] = self._block(-1, last)
        return self.contraction.result(inputs)
