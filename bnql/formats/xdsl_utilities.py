"""GeNIe's utility nodes, and the weighted sums (<mau>) that combine them."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from html import escape
from operator import attrgetter

import numpy as np

from bnql.errors import Error
from bnql.formats.assembly import Assembly
from bnql.formats.decisions import FORBIDDEN, add_utility
from bnql.formats.export import Export
from bnql.formats.scanner import number
from bnql.formats.xdsl_plate import TERMINAL, Plate, spell_role
from bnql.formats.xml_tree import Element
from bnql.model.potential import as_typed
from bnql.spelling import plural, spell_name

KINDS = ("utility", "mau", "maux")
_LINEAR = "BNQL adds utilities; in GeNIe, make it an ALU node with one weight for each parent"
_MOST_WEIGHT_BITS = 10_000


def read(nodes: Sequence[Element], assembly: Assembly, plate: Plate) -> None:
    """A sum is no utility of its own: its weights go into the tables below it."""
    sums = {one.token("id").text: _terms(one, assembly) for one in nodes if one.tag != "utility"}
    if len(sums) > 1 or any(weight != 1 for terms in sums.values() for _, weight in terms):
        assembly.pass_over("<mau>", assembly.utilities[next(iter(sums))])
    weights = _weights(sums, assembly)
    for node in nodes:
        if node.tag == "utility":
            name, table = node.token("id").text, node.one("utilities")
            parents = plate.parents(node)
            marks = [one for one in node.children if one.attributes.get("id") == FORBIDDEN]
            forbidden = None
            for mark in marks:
                mark.is_read, mark.unread, forbidden = True, set(), number(mark.token())
            weight = weights.get(name, Fraction(1))
            add_utility(assembly, name, parents, table.numbers(), table.span, forbidden, weight)
    for name in sums:
        del assembly.utilities[name]


def _terms(node: Element, assembly: Assembly) -> list[tuple[str, Fraction]]:
    name = spell_name(node.token("id").text)
    if node.tag == "maux" or node.all("expression", "expressions"):
        raise Error(f"{name} combines utilities by a formula", _LINEAR, node.span)
    parents = node.words_of("parents")
    for parent in parents:
        if parent.text not in assembly.utilities:
            message = f"the weights of {name} depend on {assembly.variable(parent)}"
            raise Error(message, _LINEAR, parent.span)
    weights = node.one("weights").numbers() if parents else np.zeros(0)
    if weights.size != len(parents):
        message = f"{name} has {plural(weights.size, 'weight')}, but needs {len(parents):,}"
        raise Error(message, span=node.span)
    if not np.isfinite(weights).all():
        raise Error(f"a weight of {name} is not a finite number", span=node.span)
    return [(parent.text, weight) for parent, weight in zip(parents, as_typed(weights))]


def _weights(
    sums: dict[str, list[tuple[str, Fraction]]], assembly: Assembly
) -> dict[str, Fraction]:
    """Return how much each term counts in the total. What is in no sum counts once."""
    graph = {name: [term for term, _ in terms] for name, terms in sums.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        name = error.args[1][0]
        message = f"{spell_name(name)} is a part of its own sum"
        raise Error(message, span=assembly.utilities[name]) from None
    weights: dict[str, Fraction] = {}
    for name in reversed(order):
        own = weights.get(name, Fraction(1))
        if own.numerator.bit_length() + own.denominator.bit_length() > _MOST_WEIGHT_BITS:
            message = f"the weights on {spell_name(name)} multiply to over 3,000 digits"
            raise Error(message, span=assembly.utilities[name])
        for term, weight in sums.get(name, ()):
            weights[term] = weights.get(term, 0) + own * weight
    return weights


def write(export: Export, roles: Mapping[str, str]) -> Iterator[str]:
    utilities = export.utilities()
    for name, parents, numbers, forbidden, _ in utilities:
        yield f'  <utility id="{escape(name)}"{spell_role(roles.get(name))}>\n'
        if parents:
            yield f"    <parents>{escape(' '.join(map(attrgetter('base'), parents)))}</parents>\n"
        yield f"    <utilities>{' '.join(map(repr, numbers))}</utilities>\n"
        if forbidden is not None:
            yield f'    <property id="{FORBIDDEN}">{forbidden!r}</property>\n'
        yield "  </utility>\n"
    if len(utilities) > 1:
        total, names = "Total", [one.name for one in utilities]
        while total in export.model.by_name or total in names or total in roles:
            total += "_"
        role = spell_role(TERMINAL if roles.keys() & names else None)
        yield f'  <mau id="{total}"{role}>\n    <parents>{escape(" ".join(names))}</parents>\n'
        yield f"    <weights>{' '.join('1' * len(names))}</weights>\n  </mau>\n"
