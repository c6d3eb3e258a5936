"""The best few combinations of states, by best-first search backwards through a finished run."""

import math
from heapq import heappop, heappush, heappushpop

from librt.vecs import vec
from mypy_extensions import i64

from bnql.engine.deadline import check_deadline
from bnql.engine.running.decoding import choose, largest, weights_of
from bnql.engine.running.run import Run


def best_few(run: Run, count: int) -> list[tuple[float, list[int]]]:
    """Best first, each after the logarithm of its weight's share of the best's. None weighs 0.

    A combination follows an earlier one up to some step, departs from it, and then does its best.
    """
    steps, sizes = [step for step in run.plan.steps if step.maximise], run.plan.sizes
    found: list[tuple[float, list[int]]] = []
    paths: list[vec[i64]] = []
    # Each is a loss, the path that it departs from, the step, and its choice there.
    pending: list[tuple[float, int, int, int]] = [(0.0, -1, len(steps), 0)]
    kept: list[float] = [0.0]  # the least losses met so far, negated
    while pending and len(found) < count:
        loss, parent, position, choice = heappop(pending)
        states = vec[i64]([0] * len(sizes)) if parent < 0 else paths[parent][:]
        if parent >= 0:
            choose(choice, steps[position].eliminated, sizes, states)
        for at in range(position - 1, -1, -1):
            logs = weights_of(run, steps[at], states)
            best = largest(logs)
            most = -kept[0] if len(kept) >= count else math.inf
            for number in range(len(logs)):
                further = loss + (logs[best] - logs[number])
                if number != best and further < most:
                    heappush(pending, (further, len(paths), at, int(number)))
                    if len(kept) < count:
                        heappush(kept, -further)
                    else:
                        heappushpop(kept, -further)
            choose(best, steps[at].eliminated, sizes, states)
        paths.append(states)
        found.append((-loss, list(states)))
        check_deadline()
    return found
