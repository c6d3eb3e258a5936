"""A plan: a straight list of steps, each the product of two tables with some variables removed."""

from typing import Any, Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.arrays import Scope
from bnql.engine.costs import Costs

NO_SLOT: Final = -1
MAX_AXES: Final = 52  # einsum's letters
ENTRY_BYTES: Final = 8
# The core's loops pack three offsets into one integer, so each is below this.
LOOP_LIMIT: Final = 2_097_152


@final
class Step:
    """Multiply the tables in two slots, or take one; eliminate some variables; fill a new slot."""

    def __init__(
        self, left: i64, right: i64, result: i64, eliminated: Scope, maximise: bool, work: float
    ) -> None:
        self.left = left
        self.right = right  # the smaller, or NO_SLOT
        self.result = result
        self.eliminated = eliminated
        self.maximise = maximise
        self.work = work  # entries of the product, which is never built whole
        self.power = 1.0  # any other makes it a step that only raises each entry; 0 stays 0
        self.subscripts = ""  # in einsum's notation, once numpy has needed them

    @property
    def inputs(self) -> Scope:
        return (self.left,) if self.right == NO_SLOT else (self.left, self.right)


@final
class Plan:
    """The first slots hold the inputs, and each step fills the next."""

    def __init__(self, scopes: list[Scope], sizes: vec[i64]) -> None:
        self.scopes = scopes.copy()
        self.sizes = sizes
        self.inputs: i64 = len(scopes)
        self.steps: list[Step] = []
        self.outputs: list[int] = []
        self.operations = 0.0
        self.sliced: Scope = ()  # variables fixed to each state in turn, to fit in memory
        self.sliced_sizes: Scope = ()  # theirs, as `sizes` then gives 1 for each
        entries = vec[float](capacity=3 * len(scopes))
        for scope in scopes:
            entries = append(entries, count_entries(scope, sizes))
        self.entries = entries  # by slot

    def __reduce__(self) -> tuple[Any, ...]:
        steps = [
            (one.left, one.right, self.scopes[one.result], one.eliminated, one.maximise)
            for one in self.steps
        ]
        inputs = self.scopes[: self.inputs]
        return _rebuilt, (
            (inputs, list(self.sizes), steps, self.outputs, self.sliced, self.sliced_sizes)
        )

    def add_step(
        self, left: i64, right: i64, scope: Scope, eliminated: Scope, maximise: bool = False
    ) -> i64:
        if right != NO_SLOT and self.entries[right] > self.entries[left]:
            left, right = right, left
        entries = count_entries(scope, self.sizes)
        work = entries * count_entries(eliminated, self.sizes)
        result: i64 = len(self.scopes)
        self.steps.append(Step(left, right, result, eliminated, maximise, work))
        self.scopes.append(scope)
        self.entries = append(self.entries, entries)
        self.operations += work
        return result

    def add_power(self, slot: i64, power: float) -> i64:
        result = self.add_step(slot, NO_SLOT, self.scopes[slot], ())
        self.steps[-1].power = power
        return result

    @property
    def maximises(self) -> bool:
        return any(step.maximise for step in self.steps)

    def resized(self, changes: dict[int, int]) -> "Plan":
        """Return the same steps, for other lengths of some axes."""
        sizes = self.sizes[:]
        for variable, size in changes.items():
            sizes[variable] = size
        twin = Plan(self.scopes[: self.inputs], sizes)
        for one in self.steps:
            twin.add_step(
                one.left, one.right, self.scopes[one.result], one.eliminated, one.maximise
            )
        twin.outputs = self.outputs.copy()
        twin.sliced, twin.sliced_sizes = self.sliced, self.sliced_sizes
        return twin

    def copy(self) -> "Plan":
        twin = Plan([], self.sizes)
        twin.scopes, twin.entries, twin.inputs = self.scopes.copy(), self.entries[:], self.inputs
        twin.steps, twin.outputs = self.steps.copy(), self.outputs.copy()
        twin.operations = self.operations
        twin.sliced, twin.sliced_sizes = self.sliced, self.sliced_sizes
        return twin

    @property
    def runnable(self) -> bool:
        for step in self.steps:
            if len(self.scopes[step.result]) + len(step.eliminated) > MAX_AXES:
                return False
        return True

    def in_arrays(self, step: Step, costs: Costs) -> float:
        """Return how long numpy takes for a step."""
        right = 0.0 if step.right == NO_SLOT else self.entries[step.right]
        left, result = self.entries[step.left], self.entries[step.result]
        return costs.in_arrays(step.work, left, right, result, step.maximise)

    def duration(self, costs: Costs) -> float:
        total = 0.0
        for step in self.steps:
            if step.power == 1.0:
                total += quicker(step.work, self.in_arrays(step, costs), costs)
            else:
                total += costs.array_start + step.work * costs.array_power
        return total

    def last_uses(self, steps: list[Step], keep: list[int]) -> vec[i64]:
        """Return, for each slot, the result of the step after which it can be freed, or NO_SLOT."""
        uses = vec[i64]([NO_SLOT] * len(self.scopes))
        for step in steps:
            uses[step.left] = step.result
            if step.right != NO_SLOT:
                uses[step.right] = step.result
        for slot in keep:
            uses[slot] = NO_SLOT
        return uses

    def peak_entries(self, steps: list[Step], keep: list[int] | None) -> float:
        """Return the most that a run holds at once, besides its inputs.

        With no `keep`, it frees none.
        """
        entries = self.entries
        uses = self.last_uses([], []) if keep is None else self.last_uses(steps, keep)
        live = peak = 0.0
        for step in steps:
            live += entries[step.result]
            # A step may copy its operands to line their axes up, and max needs a second result.
            scratch, freed = entries[step.result] if step.maximise else 0.0, 0.0
            for slot in step.inputs:
                scratch += entries[slot]
                if slot >= self.inputs and uses[slot] == step.result:
                    freed += entries[slot]
            peak = max(peak, live + scratch)
            live -= freed
        for slot in self.outputs:  # normalising makes a copy of each
            live += entries[slot]
        return max(peak, live)


def count_entries(scope: Scope, sizes: vec[i64]) -> float:
    entries = 1.0
    for variable in scope:
        entries *= float(sizes[variable])
    return entries


def quicker(work: float, in_arrays: float, costs: Costs) -> float:
    """Return the time of a step, done in the core's loops or in numpy."""
    return min(costs.in_loops(work), in_arrays) if work < LOOP_LIMIT else in_arrays


def _rebuilt(
    inputs: list[Scope],
    sizes: list[int],
    steps: list[tuple[int, int, Scope, Scope, bool]],
    outputs: list[int],
    sliced: Scope,
    sliced_sizes: Scope,
) -> Plan:
    plan = Plan(inputs, vec[i64](sizes))
    for left, right, scope, eliminated, maximise in steps:
        plan.add_step(left, right, scope, eliminated, maximise)
    plan.outputs, plan.sliced, plan.sliced_sizes = outputs, sliced, sliced_sizes
    return plan
