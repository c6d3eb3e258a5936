"""What changes about rows when the model has time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bnql.data.columns import Wanted
from bnql.data.sequences import STEP_COLUMN, in_steps, offer_step
from bnql.data.settings import Reading
from bnql.engine.arrays import Array
from bnql.errors import Error, Tell
from bnql.inference.limits import Allowance
from bnql.inference.time.template import column_model
from bnql.inference.view import View
from bnql.learning import fitting
from bnql.learning.families import FitSettings
from bnql.learning.fitting import Fitted
from bnql.learning.sequences import fit_sequences
from bnql.model.cases import STEP, Cases
from bnql.model.network import Model
from bnql.model.time.steps import Timed
from bnql.model.variable import Variable, require_distinct
from bnql.questions.prediction import Predictor
from bnql.questions.tracking import Tracker
from bnql.spelling import spell_name


def row_names(model: Model) -> Model:
    """Return a model for looking up names in a statement on rows, where Rain is a name as well as
    Rain[t].
    """
    if not model.timed:
        return model
    names = column_model(model)
    names.by_name |= {one.name: one for one in model.variables if isinstance(one, Timed)}
    return names


def require_time(model: Model, **clauses: Any) -> None:
    """If any of the clauses is given."""
    for word, value in clauses.items():
        if value is not None and value is not False and not model.timed:
            raise Error(
                f"`{word}` is for a model with time, and this one has none",
                "leave it out, or declare variables as in `var Rain[t]`",
            )


def is_in_steps(model: Model, count: int, steps: object) -> bool:
    """Return whether a sample is of sequences, which takes both time and a number of steps."""
    require_time(model, steps=steps)
    if model.timed and steps is None:
        raise Error(
            "this model has time, so a sample needs a number of steps",
            f"write `sample {count} steps 50` (in Python, steps=50)",
        )
    return steps is not None


def request_for(model: Model, tell: Tell, reading: Reading) -> Wanted:
    require_time(model, by=reading.checked().by, step=reading.step)
    if not model.timed:
        return Wanted(model, tell, reading)
    columns = column_model(model)
    bases = {one.base for one in model.variables if isinstance(one, Timed)}
    timed = frozenset(one.index for one in columns.variables if one.name in bases)
    return Wanted(columns, tell, reading, timed=timed)


def as_columns(targets: Sequence[Variable], request: Wanted) -> Sequence[Variable]:
    if not request.timed:
        return targets
    for one in targets:
        if isinstance(one, Timed) and one.lag != 0:
            raise Error(
                f"each row is a step, so {one} cannot be a target",
                f"write {spell_name(one.base)}, for its state at each row's own step",
            )
    columns = [request.model.by_name[one.base] for one in targets]
    require_distinct(columns, "here")
    return columns


def refuse_time(model: Model, feature: str) -> None:
    if model.timed:
        raise Error(
            f"{feature} needs a model without time",
            "declare the arcs between the steps yourself, and use `fit` and `predict`",
        )


def in_order(
    cases: Cases, request: Wanted, step: str | None, name_row: Callable[[int], str]
) -> tuple[Cases, Array]:
    """Return rows to fit with their steps numbered, and the row that each came from."""
    if step:
        return in_steps(cases, step, name_row)
    if request.timed and cases.count and (first := cases.columns[STEP].min()):
        raise Error(
            f"the column t starts at {first}, but a model's first step is 0",
            f"to start each sequence at its first row, {offer_step(STEP_COLUMN)}",
        )
    return cases, np.arange(cases.count)


def fitted(view: View, cases: Cases, settings: FitSettings, tell: Tell) -> Fitted:
    return (fit_sequences if view.model.timed else fitting.fit)(view, cases, settings, tell)


def predictor_of(
    view: View, targets: Sequence[Variable], allowance: Allowance, smoothed: bool
) -> Predictor | Tracker:
    if view.model.timed:
        return Tracker(view, targets, allowance, smoothed)
    return Predictor(view, targets, allowance)
