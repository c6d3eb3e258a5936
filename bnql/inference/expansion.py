"""A rule or gate as a full table, worked out a block of rows at a time."""

from collections.abc import Callable, Iterator
from itertools import product
from math import prod

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.engine.plan import ENTRY_BYTES
from bnql.engine.problem import Problem
from bnql.errors import Error
from bnql.inference.contraction import Contraction
from bnql.inference.limits import Limits
from bnql.inference.reduction import Reduction
from bnql.inference.selection import Selection
from bnql.inference.solver import Solver
from bnql.model.network import Model
from bnql.model.nodes.node import Node
from bnql.model.subnormal import FULL_PRECISION
from bnql.model.variable import combinations

_MOST_EXACT = 4096
_MOST_IN_BLOCK = 2**16
_BYTES_PER_ENTRY = 200  # of a block: its partial products, and its numbers as Python objects


class Expansion:
    """Planned when it is made, so its cost is known before any of it is spent."""

    def __init__(self, model: Model, table: Node, limits: Limits) -> None:
        self._width, self._sizes = table.child.size, model.sizes
        entries = combinations([*table.parents, table.child])
        # In fractions, 0.7 × 0.95 is written as 0.665 and not as 0.6649999999999999.
        self._exact = entries <= _MOST_EXACT
        potentials = table.potentials(self._exact) or []
        # Each block has one combination of the first parents.
        free, block = list(model.families[table.child.index].scope), entries
        self._fixed: list[int] = []
        while len(free) > 1 and (
            block > _MOST_IN_BLOCK or not limits.fits(2 * block * _BYTES_PER_ENTRY)
        ):
            self._fixed.append(free.pop(0))
            block //= model.sizes[self._fixed[-1]]
        fixed, nothing = dict.fromkeys(self._fixed, 0), Selection([], [], [])
        self._reduction = inputs = Reduction(
            model.families, nothing, potentials, [], fixed, tuple(free)
        )
        problem = Problem(inputs.scopes, inputs.sizes, inputs.free)
        self._contraction = Contraction(problem, limits.costs)
        plan = self._contraction.plan
        blocks = prod(model.sizes[variable] for variable in self._fixed)
        self.operations = max(int(plan.operations), block) * blocks
        self.bytes = block * _BYTES_PER_ENTRY + ENTRY_BYTES * int(sum(plan.entries))

    def blocks(self) -> Iterator[tuple[Array, bool]]:
        for states in product(*(range(self._sizes[variable]) for variable in self._fixed)):
            check_deadline()
            inputs = self._reduction.inputs(dict(zip(self._fixed, states)), [])
            block = self._contraction.result(inputs, exact=self._exact)
            floats = block.floats()
            is_subnormal = ((floats < FULL_PRECISION) & (block.values > 0)).any()
            yield floats.reshape(-1, self._width), bool(is_subnormal)


class Expander:
    """The `Inference` that writing one file needs."""

    def __init__(self, solver: Solver, reachable_row: Callable[[Solver], Error | None]) -> None:
        self._solver, self._reachable_row = solver, reachable_row
        self._planned: dict[Node, Expansion] = {}
        self._operations = 0

    def reachable_row(self) -> Error | None:
        return self._reachable_row(self._solver)

    def plan_expansion(self, node: Node) -> None:
        limits = self._solver.limits
        self._planned[node] = expansion = Expansion(self._solver.model, node, limits)
        self._operations += expansion.operations
        if self._operations > limits.max_cost or not limits.fits(expansion.bytes):
            way_out = f"save as .bnql, which needs no full table for {node.child}"
            raise limits.refusal(self._operations, expansion.bytes, way_out)

    def expanded(self, node: Node) -> Iterator[tuple[Array, bool]]:
        return self._planned[node].blocks()
