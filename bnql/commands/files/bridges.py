"""Hands models to pgmpy and pyAgrum and takes them back, through their own APIs."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from bnql.commands.files.networks import accepted, export_of
from bnql.engine.arrays import Array
from bnql.errors import Error, Tell
from bnql.formats.assembly import Assembly
from bnql.formats.decisions import add_decision, add_utility
from bnql.formats.export import Export
from bnql.formats.scales import is_in_names
from bnql.inference.limits import Limits
from bnql.inference.solver import Solver
from bnql.model.description import Description
from bnql.model.network import Model
from bnql.model.nodes.node import Node
from bnql.model.rows import require_table_size
from bnql.model.scale import Intervals, Scale, Values, implied_by
from bnql.model.variable import Variable
from bnql.spelling import listing, spell_name, spell_state

_NOWHERE = (0, 0)  # an object has no text for an error to point into
_MOST_AXES = 32  # in NumPy 1


def from_pgmpy(network: Any, tell: Tell, limits: Limits | None = None) -> Model:
    _require_kind(network, _imported("pgmpy.models").DiscreteBayesianNetwork, "pgmpy")
    tabular = _imported("pgmpy.factors.discrete").TabularCPD
    cpds = {cpd.variable: cpd for cpd in network.cpds if isinstance(cpd, tabular)}
    if missing := [spell_name(str(node)) for node in network.nodes if node not in cpds]:
        hint = "give it one with add_cpds, or fit the model in pgmpy"
        raise Error(f"this pgmpy model has no TabularCPD for {listing(missing)}", hint)
    assembly = Assembly()
    variables = {
        node: assembly.declare_at(str(node), _NOWHERE, _pgmpy_states(cpds[node], node))
        for node in network.nodes
    }
    for node, child in variables.items():
        cpd = cpds[node]
        given = cpd.variables[1:]
        if set(given) != set(network.predecessors(node)):
            raise Error(f"the CPD of {child} and the model's edges give it different parents")
        values = np.asarray(cpd.values, dtype=float)
        for axis, parent in enumerate(given, 1):
            order = _state_order(variables[parent], _pgmpy_states(cpd, parent), child)
            values = values.take(order, axis)
        parents = [variables[parent] for parent in given]
        assembly.add_flat(child, parents, values, _NOWHERE, child_slowest=True)
    return _finished(assembly, tell, limits)


def _pgmpy_states(cpd: Any, node: object) -> list[str]:
    size = cpd.cardinality[cpd.variables.index(node)]
    return list(map(str, cpd.state_names.get(node, range(size))))


def _state_order(parent: Variable, listed: list[str], child: Variable) -> list[int]:
    """Each CPD lists its parents' states for itself, perhaps in another order."""
    if sorted(listed) != sorted(parent.states):
        raise Error(
            f"the CPD of {child} gives {parent} the states {listing(map(spell_state, listed))}, "
            f"and its own gives {listing(map(spell_state, parent.states))}",
            "pass the same state_names to both",
        )
    places = {state: place for place, state in enumerate(listed)}
    return [places[state] for state in parent.states]


def to_pgmpy(solver: Solver, tell: Tell) -> Any:
    network = _imported("pgmpy.models").DiscreteBayesianNetwork()
    tabular = _imported("pgmpy.factors.discrete").TabularCPD
    export = export_of(solver, "pgmpy")
    # pgmpy answers nothing about a model that has a row of zeros.
    tables = export.tables(with_impossible=False)
    network.add_nodes_from(export.model.by_name)
    for table in tables:
        name, parents = table.child.name, [parent.name for parent in table.parents]
        network.add_edges_from([(parent, name) for parent in parents])
        cpd = tabular(
            name,
            table.child.size,
            _rows(export, table).T,
            parents or None,
            [parent.size for parent in table.parents] or None,
            {one.name: list(one.states) for one in (table.child, *table.parents)},
        )
        network.add_cpds(cpd)
    export.warn_of_descriptions()
    export.warn_of_scales()
    export.tell_warnings(tell)
    return network


def from_pyagrum(network: Any, tell: Tell, limits: Limits | None = None) -> Model:
    gum = _imported("pyagrum")
    is_diagram = isinstance(network, gum.InfluenceDiagram)
    if not is_diagram:
        _require_kind(network, gum.BayesNet, "pyAgrum")
    assembly, every = Assembly(), sorted(network.nodes())
    nodes = [node for node in every if not (is_diagram and network.isUtilityNode(node))]
    for node in nodes:
        theirs = network.variable(node)
        variable = assembly.declare_at(theirs.name(), _NOWHERE, *_pyagrum_states(theirs))
        if theirs.description() not in ("", variable.name):
            assembly.model.describe(variable, Description(theirs.description()))
    for node, child in zip(nodes, assembly.model.variables):
        if is_diagram and network.isDecisionNode(node):
            names = [network.variable(parent).name() for parent in sorted(network.parents(node))]
            add_decision(assembly, child, list(map(assembly.model.variable, names)), _NOWHERE)
            continue
        cpt = network.cpt(node)
        # The first variable of a tensor changes fastest, so it is the array's last axis.
        axes = [assembly.model.variable(one.name()) for one in cpt.variablesSequence()][::-1]
        require_table_size(axes)
        parents = [one for one in reversed(axes) if one is not child]
        values = _reordered(_pyagrum_values(cpt), axes, [*parents, child])
        assembly.add_flat(child, parents, values, _NOWHERE)
    for node in sorted(set(every).difference(nodes)):
        _take_utility(assembly, network.variable(node), network.utility(node))
    return _finished(assembly, tell, limits)


