"""The plan of one step, with an axis for rows and with the messages of its neighbours."""

from collections.abc import Collection, Sequence

import numpy as np

from bnql.engine.arrays import Scope
from bnql.engine.potential import Potential
from bnql.engine.running.block import Block, block_of
from bnql.engine.running.ranged import Ranged
from bnql.inference.limits import Limits
from bnql.inference.reduction import Reduction
from bnql.inference.rows.plan import Columns, RowPlan
from bnql.inference.selection import Selection
from bnql.inference.time.template import StepModel
from bnql.model.cases import Cases
from bnql.model.network import Model


class StepPlan(RowPlan):
    """It keeps some variables for each row, or else finds expected counts for some tables."""

    def __init__(
        self,
        step: StepModel,
        limits: Limits,
        columns: Columns,
        rows: int,
        given: Sequence[Scope],
        kept: Scope,
        counted: Collection[int] = (),
    ) -> None:
        """A message will be `given` over each of these scopes."""
        model, self._costs = step.model, limits.costs.for_rows()
        self._targets, self._fixed, self._soft = kept, {}, step.soft
        self._selection = Selection(step.tables, step.tables, [])
        linking = set(kept).union(*given)
        mentioned = [v for at in step.tables for v in model.families[at].scope]
        mentioned += [v for potential in step.soft for v in potential.scope]
        self._ones = [Potential((v,), np.ones(model.sizes[v])) for v in linking - set(mentioned)]
        self.reduction = reduction = self._reduce(model)
        self._variables, self.keep = reduction.variables, reduction.free
        self._leaves = {
            variable
            for variable in columns.partial.intersection(step.tables) - linking - step.linking
            if model.rows_of(variable) is not None
            and len(model.families[variable].potentials) == mentioned.count(variable) == 1
        }
        numbers = {index: at for at, index in enumerate(self._variables)}
        self.columns = (columns.complete | columns.partial).intersection(numbers)
        self._gathered = {numbers[v] for v in self.columns & (columns.complete | self._leaves)}
        self._weighed = [numbers[v] for v in self.columns & (columns.partial - self._leaves)]

        self._axis = axis = len(numbers)
        scopes = [self._scope(scope) for scope in reduction.scopes]
        scopes += [*[(variable, axis) for variable in self._weighed], (axis,)]
        self._given = [[model.sizes[v] for v in scope] for scope in given]
        scopes += [(*map(numbers.__getitem__, scope), axis) for scope in given]
        self._plan_over(scopes, rows, counted)
        self._model = model
        self._messages: Sequence[Ranged] = ()
        self.bind(model, reduction)
        self._version = model.version

    def _reduce(self, model: Model) -> Reduction:
        return Reduction(model.families, self._selection, self._ones, self._soft, {}, self._targets)

    def rows_at_once(self, limits: Limits, wanted: int) -> int:
        size = self._bytes(wanted)
        is_small = size < self._costs.chunk_bytes / 2 and limits.fits(4 * size)
        is_allowed = self.operations <= limits.max_cost and self.plan.runnable
        return wanted if is_small and is_allowed else self.chunk_rows(limits)

    def given(self, *messages: Ranged) -> "StepPlan":
        """Set the messages for the next run. Each is states by rows."""
        self._messages = messages
        if self._version != self._model.version:
            self.bind(self._model)
            self._version = self._model.version
        return self

    def _inputs(self, cases: Cases) -> list[Block]:
        messages, self._messages = zip(self._given, self._messages), ()
        blocks = [block_of(message.reshape([*shape, cases.count])) for shape, message in messages]
        return super()._inputs(cases) + blocks
