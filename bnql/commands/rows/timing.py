"""What changes about rows when the model has time."""

from collections.abc import Sequence
from typing import Any

from bnql.data.columns import Request
from bnql.data.settings import Reading
from bnql.errors import Error, Tell
from bnql.inference.time.template import column_model
from bnql.model.network import Model
from bnql.model.time.node_names import base_name
from bnql.model.time.steps import Timed
from bnql.model.time.timeline import has_time
from bnql.model.variable import Variable, require_distinct
from bnql.spelling import spell_name


def row_names(model: Model) -> Model:
    """For looking up names in a statement on rows, where Rain is a name as well as Rain[t]."""
    if not has_time(model):
        return model
    names = column_model(model)
    names.by_name |= {one.name: one for one in model.variables if isinstance(one, Timed)}
    return names


def require_time(model: Model, **clauses: Any) -> None:
    """If any of the clauses is given."""
    for word, value in clauses.items():
        if value is not None and value is not False and not has_time(model):
            raise Error(
                f"`{word}` is for a model with time, and this one has none",
                "leave it out, or declare variables as in `var Rain[t]`",
            )


def request_for(model: Model, tell: Tell, reading: Reading) -> Request:
    require_time(model, by=reading.checked().by, step=reading.step)
    if not has_time(model):
        return Request(model, tell, reading)
    columns = column_model(model)
    bases = {one.base for one in model.variables if isinstance(one, Timed)}
    timed = frozenset(one.index for one in columns.variables if one.name in bases)
    return Request(columns, tell, reading, timed=timed)


def as_columns(targets: Sequence[Variable], request: Request) -> list[Variable]:
    for one in targets:
        if isinstance(one, Timed) and one.lag != 0:
            raise Error(
                f"each row is a step, so {one} cannot be a target",
                f"write {spell_name(one.base)}, for its state at each row's own step",
            )
    columns = [request.model.by_name[base_name(one)] for one in targets]
    require_distinct(columns, "here")
    return columns
