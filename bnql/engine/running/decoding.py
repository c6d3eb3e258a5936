"""The best states, chosen backwards through the steps of a finished run."""

import math

from librt.vecs import vec
from mypy_extensions import i64

from bnql.engine.arrays import SAFE_BITS, Scope
from bnql.engine.plan import NO_SLOT, Step
from bnql.engine.running.block import ONE, Block
from bnql.engine.running.drawing import log_weights
from bnql.engine.running.run import Run


def best_states(run: Run, steps: list[Step]) -> list[int]:
    """Return, by variable: its state if these steps maximised it, and else 0.

    Of equals, the first wins.
    """
    sizes = run.plan.sizes
    states = vec[i64]([0] * len(sizes))
    for at in range(len(steps) - 1, -1, -1):
        if steps[at].maximise:
            choose(largest(weights_of(run, steps[at], states)), steps[at].eliminated, sizes, states)
    return list(states)


def largest(logs: vec[float]) -> i64:
    best: i64 = 0
    for number in range(1, len(logs)):
        if logs[number] > logs[best]:
            best = number
    return best


def weights_of(run: Run, step: Step, states: vec[i64]) -> vec[float]:
    """Return, for each combination that a step eliminated, at the states chosen since: a logarithm.

    They are right up to a constant. The step's own variables are left at arbitrary states.
    """
    plan, left = run.plan, run.slots[step.left]
    right = ONE if step.right == NO_SLOT else run.slots[step.right]
    if not (len(left.entries) and len(right.entries) and left.bits + right.bits <= SAFE_BITS):
        return vec[float](log_weights(run, step, {v: states[v] for v in plan.scopes[step.result]}))
    left_scope = plan.scopes[step.left]
    right_scope: Scope = () if step.right == NO_SLOT else plan.scopes[step.right]
    logs = vec[float]([-math.inf] * int(step.work / plan.entries[step.result]))
    for number in range(len(logs)):
        choose(number, step.eliminated, plan.sizes, states)
        weight = _entry(left, left_scope, states) * _entry(right, right_scope, states)
        if weight > 0.0:
            logs[number] = math.log(weight)
    return logs


def log_weight(blocks: list[Block], scopes: list[Scope], states: list[int]) -> float:
    """Return the logarithm of the weight of one combination of states. The blocks are flat."""
    chosen, weight = vec[i64](states), 0.0
    for at in range(len(blocks)):
        entry = _entry(blocks[at], scopes[at], chosen)
        if entry == 0.0:
            return -math.inf
        weight += math.log(entry)
    return weight


def choose(number: i64, variables: Scope, sizes: vec[i64], states: vec[i64]) -> None:
    for at in range(len(variables) - 1, 0, -1):
        states[variables[at]] = number % sizes[variables[at]]
        number //= sizes[variables[at]]
    states[variables[0]] = number


def _entry(block: Block, scope: Scope, states: vec[i64]) -> float:
    at = block.start
    for axis in range(len(scope)):
        at += states[scope[axis]] * block.axes[2 * axis + 1]
    return block.entries[at]
