"""Named questions: from a statement to the text that the model keeps, and back."""

from collections.abc import Iterator
from typing import Any, TypeVar, cast

from bnql.commands import requests
from bnql.commands.requests import Clause, Expression, Name, Named
from bnql.errors import Error, Source, Span
from bnql.model.formula import Asked, NamedQuestion, spell_entry
from bnql.model.network import Model

Tree = TypeVar("Tree")

_DEEPEST = 60  # levels of names and arithmetic together
_MOST_USES = 1000
_QUERY = "query "  # so that a parameter may be spelled like a statement
_NAMING = {"name", "names", "path", "within"}  # fields of statements whose names are not asked


def _parsed(text: str) -> tuple[Expression, tuple[Clause, ...]]:
    from bnql.language.parser import parse  # which imports the statements

    query: Any = parse(Source("<let>", _QUERY + text))[0]
    return query.expression, query.clauses


def parameters_of(node: object, is_number: bool = True) -> Iterator[Name | Named]:
    """Those that an expression names, in order, with any in its likelihoods."""
    if isinstance(node, Name | Named):
        if is_number:
            yield node
    elif isinstance(node, requests.Entry):
        yield from parameters_of(node.value)
    elif isinstance(node, tuple):
        for part in node:
            yield from parameters_of(part, is_number and not isinstance(node, requests.Call))


def asked(text: str) -> Asked:
    """The formula for an expression with its clauses."""
    pieces, done = list[str](), 0
    for name in parameters_of(_parsed(text)[0]):
        start, end = (at - len(_QUERY) for at in name.span)
        if (found := text.find(name.text, start, end)) >= 0:  # within any brackets or quotes
            start, end = found, found + len(name.text)
        pieces += text[done:start], name.text
        done = end
    return Asked((*pieces, text[done:]))


def expanded(model: Model, tree: Tree) -> Tree:
    """An expression, or a statement's expressions, with what each named question stands for."""
    node: Any = tree
    if isinstance(node, Expression):
        node = _Expansion(model).of(node, 0, None)
    elif type(node) is tuple:
        node = tuple([expanded(model, part) for part in node])
    elif isinstance(node, tuple) and not isinstance(node, Clause):
        fields = zip(node._fields, node)  # type: ignore[attr-defined]
        node = type(node)(*[one if key in _NAMING else expanded(model, one) for key, one in fields])
    return cast(Tree, node)


class _Expansion:
    def __init__(self, model: Model) -> None:
        self._parameters, self._uses = model.parameters, 0

    def of(self, node: Expression, depth: int, outermost: Name | None) -> Expression:
        """`outermost` is the name in the statement that has led here, if one has."""
        if outermost and depth > _DEEPEST:
            raise _too_large(outermost, f"nests names and arithmetic more than {_DEEPEST} deep")
        if isinstance(node, requests.Operations):
            rest = tuple([(sign, self.of(one, depth + 1, outermost)) for sign, one in node.rest])
            return node._replace(first=self.of(node.first, depth + 1, outermost), rest=rest)
        if isinstance(node, requests.Logarithm):
            return node._replace(argument=self.of(node.argument, depth + 1, outermost))
        if not isinstance(node, Name) or type(self._parameters.get(node.text)) is not NamedQuestion:
            return node
        self._uses += 1
        outermost = outermost or node
        if self._uses > _MOST_USES:
            raise _too_large(outermost, f"takes over {_MOST_USES:,} named questions")
        try:
            expression, clauses = _parsed(spell_entry(self._parameters[node.text]))
        except Error as error:
            raise failure_of(outermost.text, outermost.span, error) from None
        return Named(node.text, self.of(expression, depth + 1, outermost), clauses, node.span)


def _too_large(name: Name, how: str) -> Error:
    hint = "write it with fewer names, or store some answers with `let NAME = ...`"
    return Error(f"asking {name.text} {how}", hint, name.span)


def failure_of(name: str, span: Span, error: Error) -> Error:
    """An error in a named question's own text, moved to where the name is used."""
    error.message, error.span, error.source = f"in {name}: {error.message}", span, None
    return error
