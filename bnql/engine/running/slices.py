"""Runs a sliced plan, and adds up its slices exactly."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from bnql.engine.arrays import EVERY
from bnql.engine.costs import Costs
from bnql.engine.plan import Plan, Step
from bnql.engine.planning.slicing import peak_entries, slice_count, split_steps, varying_inputs
from bnql.engine.running.block import Block, block_of
from bnql.engine.running.decoding import best_states
from bnql.engine.running.ranged import Ranged, merge
from bnql.engine.running.run import Run
from bnql.engine.running.tasks import Runtime, Work

_MOST_TASKS = 512

Sums = dict[tuple[int, ...], list[Ranged]]


class Slices(Work[range, Sums]):
    """Sums over ranges of slices, kept apart for each combination of the maximised variables."""

    def __init__(
        self, plan: Plan, inputs: list[Block], costs: Costs, exact: bool, outer: int
    ) -> None:
        super().__init__()
        self.plan, self.inputs, self.costs, self.exact = plan, inputs, costs, exact
        self.outer = outer  # how many of the sliced variables, the first, are maximised
        self._varying = varying_inputs(plan)
        self._shared: tuple[Run, list[Step]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_shared": None}

    def states(self, number: int) -> dict[int, int]:
        return dict(
            zip(self.plan.sliced, map(int, np.unravel_index(number, self.plan.sliced_sizes or 1)))
        )

    def _sliced(self, slot: int, states: Mapping[int, int]) -> Block:
        scope = self.plan.scopes[slot]
        if states.keys().isdisjoint(scope):
            return self.inputs[slot]
        index = [slice(states[v], states[v] + 1) if v in states else EVERY for v in scope]
        return block_of(self.inputs[slot].ranged()[tuple(index)])

    def _run(self, states: dict[int, int]) -> Run:
        plan = self.plan
        if self._shared is None:
            once, repeated = split_steps(plan)
            shared = Run(plan, self.inputs, self.costs, self.exact)
            shared.advance(once, [slot for step in repeated for slot in step.inputs] + plan.outputs)
            self._shared = shared, repeated
        shared, repeated = self._shared
        run, slots = Run(plan, self.inputs, self.costs, self.exact), shared.slots.copy()
        for slot in self._varying:
            slots[slot] = self._sliced(slot, states)
        run.slots = slots
        run.advance(repeated, plan.outputs)
        return run

    def decode(self, states: dict[int, int]) -> list[int]:
        """Return the best state of each variable, given those of the sliced ones.

        Each pass keeps only the tables of the last undecided steps, as many as a run's own peak
        would hold. What those decide is sliced in for the next pass, which is so the cheaper.
        """
        self._shared = None
        plan, room = self.plan, peak_entries(self.plan)
        pending = [
            step for step in plan.steps if step.maximise and set(step.eliminated) - states.keys()
        ]
        while pending:
            last: list[Step] = []
            held = 0.0
            while pending and (not last or held + _operand_entries(plan, pending[-1]) <= room):
                last.append(plan.steps[pending.pop().result - plan.inputs])
                held += _operand_entries(plan, last[-1])
            inputs = [self._sliced(slot, states) for slot in range(plan.inputs)]
            run = Run(plan, inputs, self.costs, self.exact)
            earlier = plan.steps[: last[0].result - plan.inputs]
            run.advance(earlier, [slot for step in last for slot in step.inputs])
            # Within this pass, every variable that is already decided has the one state 0.
            best = best_states(run, last[::-1])
            states = {v: best[v] for step in last for v in step.eliminated} | states
            plan = plan.resized(dict.fromkeys(states, 1))
        return [states.get(variable, 0) for variable in range(len(plan.sizes))]

    def __call__(self, numbers: range) -> Sums:
        sums: Sums = {}
        for states in map(self.states, numbers):
            run = self._run(states)
            results = [self._in_place(run[slot], slot, states) for slot in self.plan.outputs]
            _add(sums, [(tuple(states.values())[: self.outer], results)])
        return sums

    def _in_place(self, result: Ranged, slot: int, states: dict[int, int]) -> Ranged:
        """A sliced variable's own marginal is one entry of the whole."""
        scope = self.plan.scopes[slot]
        if len(scope) != 1 or scope[0] not in states:
            return result
        size = self.plan.sliced_sizes[self.plan.sliced.index(scope[0])]
        is_state = np.arange(size) == states[scope[0]]
        spread = result[np.zeros(size, np.intp)]
        return Ranged(spread.values * is_state, spread.exponent, spread.bits)

    def all(self, runtime: Runtime) -> Sums:
        count = slice_count(self.plan)
        bounds = [count * part // _MOST_TASKS for part in range(_MOST_TASKS + 1)]
        tasks = [range(start, end) for start, end in pairwise(bounds) if start < end]
        sums: Sums = {}
        with runtime.progress("slices", count) as report:
            for task, more in zip(tasks, runtime.map(self, tasks)):
                _add(sums, more.items())
                report(len(task))
        return sums


def _operand_entries(plan: Plan, step: Step) -> float:
    return sum([plan.entries[slot] for slot in step.inputs])


def _add(sums: Sums, more: Iterable[tuple[tuple[int, ...], list[Ranged]]]) -> None:
    for key, results in more:
        sums[key] = list(map(merge, sums[key], results)) if key in sums else results
