"""The edits that a statement and its Python method share."""

from collections.abc import Callable, Sequence

from bnql.errors import Error
from bnql.inference.workspace import Workspace
from bnql.model import editing, parameters
from bnql.model.description import Description
from bnql.model.network import Model
from bnql.model.nodes.table import Cpt
from bnql.model.nodes.utility import Utility
from bnql.model.variable import Variable


def table_to_change(model: Model, child: Variable) -> Cpt:
    if child.index in model.decision_indices:
        raise Error(
            f"{child} is a decision, so it has no rows to change",
            f"to change what it knows, declare it again: decision {child} | ...",
        )
    return editing.table_with_rows(model, child)


def remove(
    workspace: Workspace, names: Sequence[str], look_up: Callable[[list[int]], list[Variable]]
) -> None:
    """Each kind goes before those that it may use. `look_up` takes positions in `names`."""
    model = workspace.model
    utilities = [one for one in names if isinstance(one, str) and one in model.utilities]
    numbers = [one for one in names if one not in utilities and parameters.is_meant(model, one)]
    model.remove_utilities(utilities)
    taken = {*utilities, *numbers}
    if others := [
        at for at, one in enumerate(names) if not isinstance(one, str) or one not in taken
    ]:
        workspace.remove(look_up(others))
    parameters.remove(model, numbers)


def describe(model: Model, node: Variable | Utility, newer: Description) -> None:
    """What `newer` leaves out stays."""
    if isinstance(node, Utility):
        model.set_utility(node.altered(description=node.description.updated(newer)))
    else:
        model.describe(node, model.descriptions.get(node.index, newer).updated(newer))
