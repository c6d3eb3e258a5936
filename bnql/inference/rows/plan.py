"""A plan with one more axis, for rows.

A column that is filled in every row is sliced into the tables, row by row. A column with blanks
is a likelihood: one for the state in the cell, and all ones for a blank.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.plan import ENTRY_BYTES
from bnql.engine.planning.backward import Backward
from bnql.engine.planning.slicing import peak_entries
from bnql.engine.problem import Problem, sizes_of
from bnql.engine.running.block import Block, array_block, block_of
from bnql.engine.running.kernels import matrix_product
from bnql.engine.running.ranged import Ranged
from bnql.inference.contraction import Contraction, contracted, started
from bnql.inference.evidence import Evidence
from bnql.inference.limits import Limits
from bnql.inference.preparing import require_known_effects, starts_of
from bnql.inference.reduction import Reduction
from bnql.inference.selection import select
from bnql.model.cases import BLANK, Cases
from bnql.model.network import Model

_FEWEST_ROWS, _MOST_ROWS = 64, 2**14
# Plans are made for chunks of at most this many rows, whose tables stay in the processor's cache.
_PLANNED_ROWS = 2**11
_FEW_POSITIONS = 16  # a product with a row of marks for each then beats counting


class Columns(NamedTuple):
    complete: frozenset[int]
    partial: frozenset[int]


class Gather(NamedTuple):
    """A table with its observed axes last and merged, so that each row picks one position."""

    table: Array
    variables: Scope  # by the model's index
    lengths: tuple[int, ...]
    bits: float

    def positions(self, cases: Cases) -> Array:
        positions = np.zeros(cases.count, np.intp)
        for variable, length in zip(self.variables, self.lengths):
            positions *= length
            positions += cases.columns[variable]
        # Only the last variable can be blank. Its -1 lands on the ones that end the row before,
        # or from the first row wraps round to those of the last.
        return positions

    def __call__(self, cases: Cases) -> Block:
        return array_block(self.table.take(self.positions(cases), axis=-1), self.bits)


class RowPlan:
    _withheld: Sequence[int] = ()

    def __init__(
        self,
        evidence: Evidence,
        limits: Limits,
        columns: Columns,
        rows: int,
        target: int | None = None,
        counted: Collection[int] = (),
        searches: bool = True,
        left_out: Collection[int] = (),
        withheld: Sequence[int] = (),
    ) -> None:
        """It finds a target's joint with each row, or else expected counts for some tables.

        Or else it finds the joint of each `withheld` variable with the row's other cells.
        """
        self._withheld = withheld
        columns = Columns(columns.complete.difference(withheld), columns.partial.union(withheld))
        model, self._costs = evidence.model, limits.costs.for_rows()
        self._targets: Scope = () if target is None else (target,)
        require_known_effects(self._targets, evidence, (*columns.complete, *columns.partial))
        self._fixed, self._soft = evidence.fixed, evidence.soft_potentials(exact=False)
        self._selection = selection = select(
            model.families,
            starts_of(self._targets, evidence),
            dict.fromkeys(columns.complete, 0) | evidence.fixed,
            evidence.forced,
            target is not None,
            list(columns.partial),
        )
        selection.tables = [owner for owner in selection.tables if owner not in left_out]
        self.needed = set(selection.needed)
        model.require_numbers(self.needed.difference(left_out))
        self.reduction = reduction = self._reduce(model)
        self._variables, self.keep = reduction.variables, reduction.free

        # A blank leaf sums to 1, so it can be sliced too, from a table with a state for "blank".
        used, tied = (
            set(selection.tables),
            {*evidence.soft_variables(), *model.in_factors, *withheld},
        )
        self._leaves = {
            variable
            for variable in columns.partial & used - tied
            if model.rows_of(variable) is not None and used.isdisjoint(model.children[variable])
        }
        gathered, weighed = columns.complete | self._leaves, columns.partial - self._leaves
        self._gathered = {at for at, index in enumerate(self._variables) if index in gathered}
        self._weighed = [at for at, index in enumerate(self._variables) if index in weighed]
        self.columns = (columns.complete | columns.partial).intersection(self._variables)

        self._axis = axis = len(self._variables)
        scopes = [self._scope(scope) for scope in reduction.scopes]
        scopes += [(variable, axis) for variable in self._weighed]
        scopes.append((axis,))  # all ones, to make sure of the axis
        self._plan_over(scopes, rows, counted, searches)
        self.bind(model, reduction)

    def _plan_over(
        self, scopes: list[Scope], rows: int, counted: Collection[int], searches: bool = True
    ) -> None:
        reduction, axis = self.reduction, self._axis
        self._rows = min(max(rows, 2), _PLANNED_ROWS)
        problem = Problem(scopes, sizes_of([*reduction.sizes, self._rows]), (*self.keep, axis))
        runs = max(rows / self._rows, 1.0)
        self._contraction = Contraction(problem, self._costs, axis, runs, searches)
        self.plan = self._contraction.plan
        self._forward = len(self.plan.steps)
        self.counted = [slot for slot, owner in enumerate(reduction.owners) if owner in counted]
        if self.counted:
            # Nothing reads the result's slot again, so it can take the weights of the rows.
            backward = Backward(self.plan, self.plan.outputs[0])
            # Tables over the same variables, once their cells are sliced in, have one posterior.
            shares = {scopes[slot]: slot for slot in self.counted}
            shares = {scope: backward.share(slot) for scope, slot in shares.items()}
            self.plan.outputs += [shares[scopes[slot]] for slot in self.counted]
        elif self._withheld:
            backward, first = Backward(self.plan), len(reduction.scopes)
            slots = {self._variables[one]: first + at for at, one in enumerate(self._weighed)}
            self.plan.outputs = [backward.adjoint(slots[one]) for one in self._withheld]
        self.row_time = self.plan.duration(self._costs) / self._rows
        self.operations = min(self.plan.operations, 1e300) / self._rows  # for each row

    def __getstate__(self) -> dict[str, object]:
        # A worker needs the gathered tables, and not the potentials that they came from.
        return vars(self) | {"reduction": None, "_selection": None}

    def _reduce(self, model: Model) -> Reduction:
        others, soft = model.factor_potentials, self._soft
        return Reduction(model.families, self._selection, others, soft, self._fixed, self._targets)

    def _scope(self, scope: Scope) -> Scope:
        if self._gathered.isdisjoint(scope):
            return scope
        return (*[variable for variable in scope if variable not in self._gathered], self._axis)

    def bind(self, model: Model, reduction: Reduction | None = None) -> None:
        """Take the numbers from a model of the same structure."""
        reduction = reduction or self._reduce(model)
        self._blocks = reduction.inputs(self._fixed, self._soft)
        self._gathers = {
            slot: self._gather(self._blocks[slot], scope)
            for slot, scope in enumerate(reduction.scopes)
            if not self._gathered.isdisjoint(scope)
        }

    def _gather(self, block: Block, scope: Scope) -> Gather:
        table = block.array()
        picked = [axis for axis, variable in enumerate(scope) if variable in self._gathered]
        if self._variables[scope[-1]] in self._leaves:
            table = np.concatenate([table, np.ones((*table.shape[:-1], 1))], axis=-1)
        moved = table.transpose([axis for axis in range(len(scope)) if axis not in picked] + picked)
        merged = np.ascontiguousarray(moved).reshape((*moved.shape[: -len(picked)], -1))
        variables = tuple([self._variables[scope[axis]] for axis in picked])
        return Gather(merged, variables, moved.shape[-len(picked) :], block.bits)

    def savings(self, variables: frozenset[int]) -> dict[int, float]:
        """Return the time for each row that observing each variable would save."""
        plan, each = self.plan, self.row_time / self.plan.operations
        saved = {one: 0.0 for one in self._weighed if self._variables[one] in variables}
        for step in plan.steps:
            axes = plan.scopes[step.result] + step.eliminated
            for variable in saved.keys() & axes if self._axis in axes else ():
                saved[variable] += step.work * each * (1 - 1 / plan.sizes[variable])
        return {self._variables[variable]: time for variable, time in saved.items()}

    def _bytes(self, rows: int) -> float:
        plan = self._contraction.for_batch(rows)
        by_row = [*self._gathers, *range(len(self._blocks), plan.inputs)]
        gathered = sum([plan.entries[slot] for slot in by_row])
        return min(ENTRY_BYTES * (peak_entries(plan, bool(self.counted)) + gathered), 1e300)

    def fits(self, limits: Limits) -> bool:
        """Return whether one row is within the limits."""
        affordable = self.operations <= limits.max_cost and self.plan.runnable
        return affordable and limits.fits(self._bytes(1))

    def chunk_rows(self, limits: Limits) -> int:
        """Return how many rows to run at once."""
        # A backward pass keeps every table, so small chunks would not stay in the cache either.
        single, room = self._bytes(1), self._costs.chunk_bytes * (4 if self.counted else 1)
        if not self.fits(limits):
            raise limits.refusal(self.operations, single, "use a simpler model")
        each = max(self._bytes(2) - single, 1)
        rows = int(min(max(room // each, _FEWEST_ROWS), _MOST_ROWS))
        # Rows far apart in probability need a wider arithmetic, which takes more room.
        while rows > 1 and not (rows * each < 16 * room and limits.fits(4 * self._bytes(rows))):
            rows //= 2
        return rows

    def _inputs(self, cases: Cases) -> list[Block]:
        inputs = self._blocks.copy()
        for slot, gather in self._gathers.items():
            inputs[slot] = gather(cases)
        for variable in self._weighed:
            codes, size = cases.columns[self._variables[variable]], self.plan.sizes[variable]
            allowed = (codes == np.arange(size, dtype=codes.dtype)[:, None]) | (codes == BLANK)
            inputs.append(array_block(allowed.astype(float), math.log2(size)))
        inputs.append(array_block(np.ones(cases.count), 0.0))
        return inputs

    def joint(self, cases: Cases) -> Ranged:
        """Return the joint over the target, if it is free, and then the rows."""
        return self._contraction.result(self._inputs(cases), cases.count)

    def without_own(self, cases: Cases) -> list[Array]:
        """Return each withheld variable's posteriors. Its joint is the adjoint of its own cell."""
        plan = self._contraction.for_batch(cases.count)
        joints = contracted(plan, self._inputs(cases), self._costs)
        return [posteriors_of(joint.reshape((-1, cases.count))) for joint in joints]

    def expectations(
        self, cases: Cases, weights: Array
    ) -> tuple[Array, Iterable[tuple[int, Array]]]:
        """Return each row's log probability, and the expected counts of each counted variable's
        table.
        """
        run = started(self._contraction.for_batch(cases.count), self._inputs(cases), self._costs)
        steps, outputs = run.plan.steps, run.plan.outputs
        run.advance(steps[: self._forward])
        chances = run[outputs[0]]
        logs = chances.logs()
        if not self.counted or np.isneginf(logs).any():
            return logs, ()
        run.replace(outputs[0], block_of(Ranged(weights.astype(float)).over(chances).tightened()))
        run.advance(steps[self._forward :])
        posteriors = {slot: run[slot].floats() for slot in set(outputs[1:])}
        return logs, self._counts(cases, [posteriors[slot] for slot in outputs[1:]])

    def _counts(self, cases: Cases, posteriors: Sequence[Array]) -> Iterator[tuple[int, Array]]:
        reduction = self.reduction
        for slot, counts in zip(self.counted, posteriors):
            if gather := self._gathers.get(slot):
                scope, length = reduction.named(reduction.scopes[slot]), gather.table.shape[-1]
                positions = gather.positions(cases) % length
                sums = _sums_by_position(counts.reshape(-1, cases.count), positions, length)
                picked = [scope.index(variable) for variable in gather.variables]
                counts = np.reshape(sums, counts.shape[:-1] + gather.lengths)
                counts = counts.transpose(
                    np.argsort([*(at for at in range(len(scope)) if at not in picked), *picked])
                )
                counts = counts[..., :-1] if scope[-1] in self._leaves else counts
            yield reduction.owners[slot], counts


def _sums_by_position(weights: Array, positions: Array, length: int) -> Array:
    if length < min(_FEW_POSITIONS, 4 * len(weights)):
        marks = (positions == np.arange(length)[:, None]).astype(float)
        return matrix_product(weights, marks.T)
    return np.array([np.bincount(positions, one, length) for one in weights])


def posteriors_of(joint: Ranged) -> Array:
    """Turn it from states by rows to rows by states, normalised; NaN where a row is all zeros."""
    weights, _ = joint.relative((0,))
    with np.errstate(invalid="ignore"):
        return np.asarray(weights / weights.sum(axis=0)).T
