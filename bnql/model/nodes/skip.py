"""A variable's table given steps that lie far before it, with those between summed out."""

import math
from collections.abc import Sequence

import numpy as np

from bnql.engine.potential import Potential
from bnql.engine.running.block import block_of
from bnql.engine.running.ranged import Ranged
from bnql.model.nodes.node import Node
from bnql.model.variable import Variable


class Skip(Node):
    """Only in an unrolled model, and only for questions in floats."""

    kind = "skip"

    def __init__(self, child: Variable, parents: Sequence[Variable], table: Ranged) -> None:
        super().__init__(child, parents)
        self._table = table.reshape(self.shape)

    def potentials(self, exact: bool) -> list[Potential]:
        assert not exact
        table = self._table
        if math.isfinite(table.bits):
            return [Potential(self.scope, table.floats())]
        # A state that has become very unlikely must not become impossible.
        potential = Potential(self.scope, np.asarray(table.values))
        potential.block, potential.bits = block_of(table), math.inf
        return [potential]
