"""Posteriors for rows that are mostly filled in, on a model too large to eliminate for each row.

Filled cells cut the model into small regions, and only the target's matters to the answer. All that
is asked of the rest is that it is possible.
"""

from collections import defaultdict
from graphlib import TopologicalSorter

import numpy as np

from bnql.engine.arrays import Array, Scope
from bnql.engine.deadline import check_deadline
from bnql.engine.problem import Problem, sizes_of
from bnql.engine.running.block import array_block
from bnql.engine.running.tasks import Work
from bnql.inference.contraction import Contraction
from bnql.inference.evidence import Evidence
from bnql.inference.limits import Limits
from bnql.inference.reduction import Reduction
from bnql.inference.rows.plan import posteriors_of
from bnql.inference.rows.witness import settle
from bnql.model.cases import BLANK, Cases

# Stands for the posterior of a row that is left to a plan of the whole model.
UNSETTLED = -1.0
_MOST_ROWS, _MOST_CELLS, _MOST_BITS = 2**14, 2**24, 2**27
_ROWS_TRIED = 1000

# A region's tables, and its blank variables.
Region = tuple[tuple[int, ...], Scope]


class Regions(Work[Cases, Array]):
    def __init__(self, evidence: Evidence, reduction: Reduction, limits: Limits) -> None:
        super().__init__()
        model, needed = evidence.model, set(reduction.selection.needed)
        [target] = reduction.named(reduction.free)
        self.target, self.size, self.costs = target, model.sizes[target], limits.costs
        self.scopes, self.owners = list(map(reduction.named, reduction.scopes)), reduction.owners
        blocks = reduction.inputs(evidence.fixed, [])
        self.tables, self.bits = [one.array() for one in blocks], [one.bits for one in blocks]
        self.sizes: dict[int, int] = {}
        self.holders: dict[int, list[int]] = defaultdict(list)
        for slot, (scope, table) in enumerate(zip(self.scopes, self.tables)):
            self.sizes.update(zip(scope, np.shape(table)))
            for variable in scope:
                self.holders[variable].append(slot)
        children = {index: needed & model.children[index] for index in needed}
        self.upwards = [(one, children[one]) for one in TopologicalSorter(children).static_order()]
        self.anchors = {target, *evidence.fixed, *evidence.soft_variables(), *model.in_factors}
        height = {owner: at for at, (owner, _) in enumerate(self.upwards)}
        with_zeros = [slot for slot, one in enumerate(reduction.potentials) if not one.positive]
        self.constraints = sorted(with_zeros, key=lambda slot: -height.get(self.owners[slot], 0))
        self.most_operations = min(
            self.costs.region_operations, limits.max_cost, limits.memory // 100
        )
        largest = max([1, *(self.tables[slot].size for slot in with_zeros)])
        room = min(_MOST_CELLS // len(self.sizes), _MOST_BITS // largest, limits.memory // largest)
        self.chunk_rows = max(min(_MOST_ROWS, room), 1)

    def row_time(self, cases: Cases) -> float:
        """Return a row's time in nanoseconds, judging by some rows from throughout."""
        some = cases.take(slice(None, None, cases.count // _ROWS_TRIED + 1))
        regions = self._group(some, list(range(some.count)))
        return self.costs.region_table * sum([len(slots) for slots, _ in regions]) / some.count

    def __call__(self, cases: Cases) -> Array:
        """NaN for an impossible row, and UNSETTLED for one that this way does not suit."""
        possible, impossible = settle(
            [self.scopes[slot] for slot in self.constraints],
            [np.asarray(self.tables[slot]) for slot in self.constraints],
            cases.columns,
            cases.count,
        )
        posteriors = np.full((cases.count, self.size), UNSETTLED)
        posteriors[impossible] = np.nan
        for region, rows in self._group(cases, np.flatnonzero(possible).tolist()).items():
            check_deadline()
            self._answer(region, cases, np.array(rows), posteriors)
        return posteriors

    def _group(self, cases: Cases, rows: list[int]) -> dict[Region, list[int]]:
        always = np.ones(cases.count, bool)
        blank = dict.fromkeys(self.sizes, always)
        blank.update((variable, codes == BLANK) for variable, codes in cases.columns.items())
        # A blank variable with nothing observed below it sums to 1, so its table is left out.
        matters: dict[int, Array] = {}
        for owner, children in self.upwards:
            seen = always if owner in self.anchors else ~blank.get(owner, always)
            matters[owner] = np.logical_or.reduce([seen, *map(matters.__getitem__, children)])
        is_blank = {variable: flags.tobytes() for variable, flags in blank.items()}
        is_used = [matters.get(owner, always).tobytes() for owner in self.owners]

        groups = defaultdict(list)
        for row in rows:
            check_deadline()
            free = [self.target]
            slots: dict[int, None] = {}
            for variable in free:
                for slot in self.holders[variable]:
                    if is_used[slot][row] and slot not in slots:
                        slots[slot] = None
                        for other in self.scopes[slot]:
                            if is_blank[other][row] and other not in free:
                                free.append(other)
            groups[tuple(slots), tuple(free)].append(row)
        return groups

    def _answer(self, region: Region, cases: Cases, rows: Array, posteriors: Array) -> None:
        slots, free = region
        layouts = [self._layout(self.scopes[slot], free) for slot in slots]
        scopes = [scope for scope, _, _ in layouts]
        by_row = any(observed for _, _, observed in layouts)
        sizes = sizes_of([*map(self.sizes.__getitem__, free), len(rows)])
        problem, batch = Problem(scopes, sizes, (0, len(free))[: 1 + by_row]), len(free)
        contraction = Contraction(problem, self.costs, batch, searches=False)
        at_once = int(self.most_operations * len(rows) // max(contraction.operations, len(rows)))
        for start in range(0, len(rows), at_once) if at_once else ():
            some = rows[start : start + at_once]
            inputs = []
            for slot, (_, axes, observed) in zip(slots, layouts):
                cells = tuple([cases.columns[variable][some] for variable in observed])
                inputs.append(
                    array_block(self.tables[slot].transpose(axes)[cells], self.bits[slot])
                )
            joint = contraction.result(inputs, len(some))
            posteriors[some] = posteriors_of(joint.reshape((self.size, -1)))

    @staticmethod
    def _layout(scope: Scope, free: Scope) -> tuple[Scope, list[int], list[int]]:
        """A table's scope once its cells are sliced in, the axes to put first, and their cells."""
        left = tuple([variable for variable in scope if variable in free])
        observed = [variable for variable in scope if variable not in free]
        axes = list(map(scope.index, [*observed, *left]))
        numbers = tuple(map(free.index, left))
        return (len(free), *numbers) if observed else numbers, axes, observed
