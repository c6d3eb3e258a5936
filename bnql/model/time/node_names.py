"""In a file or a picture, all the steps of a variable with time are one node."""

from bnql.model.network import Model
from bnql.model.time.steps import Timed
from bnql.model.variable import Variable


def base_name(variable: Variable) -> str:
    return variable.base if isinstance(variable, Timed) else variable.name


def _is_node(variable: Variable) -> bool:
    return not isinstance(variable, Timed) or variable.lag == 0


def node_variables(model: Model) -> list[Variable]:
    """Rain[t] stands for Rain[0] and Rain[t-1] too."""
    if not model.timed:
        return model.variables
    return list(filter(_is_node, model.variables))


def holds_table(model: Model, variable: Variable) -> bool:
    """Whether it has one, or should. A step that only stands as a parent needs none."""
    return _is_node(variable) or model.tables[variable.index] is not None


def without_numbers(model: Model) -> list[Variable]:
    missing = [model.variables[index] for index in sorted(model.incomplete)]
    return [one for one in missing if holds_table(model, one)]
