"""Counts of each table's cells in some rows: as seen, or as expected where cells are blank."""

from collections.abc import Collection, Iterable

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.deadline import check_deadline
from bnql.errors import Error
from bnql.inference.clash import impossible
from bnql.inference.evidence import Evidence
from bnql.inference.limits import Limits
from bnql.inference.rows.groups import row_groups
from bnql.inference.rows.plan import Columns, RowPlan
from bnql.inference.solver import Solver
from bnql.model.cases import Cases
from bnql.model.entries import Entries
from bnql.model.network import Model
from bnql.model.nodes.node import Node, Unfilled
from bnql.model.nodes.table import Cpt
from bnql.model.variable import Variable, combinations
from bnql.spelling import listing


class Contradiction(Error):
    """Whoever knows where the rows came from says which one it is."""

    row = 0


def _axes(variables: Iterable[Variable]) -> list[tuple[int, int]]:
    return [(one.index, one.size) for one in variables if one.size > 1]


def cells_of(variables: Iterable[Variable], cases: Cases) -> Array:
    return cases.cells(_axes(variables))


def seen_counts(table: Node, cases: Cases) -> Array:
    return cases.tally(_axes((*table.parents, table.child))).reshape(-1, table.child.size)


def refuse_impossible_rows(model: Model, cases: Cases) -> None:
    """Refuse if a case shows parent states that a table says never occur together."""
    for index in sorted(model.has_impossible_rows):
        table = model.tables[index]
        assert table and table.impossible is not None
        rows = cells_of(table.parents, cases)
        if (shown := np.append(False, table.impossible)[rows]).any():
            case = int(shown.argmax())
            error = Contradiction(
                f"this case shows {table.describe_row(int(rows[case]) - 1)}, "
                "which is marked impossible",
                "correct the case, or give that row of the table its probabilities",
            )
            error.row = case
            raise error


class Expectation:
    """Made once for a structure and its rows, then asked again as the numbers change."""

    def __init__(self, model: Model, cases: Cases, fitted: Collection[int], limits: Limits) -> None:
        self.cases, self.limits, self.allowance = cases, limits, limits.allowance()
        complete, partial = cases.filled()
        observed = complete | partial
        # A table needs no inference if its parents are always seen, and its child is too
        # or matters to nothing else.
        plain = {
            index
            for index in observed
            if all(one in complete or model.sizes[one] == 1 for one in model.parents[index])
            and (index in complete or not model.children[index])
        }
        self.seen = {
            index: seen_counts(table, cases)
            for index in plain
            if (table := model.tables[index]) and table.rows is not None
        }
        # Such a table says nothing about any other, so it may well be missing.
        left_out = self.seen.keys() | plain & model.incomplete
        left_out |= complete & model.decision_indices  # a cell sets its decision
        self.groups: list[tuple[RowPlan, Array, Cases, Array]] = []
        self.infers = False
        if observed <= left_out:
            return

        def plan_for(columns: Columns, rows: int, searches: bool) -> RowPlan:
            return RowPlan(Evidence(model), limits, columns, rows, None, fitted, searches, left_out)

        examples, kind = cases.distinct(model.sizes)
        distinct, weights = cases.take(examples), np.bincount(kind, cases.weights)
        for rows, plan in row_groups(distinct, plan_for, limits):
            check_deadline()
            size = plan.chunk_rows(limits)
            self.infers |= bool(plan.counted)
            for chunk in np.split(rows, range(size, len(rows), size)):
                part = distinct.only(plan.columns).take(chunk)
                self.groups.append((plan, examples[chunk], part, weights[chunk]))

    def __call__(self, model: Model) -> tuple[float, dict[int, Array]]:
        """Return the log-likelihood, and the counts by variable."""
        likelihood, counts, bound = 0.0, dict(self.seen), None
        for index, seen in self.seen.items():
            table = model.tables[index]
            assert table and table.rows is not None
            chances = table.rows[seen > 0]
            if not chances.all():
                cells = cells_of((*table.parents, table.child), self.cases)
                ruled_out = np.append(False, table.rows == 0)[cells]
                raise self._contradiction(model, int(ruled_out.argmax()))
            likelihood += float(seen[seen > 0] @ np.log(chances))
        self.allowance.spend(sum(plan.operations * len(rows) for plan, rows, _, _ in self.groups))
        for plan, rows, cases, weights in self.groups:
            check_deadline()
            if plan is not bound:
                (bound := plan).bind(model)
            logs, expected = plan.expectations(cases, weights)
            if np.isneginf(logs).any():
                raise self._contradiction(model, int(rows[np.isneginf(logs)].min()))
            likelihood += float(weights @ logs)
            for index, more in expected:
                counts[index] = counts.get(index, 0) + more.reshape(-1, model.sizes[index])
        return likelihood, counts

    def log_likelihood(self, model: Model) -> float:
        return self(model)[0]

    def _contradiction(self, model: Model, row: int) -> Contradiction:
        known = model.copy()
        for index in model.incomplete:  # any numbers without zeros rule out just as little
            table = model.tables[index] or Unfilled(model.variables[index], ())
            shape = combinations(table.parents), table.child.size
            known.set_table(Cpt(table.child, table.parents, Entries(np.ones(shape) / shape[1])))
        evidence = Evidence(known)
        evidence.fixed = self.cases.row(row)
        clash = listing(impossible(Solver(known, self.limits), evidence).findings)
        error = Contradiction(
            f"the model's rules or zeros rule out {clash}",
            "correct the row, or declare that table as structure only (cpt B | A) to refit it",
        )
        error.row = row
        return error
