"""The families of a hard question, with its rules and gates written again as one circuit."""

from collections import Counter

from bnql.engine.deadline import check_deadline
from bnql.engine.potential import Family
from bnql.inference.evidence import QUERY_OWNER
from bnql.inference.selection import Selection
from bnql.model.circuit import Circuit
from bnql.model.network import Model
from bnql.model.potential import first_helper

_CIRCUIT_OWNER = QUERY_OWNER + 2


def rewritten(model: Model, selection: Selection) -> list[Family] | None:
    """Return None if no table would change."""
    nodes = [node for at in selection.tables if (node := model.tables[at]) and node.is_compact]
    if len(nodes) < 2:
        return None
    uses = Counter(parent for at in selection.tables for parent in model.parents[at])
    circuit = Circuit(first_helper(_CIRCUIT_OWNER), lambda index: (uses[index], index))
    for node in nodes:
        check_deadline()
        node.join(circuit)
    families, changed = model.families.copy(), circuit.finish()
    for index, potentials in changed.items():
        families[index] = Family(families[index].parents, families[index].scope, potentials)
    return families if changed else None


def has_observed_gate(model: Model, selection: Selection, fixed: dict[int, int]) -> bool:
    return any(
        at in fixed and (node := model.tables[at]) and node.is_compact for at in selection.tables
    )
