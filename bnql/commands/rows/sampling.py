"""Rows that are drawn from the model, as columns or into a file."""

from pathlib import Path
from typing import Any

import numpy as np

from bnql.commands.rows import provenance
from bnql.commands.rows.actions import whole_number
from bnql.commands.rows.timing import is_in_steps
from bnql.commands.workspace import Workspace
from bnql.data.cells import guard
from bnql.data.sequences import SEQUENCE_COLUMN, STEP_COLUMN
from bnql.engine.deadline import check_deadline
from bnql.errors import Error, Tell
from bnql.inference.time.template import column_model
from bnql.inference.view import View
from bnql.model.cases import SEQUENCE, STEP
from bnql.questions.sampling import samples
from bnql.questions.trajectories import trajectories
from bnql.spelling import plural, quote

MAX_SAMPLES = 10**10


class Samples:
    def __init__(self, view: View, count: Any, seed: Any, steps: Any) -> None:
        self._limits = view.limits
        model, count = (
            view.model,
            whole_number(count, "the number of samples", most=MAX_SAMPLES),
        )
        seed = None if seed is None else whole_number(seed, "the seed")
        if not model.variables:
            raise Error("there is nothing to sample", "declare or load a model first")
        self.numbering: dict[str, int] = {}  # the columns that are no variables
        if not is_in_steps(model, count, steps):
            self.count, self.variables = count, model.variables
            self.chunks = samples(view.solver, view.evidence(), count, seed)
            return
        steps = whole_number(steps, "the number of steps", 1, MAX_SAMPLES // max(count, 1))
        columns = column_model(model)
        self.count, self.variables = count * steps, columns.variables
        self.numbering = {SEQUENCE_COLUMN: SEQUENCE, STEP_COLUMN: STEP}
        for name in self.numbering.keys() & columns.by_name:
            raise Error(f"a sample has a column {name} of its own", f"rename the variable {name}")
        self.chunks = trajectories(view, count, steps, seed)

    def columns(self) -> dict[str, list[Any]]:
        variables, numbering = self.variables, self.numbering
        # A number in a list is an object of its own.
        if not self._limits.fits(size := 8 * self.count * (len(variables) + 5 * len(numbering))):
            raise self._limits.refusal(size // 8, size, "sample into a file")
        states = [np.array(variable.states, dtype=object) for variable in variables]
        columns: dict[str, list[Any]] = {
            name: [] for name in [*numbering, *(v.name for v in variables)]
        }
        for cases in self.chunks:
            check_deadline()
            for name, column in numbering.items():
                columns[name] += cases.columns[column].tolist()
            for variable, names in zip(variables, states):
                columns[variable.name] += names[cases.columns[variable.index]].tolist()
        return columns

    def write(self, workspace: Workspace, destination: Path, tell: Tell) -> None:
        import pyarrow as pa

        from bnql.data.writing import is_text, table_writer

        provenance.require_replaceable(workspace, destination)
        spell = guard if is_text(destination) else str
        states = [pa.array(list(map(spell, variable.states))) for variable in self.variables]
        fields = [(name, pa.int64()) for name in self.numbering]
        schema = pa.schema([*fields, *[(spell(one.name), pa.string()) for one in self.variables]])
        progress = self._limits.runtime.progress("sample", self.count)
        with table_writer(destination, schema) as write, progress as report:
            for cases in self.chunks:
                check_deadline()
                numbers = [
                    pa.array(cases.columns[at], pa.int64()) for at in self.numbering.values()
                ]
                write(
                    [*numbers, *[names.take(cases.columns[at]) for at, names in enumerate(states)]]
                )
                report(cases.count)
        provenance.note_written(workspace, destination)
        tell("info", f"wrote {plural(self.count, 'row')} to {quote(str(destination))}")
