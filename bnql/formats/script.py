"""Writes a model as the BNQL that a person would have typed."""

from collections.abc import Iterator
from itertools import groupby

from bnql.formats.export import Export
from bnql.model import origins
from bnql.model.listing import declared, node_variables
from bnql.model.parameters import declaration, in_order
from bnql.spelling import quote, spell_name, spell_number

_NAMES_PER_LINE = 6


def write(export: Export) -> Iterator[str]:
    model = export.model
    # Before any variable, so that a named question is read back even if it can no longer be asked.
    for name in in_order(model):
        yield f"{declaration(model, name)}\n"
    yield "\n" * bool(model.parameters)
    # Decisions are among these, so that all keep their places. A `decision` line follows for each.
    variables = node_variables(model)
    for _, group in groupby(variables, lambda variable: (variable.states, variable.scale)):
        alike = list(group)
        names, states = list(map(str, alike)), alike[0].declared_states()
        braces = "" if states == ["0", "1"] else f" {{{', '.join(states)}}}"
        for start in range(0, len(names), _NAMES_PER_LINE):
            yield f"var {', '.join(names[start : start + _NAMES_PER_LINE])}{braces}\n"
    yield "\n"
    for node in filter(None, [model.tables[one.index] for one in declared(model)]):
        node.require_declarable()
        yield from node.declaration()
        yield "\n"
    for factor in model.factors:
        yield from factor.declaration()
        yield "\n"
    for utility in model.utilities.values():
        yield from utility.declaration()
        yield "\n"
    yield from origins.declarations(model)
    yield "\n" * bool(export.descriptions)
    for name, (label, note, position) in export.descriptions.items():
        yield f"describe {spell_name(name)}"
        if label is not None:
            yield f" {quote(label)}"
        if note is not None:
            yield f" note {quote(note)}"
        if position is not None:
            yield f" at {', '.join(map(spell_number, position))}"
        yield "\n"
