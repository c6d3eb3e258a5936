"""XMLBIF 0.2 and 0.3."""

from collections.abc import Iterable, Iterator
from html import escape

from bnql.errors import Error, Span
from bnql.formats import xml_tree
from bnql.formats.assembly import Assembly, unsupported
from bnql.formats.decisions import FORBIDDEN, add_decision, add_utility
from bnql.formats.describing import is_finding, properties, with_property
from bnql.formats.export import Export
from bnql.formats.scanner import number
from bnql.model.description import Description
from bnql.model.variable import Variable

_CHANCE = ("", "nature", "chance", "discrete")


def read(text: str, assembly: Assembly) -> None:
    document = xml_tree.parse(text, "bif")
    network, version = document.one("network"), document.token("version").text.strip()
    assembly.title = " ".join(name.token().text for name in network.all("name"))
    network.allow_only("name", "property", "variable", "definition", "probability")
    decisions: dict[str, Span] = {}
    forbidden: dict[str, float | None] = {}
    for variable in network.all("variable"):
        name = variable.one("name").token()
        kind = _kind(variable)
        variable.allow_only("name", "type", "outcome", "value", "property", "obs")
        for finding in filter(_is_finding, variable.children):
            finding.is_read = True
            assembly.pass_over_finding(name.text, finding.span)
        states = [state.token().text for state in variable.all("outcome", "value")]
        if kind == "utility":  # whose one outcome is a dummy
            assembly.declare_utility(name.text, name.span)
            assembly.describe_node(name.text, _description(variable), name.span)
            forbidden[name.text] = _forbidden(variable)
            continue
        assembly.describe(assembly.declare(name, states), _description(variable), name.span)
        if kind == "decision":
            decisions[name.text] = name.span
    for definition in network.all("definition", "probability"):
        definition.allow_only("for", "given", "table", "property")
        name = definition.one("for").token()
        parents = [assembly.variable(parent.token()) for parent in definition.all("given")]
        if name.text in assembly.utilities:
            table = definition.one("table")
            add_utility(
                assembly, name.text, parents, table.numbers(), table.span, forbidden[name.text]
            )
            continue
        child = assembly.variable(name)
        if name.text in decisions:  # any table is a stored policy, and is passed over
            add_decision(assembly, child, parents, name.span)
            continue
        if not definition.all("table"):
            assembly.add_structure(child, parents, name.span)
            continue
        table = definition.one("table")
        # In version 0.2 the child changes slowest. Its files seldom say which version they are.
        is_old = {"0.2": True, "0.3": False}.get(version, definition.tag == "probability")
        assembly.add_flat(child, parents, table.numbers(), table.span, child_slowest=is_old)
    for text, span in decisions.items():
        if assembly.model.tables[(child := assembly.model.by_name[text]).index] is None:
            add_decision(assembly, child, [], span)
    document.pass_over_rest(assembly)


def _kind(variable: xml_tree.Element) -> str:
    """Empty for a chance node."""
    name = variable.one("name").token()
    words = [variable.token("type"), *(element.token() for element in variable.all("type"))]
    kinds = {word.text.lower(): word.text for word in words if word.text.lower() not in _CHANCE}
    for kind, text in kinds.items():
        if kind not in ("decision", "utility"):
            raise unsupported(name, text)
    if len(kinds) > 1:
        raise Error(f"{name} is both a decision and a utility", span=name.span)
    return next(iter(kinds), "")


def _is_finding(element: xml_tree.Element) -> bool:
    """AIspace saves one as <OBS>, and JavaBayes as a property."""
    text = element.token().text
    return bool(text) if element.tag == "obs" else element.tag == "property" and is_finding(text)


def _forbidden(utility: xml_tree.Element) -> float | None:
    for child in utility.children:
        key, _, value = (token := child.token()).text.partition("=")
        if child.tag == "property" and key.strip() == FORBIDDEN:
            child.is_read = True
            return number(token._replace(text=value.strip()))
    return None


def _description(variable: xml_tree.Element) -> Description:
    description, name = Description(), variable.one("name").token().text
    for child in variable.children:
        if child.tag == "property":
            text = child.token().text
            if text == f"description = {name}":  # as pyAgrum writes where there is none
                child.is_read = True
            elif fuller := with_property(description, text):
                description, child.is_read = fuller, True
    return description


def write(export: Export) -> Iterator[str]:
    export.require_names(lambda name: name == name.strip(), "spaces around a name are not kept")
    export.warn_of_scales()
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n'
    yield _element("NAME", export.title or "unknown").lstrip()
    tables, utilities = export.tables(with_decisions=True), export.utilities()
    for variable in export.model.variables:
        kind = "decision" if export.is_decision(variable) else "nature"
        yield f'<VARIABLE TYPE="{kind}">\n{_element("NAME", variable.name)}'
        yield from (_element("OUTCOME", state) for state in variable.states)
        yield from _properties(export.description(variable))
        yield "</VARIABLE>\n"
    for utility in utilities:
        yield f'<VARIABLE TYPE="utility">\n{_element("NAME", utility.name)}'
        yield _element("OUTCOME", "0")
        yield from _properties(utility.description)
        if utility.forbidden is not None:
            yield _element("PROPERTY", f"{FORBIDDEN} = {utility.forbidden!r}")
        yield "</VARIABLE>\n"
    for table in tables:
        numbers = None if table.is_decision else export.run_of_numbers(table)
        yield from _definition(table.child.name, table.parents, numbers)
    for utility in utilities:
        yield from _definition(
            utility.name, utility.parents, [" ".join(map(repr, utility.numbers))]
        )
    yield "</NETWORK>\n</BIF>\n"


def _properties(description: Description) -> Iterator[str]:
    # pgmpy cannot open a file in which a property has a second equals sign.
    return (_element("PROPERTY", text) for text in properties(description, hidden="=", bare=True))


def _definition(
    name: str, parents: Iterable[Variable], numbers: Iterable[str] | None
) -> Iterator[str]:
    yield f"<DEFINITION>\n{_element('FOR', name)}"
    yield from (_element("GIVEN", parent.name) for parent in parents)
    if numbers is not None:
        yield "  <TABLE>"
        yield from numbers
        yield "</TABLE>\n"
    yield "</DEFINITION>\n"


def _element(tag: str, text: str) -> str:
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>\n"
