"""Plans by the shape of their query, within a bounded size."""

from typing import Final, final

from bnql.engine.plan import Plan
from bnql.engine.problem import Problem
from bnql.inference.prepared import Prepared

# Rough sizes of the objects in a plan.
_PLAN_BYTES: Final = 2000
_SLOT_BYTES: Final = 250
_VARIABLE_BYTES: Final = 50


@final
class PlanOutline:
    """What outlasts a change of the model: a plan, without any of the numbers that it ran on."""

    def __init__(self, prepared: Prepared) -> None:
        self._problem = prepared.problem
        self._variables = prepared.reduction.variables
        self.plan: Plan = prepared.forward

    def suits(self, problem: Problem, variables: list[int]) -> bool:
        """A plan is made from shapes alone, so it holds wherever they are the same."""
        own = self._problem
        if variables != self._variables or problem.scopes != own.scopes:
            return False
        return list(problem.sizes) == list(own.sizes)


@final
class PlanCache:
    def __init__(self, most_bytes: float) -> None:
        self.entries: dict[object, Prepared] = {}  # oldest first
        self._most_bytes = most_bytes
        self._bytes = 0
        self.outlines: dict[object, PlanOutline] = {}  # from earlier versions of the model
        self._outline_bytes = 0

    def successor(self) -> "PlanCache":
        """Return a cache for a model that has changed.

        It holds no table, so it can give no stale answer.
        """
        after = PlanCache(self._most_bytes)
        if self._outline_bytes <= self._most_bytes / 2:
            after.outlines, after._outline_bytes = self.outlines, self._outline_bytes
        for key, prepared in list(self.entries.items()):
            if not (prepared.is_draft or prepared.in_slices) and prepared.simplified is None:
                if key not in after.outlines:
                    after._outline_bytes += _size(prepared)
                after.outlines[key] = PlanOutline(prepared)
        return after

    def add(self, key: object, prepared: Prepared) -> Prepared:
        """It takes no lock, which Ctrl-C could leave held. A race loses at most a few plans."""
        if prepared.is_cramped or prepared.unmade_fractions:
            return prepared
        size = _size(prepared)
        if self._bytes > self._most_bytes:
            # Halving in one go keeps a plain dict fast.
            newer = list(self.entries.copy().items())[len(self.entries) // 2 + 1 :]
            self.entries, self._bytes = dict(newer), sum([_size(one) for _, one in newer])
        self.entries[key] = prepared
        self._bytes += size
        return prepared


def _size(prepared: Prepared) -> int:
    size = _PLAN_BYTES + _VARIABLE_BYTES * len(prepared.reduction.selection.needed)
    if prepared.simplified is not None:
        size += sum([2 * block.array().nbytes for block in prepared.simplified.blocks])
    return size + _SLOT_BYTES * len(prepared.plan.scopes)
