"""Whether a row that is marked impossible can occur after all."""

import numpy as np

from bnql.engine.arrays import EVERY
from bnql.engine.running.ranged import Ranged
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Goal
from bnql.model.rows import RowError

REACH = Goal(proportional=True, keeps_targets=True)


class Reached(RowError):
    variable = 0


def first_reached(evidence: Evidence, index: int, joint: Ranged) -> Reached | None:
    """`joint` is that of the variable's parents."""
    table = evidence.model.tables[index]
    assert table and table.impossible is not None
    occurs = np.zeros([parent.size for parent in table.parents], bool)
    seen = occurs[(*[evidence.fixed.get(one.index, EVERY) for one in table.parents], ...)]
    seen[...] = np.reshape(joint.values, seen.shape) > 0
    if not (reached := occurs.ravel() & table.impossible).any():
        return None
    row = int(reached.argmax())
    error = Reached(*table.reached(row, bool(evidence.forced)))
    error.variable, error.row = index, row
    return error
