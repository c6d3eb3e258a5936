"""Which of a model's variables people, files and pictures see."""

from collections import defaultdict

from bnql.model.network import Model
from bnql.model.variable import Variable


def node_variables(model: Model) -> list[Variable]:
    return [one for one in model.variables if one.is_node]


def holds_table(model: Model, variable: Variable) -> bool:
    """Return whether it has one, or should. A step that only stands as a parent needs none."""
    return variable.is_node or model.tables[variable.index] is not None


def without_numbers(model: Model) -> list[Variable]:
    missing = [model.variables[index] for index in sorted(model.incomplete)]
    return [one for one in missing if holds_table(model, one)]


def declared(model: Model) -> list[Variable]:
    """Return those that `show` and `save` list: Rain[t] after the steps with their own tables."""
    own: dict[str, list[Variable]] = defaultdict(list)
    for one in model.variables:
        if not one.is_node and model.tables[one.index]:
            own[one.base].append(one)
    for steps in own.values():
        steps.sort(key=lambda step: step.step or 0)
    return [one for node in node_variables(model) for one in (*own.get(node.base, ()), node)]
