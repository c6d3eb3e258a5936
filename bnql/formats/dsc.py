"""DSC, as Microsoft's MSBN and MSBNx, and bnlearn, write it."""

from bnql.errors import Error
from bnql.formats.assembly import Assembly, LabelledRow, unsupported
from bnql.formats.scanner import C_COMMENTS, Attributes, Dialect, Scanner, Token, unexpected
from bnql.model.description import Description
from bnql.model.variable import Variable
from bnql.spelling import plural

_DIALECT = Dialect(C_COMMENTS, "(){}[]=;:,|")


def read(text: str, assembly: Assembly) -> None:
    scanner = Scanner(text, _DIALECT)
    if not scanner.at("network"):
        scanner.name("belief network")
    scanner.expect("network")
    is_untitled = any(map(scanner.at, ("node", "{", "properties")))
    title = scanner.token if is_untitled else scanner.name("the network's name")
    if scanner.accept("{"):
        scanner.skip_to("}", title)
    tables = []
    while scanner.token.kind != "end":
        if scanner.accept("node"):
            name = scanner.node_name()
            attributes = Attributes(scanner, name, equals=":=")
            variable = assembly.declare(name, _states(name, attributes))
            assembly.describe(variable, _description(name, attributes), name.span)
        elif scanner.accept("probability"):
            family = scanner.family()
            tables.append((family, scanner.expect("{").span[1]))
            scanner.skip_to("}", family[0])
        elif any(map(scanner.at, ("service", "properties", "partitions"))):
            keyword = scanner.take()
            scanner.expect("{")
            scanner.skip_to("}", keyword)
        else:
            raise unexpected(scanner.token, "node or probability")
    for family, start in tables:
        child, *parents = map(assembly.variable, family)
        scanner.jump(start)
        assembly.add_labelled(child, parents, _rows(scanner, child, parents), family[0].span)


def _description(name: Token, attributes: Attributes) -> Description:
    label, note = attributes.text("name"), attributes.text("description")
    return Description(label if label != name.text else None, note, attributes.point("position"))


def _states(name: Token, attributes: Attributes) -> list[str]:
    if "type" not in attributes.keys:
        raise Error(f"the node {name} has no type", span=name.span)
    scanner = attributes.at("type")
    if not scanner.accept("discrete"):
        raise unsupported(name, scanner.name("discrete").text)
    scanner.expect("[")
    scanner.name("the number of states")
    scanner.expect("]")
    scanner.accept("=")
    scanner.expect("{")
    return [state.text for state in scanner.names("}")]


def _rows(scanner: Scanner, child: Variable, parents: list[Variable]) -> list[LabelledRow]:
    rows = []
    while not scanner.accept("}"):
        span = scanner.token.span
        pattern: list[int] | None = []
        if scanner.at("function"):
            raise Error(
                f"{child} is given by `function: max`, which is not read: the format does not "
                "say whether its rows include the leak",
                "write the full table, or a noisy_max in BNQL",
                span,
            )
        if scanner.accept("default"):
            pattern = None
            _take_colon(scanner)
        elif parents:
            scanner.expect("(")
            indices = scanner.names(")")
            span = (span[0], scanner.position)
            if len(indices) != len(parents):
                found = plural(len(indices), "index", "indices")
                raise Error(f"this row of {child} has {found}, but needs {len(parents)}", span=span)
            pattern = list(map(_position, parents, indices))
            _take_colon(scanner)
        rows.append(LabelledRow(pattern, scanner.numbers(), span))
    return rows


def _take_colon(scanner: Scanner) -> None:
    if not scanner.accept("="):  # as MSBNx writes it
        scanner.expect(":")


def _position(parent: Variable, index: Token) -> int:
    if not (index.text.isdecimal() and len(index.text) < 10 and int(index.text) < parent.size):
        raise unexpected(index, f"a state of {parent}, from 0 to {parent.size - 1}")
    return int(index.text)
