"""The save statement, which replaces a model in a file and must destroy nothing else there."""

import re
from pathlib import Path

from bnql.commands.files.networks import write_network
from bnql.engine.deadline import OutOfTime
from bnql.errors import Error, Place, Source, Span, Tell
from bnql.formats.assembly import Assembly
from bnql.formats.files import extension, read_source, replaced_by
from bnql.formats.networks import assemble, network_source, require_writable
from bnql.inference.workspace import Workspace
from bnql.model.description import Description
from bnql.model.network import Model
from bnql.model.nodes.table import Cpt
from bnql.model.time.node_names import base_name, node_variables
from bnql.spelling import abridged, listing, quote

_WAY_OUT = "save under another name, or delete the file first"
_STRING_OR_COMMENT = re.compile(r'"(?>(?:[^"\\\n]++|\\.)*)"|(#)')


def save(workspace: Workspace, path: Path, tell: Tell) -> None:
    require_writable(workspace.model, path)
    old = replaced_by(path)
    title = _require_only_a_model(old, workspace.model) if old and old.stat().st_size else None
    write_network(workspace.solver, path, tell, title)
    tell_left_out(workspace, extension(path), tell)


def tell_left_out(workspace: Workspace, format: str, tell: Tell) -> None:
    tables = (one for one in workspace.model.tables if isinstance(one, Cpt))
    if format.lower().lstrip(".") != "bnql" and any(
        t.origin or t.cases is not None for t in tables
    ):
        tell("notice", "only .bnql keeps the cases behind each row, and which arcs were learned")
    if observed := list(map(str, workspace.observations)):
        tell("notice", f"the observations are left out of what is saved: {abridged(observed)}")


def _require_only_a_model(path: Path, model: Model) -> str | None:
    """Gives the name of the network that is there, for the new file to keep."""
    is_script, name = extension(path) == ".bnql", quote(str(path))
    try:
        source = read_source(path) if is_script else network_source(path)
        if not source.text.strip():
            return None
        if is_script:
            title, extras = None, _beside_declarations(source)
        else:
            assembly = assemble(source, extension(path))
            title, extras = assembly.title, assembly.passed_over | _undescribed(assembly, model)
    except OutOfTime:
        raise
    except Error as error:
        reason = f"line {error.place.line}: {error.message}" if error.place else error.message
        message = f"saving over {name} would lose what it holds, which BNQL cannot read ({reason})"
        raise Error(message, _WAY_OUT) from None
    if extras:
        line = Place(source, *min(extras.values())).line
        lost = listing(extras, most=6)
        raise Error(f"saving over {name} would lose its {lost} (see its line {line})", _WAY_OUT)
    return title


def _undescribed(old: Assembly, model: Model) -> dict[str, Span]:
    """What the file says of nodes that the model has too, and the model does not say."""
    ours = {
        base_name(one): model.descriptions.get(one.index, Description())
        for one in node_variables(model)
    }
    ours |= {name: one.description for name, one in model.utilities.items()}
    said = [
        (base_name(old.model.variables[index]), theirs, old.described_at[index])
        for index, theirs in old.model.descriptions.items()
    ]
    said += [(name, one, old.utilities[name]) for name, one in old.utility_descriptions.items()]
    lost: dict[str, Span] = {}
    for name, theirs, span in said:
        for part, was, now in zip(Description._fields, theirs, ours.get(name, theirs)):
            if was is not None and now is None:
                lost.setdefault(f"{part}s", span)
    return lost


def _beside_declarations(source: Source) -> dict[str, Span]:
    from bnql.commands.ask.what_if import Let
    from bnql.language.parser import parse
    from bnql.language.vocabulary import STATEMENT_KINDS

    spans = [
        one.span
        for one in parse(source)
        if not STATEMENT_KINDS[type(one)].declares or (isinstance(one, Let) and one.asks)
    ]
    if "#" in source.text:
        spans += [match.span() for match in _STRING_OR_COMMENT.finditer(source.text) if match[1]]
    return {"queries or comments": min(spans)} if spans else {}
