"""XML as a small tree whose elements know where they stand in the text."""

import re
from collections.abc import Iterator
from itertools import accumulate
from xml.parsers import expat

import numpy as np

from bnql.engine.arrays import Array
from bnql.errors import Error, Span
from bnql.formats.assembly import Assembly
from bnql.formats.bulk import floats
from bnql.formats.scanner import Token, number

MAX_DEPTH = 100
# The text is decoded already, and XMLBIF 0.2 writes a declaration that is not valid XML.
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>", re.IGNORECASE)


class Element:
    """Tags and attribute names are in lower case, without their namespace."""

    def __init__(self, tag: str, attributes: dict[str, str], span: Span) -> None:
        self.tag = tag
        self.attributes = attributes
        self.span = span
        self.children: list[Element] = []
        self.pieces: list[str] = []
        self.comments: list[Token] = []  # the root holds all of the document's
        self.is_read = False
        self.unread = {key for key in attributes if not key.startswith(("xmlns", "xsi:"))}

    def all(self, *tags: str) -> list["Element"]:
        found = [child for child in self.children if child.tag in tags]
        for child in found:
            child.is_read = True
        return found

    def one(self, tag: str) -> "Element":
        found = self.all(tag)
        if len(found) != 1:
            raise Error(f"this <{self.tag}> needs one <{tag}>, not {len(found)}", span=self.span)
        return found[0]

    def allow_only(self, *tags: str) -> None:
        for child in self.children:
            if child.tag not in tags:
                raise Error(f"<{child.tag}> is not understood inside <{self.tag}>", span=child.span)

    def token(self, attribute: str | None = None) -> Token:
        self.unread.discard(attribute or "")
        text = self.attributes.get(attribute, "") if attribute else "".join(self.pieces).strip()
        return Token(text, "word", self.span)

    def words(self) -> Iterator[Token]:
        return (Token(word, "word", self.span) for word in self.token().text.split())

    def words_of(self, tag: str) -> list[Token]:
        return [word for one in self.all(tag) for word in one.words()]

    def numbers(self) -> Array:
        self.allow_only()
        found = floats(self.token().text)
        return np.array(list(map(number, self.words()))) if found is None else found

    def pass_over_rest(self, assembly: Assembly) -> None:
        """Note the comments, and each element and attribute that the reader never asked for."""
        assembly.pass_over_comments(self.comments)
        for key in sorted(self.unread):
            if self.attributes[key]:
                assembly.pass_over(f"`{key}`", self.span)
        for child in self.children:
            if not child.is_read:
                if child.children or child.attributes or child.token().text:
                    assembly.pass_over(f"<{child.tag}>", child.span)
            elif child.children or child.unread:
                child.pass_over_rest(assembly)


def parse(text: str, root: str) -> Element:
    text = _DECLARATION.sub(lambda match: re.sub(".", " ", match[0]), text)
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    parser = expat.ParserCreate()
    parser.buffer_text = True
    stack = [Element("document", {}, (0, 0))]

    def here(length: int = 1) -> Span:
        line = min(parser.CurrentLineNumber, len(line_starts))
        start = min(line_starts[line - 1] + parser.CurrentColumnNumber, len(text))
        return start, start + length

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > MAX_DEPTH:
            raise Error(f"elements are nested more than {MAX_DEPTH} deep", span=here())
        lowered = {key.lower(): value for key, value in attributes.items()}
        element = Element(tag.rpartition(":")[2].lower(), lowered, here(len(tag) + 1))
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_entity(name: str, *details: object) -> None:
        raise Error(f"the XML entity {name} is not read", "write its text in its place", here())

    comments: list[Token] = []
    parser.CommentHandler = lambda comment: comments.append(Token(comment, "string", here()))
    parser.ProcessingInstructionHandler = lambda _, data: comments.append(
        Token(data, "string", here())
    )
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: stack.pop()
    parser.CharacterDataHandler = lambda piece: stack[-1].pieces.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        span = here()
        hint = "the file may have been cut short" if ">" not in text[span[0] :] else None
        raise Error(f"this is not valid XML: {expat.ErrorString(error.code)}", hint, span) from None
    [top] = stack[0].children
    if top.tag != root:
        raise Error(f"expected <{root}>, but found <{top.tag}>", "check the extension", top.span)
    top.comments = comments
    return top
