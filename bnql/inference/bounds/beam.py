"""A beam search backwards through mini-buckets of maxima, whose results look ahead for it."""

from collections.abc import Mapping

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.engine.running.run import Run

_ZERO = -1e9  # so that a path through one zero still beats a path through two


def beam_states(
    run: Run, buckets: Mapping[int, tuple[list[int], list[int]]], width: int
) -> list[int]:
    """`buckets` has each variable's operands and results, in the order of elimination."""
    scopes, sizes = run.plan.scopes, run.plan.sizes
    last_read: dict[int, int] = {}
    for variable, (operands, _) in reversed(list(buckets.items())):
        last_read.update({other: variable for slot in operands for other in scopes[slot]})
    columns: dict[int, Array] = {}
    scores, history = np.zeros((1, 1)), []

    def logs(slot: int) -> Array:
        return np.asarray(run[slot][tuple([columns[v] for v in scopes[slot]])].logs().clip(_ZERO))

    for variable, (operands, results) in reversed(list(buckets.items())):
        check_deadline()
        columns[variable] = np.arange(sizes[variable])[None]
        # The operands take the place of the results, which were a guess at them.
        scores = scores + (sum(map(logs, operands)) - sum(map(logs, results)))
        kept = np.argsort(-scores, axis=None, kind="stable")[:width]
        paths, chosen = np.divmod(kept, int(sizes[variable]))
        scores = scores.ravel()[kept, None]
        del columns[variable]
        columns = {v: column[paths] for v, column in columns.items() if last_read[v] != variable}
        if last_read[variable] != variable:
            columns[variable] = chosen[:, None].astype(np.int32)
        history.append((variable, paths.astype(np.int32), chosen.astype(np.int32)))
    states, path = [0] * len(sizes), 0
    for variable, paths, chosen in reversed(history):
        states[variable], path = int(chosen[path]), paths[path]
    return states