def _take_utility(assembly: Assembly, theirs: Any, tensor: Any) -> None:
    """Its tensor has an axis of length one for the utility itself."""
    name, label = theirs.name(), theirs.description()
    assembly.declare_utility(name, _NOWHERE)
    assembly.describe_node(name, Description(label if label != name else None), _NOWHERE)
    parents = [assembly.model.variable(one) for one in tensor.names if one != name]
    require_table_size(parents)
    values = _reordered(_pyagrum_values(tensor), parents[::-1], parents)
    add_utility(assembly, name, parents, values, _NOWHERE)


def _pyagrum_states(theirs: Any) -> tuple[Sequence[str], Scale | None]:
    gum, labels = _imported("pyagrum"), theirs.labels()
    if theirs.varType() == gum.VarType_DISCRETIZED:
        return labels, Intervals(theirs.asDiscretizedVar().ticks())
    if theirs.varType() == gum.VarType_NUMERICAL:
        values = Values(map(theirs.numerical, range(len(labels))))
        # Its labels are rounded, and a name that spells another number would shut numbers out.
        return labels if implied_by(labels) == values else values.names(), values
    return labels, None


def _pyagrum_variable(gum: Any, variable: Variable, label: str) -> Any:
    """Its numeric variables ascend, are finite, and take their labels from their numbers."""
    scale, states = variable.scale, variable.states
    if scale is not None:
        is_cut = isinstance(scale, Intervals)
        numbers = list(scale.bounds if isinstance(scale, Intervals) else scale.values)
        if np.isfinite(numbers).all() and (np.diff(numbers) > 0).all():
            kind = gum.DiscretizedVariable if is_cut else gum.NumericalDiscreteVariable
            theirs = kind(variable.name, label, numbers)
            if tuple(theirs.labels()) == states or (is_cut and is_in_names(variable)):
                return theirs
    return gum.LabelizedVariable(variable.name, label, list(states))


def _pyagrum_values(cpt: Any) -> Array:
    # A gate stores no numbers, and its toarray() gives whatever was in memory.
    full = _imported("pyagrum").Tensor()
    for variable in cpt.variablesSequence():
        full.add(variable)
    full.fillWith(cpt)
    return np.array(full.toarray(), dtype=float)


def to_pyagrum(solver: Solver, tell: Tell) -> Any:
    gum = _imported("pyagrum")
    export = export_of(solver, "pyAgrum")
    export.require_names()
    tables, numeric = export.tables(with_decisions=True), set()
    network = gum.InfluenceDiagram() if export.is_diagram else gum.BayesNet()
    for variable in export.model.variables:
        label = export.description(variable).label or variable.name
        theirs = _pyagrum_variable(gum, variable, label)
        (network.addDecisionNode if export.is_decision(variable) else network.add)(theirs)
        if theirs.varType() != gum.VarType_LABELIZED:
            numeric.add(variable)
    for table in tables:
        child, parents = table.child, table.parents
        rows = None if export.is_decision(child) else _rows(export, table)
        for parent in parents:
            network.addArc(parent.index, child.index)
        if rows is not None:
            values = _reordered(rows, [*parents, child], [*parents[::-1], child])
            network.cpt(child.index).fillWith(values.tolist())
    for name, parents, numbers, _, description in export.utilities():
        _require_few_parents(export, parents, spell_name(name))
        node = network.addUtilityNode(gum.LabelizedVariable(name, description.label or name, 1))
        for parent in parents:
            network.addArc(parent.index, node)
        values = _reordered(np.array(numbers), parents, parents[::-1])
        network.utility(node).fillWith(values.tolist())
    export.warn_of_descriptions(held=["label"])
    export.warn_of_scales(numeric.__contains__, "beside names of their own")
    export.tell_warnings(tell)
    return network


def _require_few_parents(export: Export, parents: Sequence[Variable], child: object) -> None:
    if len(parents) >= _MOST_AXES:
        raise Error(f"{export.suffix} cannot hold the {len(parents)} parents of {child}")


def _rows(export: Export, table: Node) -> Array:
    _require_few_parents(export, table.parents, table.child)
    return np.concatenate([block.reshape(-1, table.child.size) for block in export.blocks(table)])


def _reordered(values: Array, axes: Sequence[Variable], wanted: Sequence[Variable]) -> Array:
    shaped = values.reshape([one.size for one in axes])
    return shaped.transpose([axes.index(one) for one in wanted]).ravel()


def _finished(assembly: Assembly, tell: Tell, limits: Limits | None) -> Model:
    if not assembly.model.variables:
        raise Error("this network has no variables")
    assembly.finish()
    return accepted(assembly, tell, limits)


def _require_kind(network: object, kind: type, peer: str) -> None:
    if not isinstance(network, kind):
        raise Error(f"expected a {kind.__name__} of {peer}, not {type(network).__name__}")


def _imported(module: str) -> Any:
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        message = f"this needs {package}, which cannot be imported: {error}"
        raise Error(message, f"pip install {package}") from None
