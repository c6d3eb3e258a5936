"""A variable's own table, as an answer."""

from collections.abc import Sequence

import numpy as np

from bnql.answers.table import Table
from bnql.engine.arrays import Array
from bnql.model.variable import Variable


class DeclaredTable(Table):
    """Its rows of NaN are those marked impossible."""

    def __init__(self, axes: Sequence[Variable], rows: Array, fractions: Array | None) -> None:
        """`fractions` are the same rows, where floats do not say all."""
        *parents, child = axes
        asked = f"cpt {child}" + f" | {', '.join(map(str, parents))}" * bool(parents)
        super().__init__(asked, axes, rows.reshape([one.size for one in axes]), len(parents))
        self._fractions = fractions

    def numbers(self) -> Array:
        """Return the values, in Fractions where those are known and `values` was left
        as it came.
        """
        if self._fractions is None:
            return self.values
        fractions = self._fractions.reshape(self.values.shape)
        is_same = np.isclose(fractions.astype(float), self.values, rtol=1e-15, atol=0)
        return np.where(is_same.all(axis=-1, keepdims=True), fractions, self.values)
