"""Posteriors for short sequences, of a model whose linking states are too many for a message.

Each sequence is one row of the unrolled model, whose plan need not go step by step.
"""

import numpy as np

from bnql.engine.arrays import Array
from bnql.inference.limits import Allowance
from bnql.inference.solver import Solver
from bnql.inference.time.template import column_model
from bnql.inference.view import View
from bnql.model.cases import BLANK, SEQUENCE, STEP, Cases
from bnql.model.time.steps import Timed
from bnql.model.time.timeline import Timeline
from bnql.model.time.unrolling import unroll
from bnql.model.variable import Variable
from bnql.questions.prediction import Predictor

# Each step takes a plan of its own, so time grows with the square of this.
MOST_UNROLLED_STEPS = 200


def unrolled_posteriors(
    view: View, target: Variable, cases: Cases, smoothed: bool, allowance: Allowance
) -> Array:
    timeline, columns = Timeline(view.model), column_model(view.model).variables
    steps, observed = cases.columns[STEP], view.observed_variables()
    named = [one.step or 0 for one in observed if isinstance(one, Timed)]
    model = unroll(timeline, max([int(steps.max()), *named]))
    placed = {one: model.by_name[one.name] for one in observed}
    unrolled = view.over(Solver(model, view.limits), placed)

    def variable(column: Variable, step: int) -> Variable:
        name = column.name
        return model.by_name[f"{name}[{step}]" if name in timeline.series else name]

    ids, sequences = np.unique(cases.columns[SEQUENCE], return_inverse=True)
    wide, clashes = Cases({}, len(ids)), np.zeros(len(ids), bool)
    by_step = {step: np.flatnonzero(steps == step) for step in np.unique(steps).tolist()}

    def add_cells(step: int) -> None:
        own = sequences[by_step[step]]
        for index in cases.columns.keys() - {SEQUENCE, STEP}:
            new, at = cases.columns[index][by_step[step]], variable(columns[index], step).index
            cells = wide.columns.setdefault(at, np.full(len(ids), BLANK, new.dtype))
            clashes[own] |= (new > BLANK) & (cells[own] > BLANK) & (new != cells[own])
            cells[own] = np.maximum(cells[own], new)

    for step in by_step if smoothed else ():
        add_cells(step)
    posteriors = np.empty((cases.count, target.size))
    for step, rows in by_step.items():
        add_cells(step)
        predictor = Predictor(unrolled, [variable(target, step)], allowance)
        [posteriors[rows]] = predictor(wide.take(sequences[rows]))
        posteriors[rows[clashes[sequences[rows]]]] = np.nan
    return posteriors
