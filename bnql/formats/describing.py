"""Labels, notes and positions, as several formats spell them."""

import re
from collections.abc import Iterator

from bnql.model.description import Description
from bnql.spelling import spell_number

_ESCAPE = r'\\(?:(["\\nrt])|u([0-9a-fA-F]{4})|\n\s*)'
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_ESCAPES = {char: f"\\{letter}" for letter, char in _LETTERS.items()}
_QUOTED = r'(?s)"((?>(?:[^"\\]++|\\.)*)\\?)"'
_PARTS = {"label": "label", "description": "label", "note": "note", "position": "position"}
_FARTHEST = 1e300


def quoted(text: str, hidden: str = "") -> str:
    """Quote it with C's escapes.

    Control characters, and those to be `hidden`, go by their codes.
    """

    def spell(char: str) -> str:
        if char in hidden or (char not in _ESCAPES and char <= "\uffff" and not char.isprintable()):
            return f"\\u{ord(char):04x}"
        return _ESCAPES.get(char, char)

    return f'"{"".join(map(spell, text))}"'


def unescaped(text: str) -> str:
    """A backslash at the end of a line joins it to the next."""
    return re.sub(_ESCAPE, lambda m: chr(int(m[2], 16)) if m[2] else _LETTERS.get(m[1], ""), text)


def coordinates(text: str, count: int) -> list[float] | None:
    """Return None if it is anything else, as a broken layout is no reason to refuse a network."""
    try:
        found = list(map(float, text.strip().strip("()").replace(",", " ").split()))
    except ValueError:
        return None
    return found if len(found) == count and all(abs(one) < _FARTHEST for one in found) else None


def point(text: str) -> tuple[float, float] | None:
    found = coordinates(text, 2)
    return (found[0], found[1]) if found else None


def is_finding(text: str) -> bool:
    """Return whether a BIF or XMLBIF property is JavaBayes's `observed STATE`."""
    return text.startswith("observed ")


def with_property(description: Description, text: str) -> Description | None:
    """Return the description after a BIF or XMLBIF property, `key = value`.

    None if that has no place in it.
    """
    key, _, value = (one.strip() for one in text.partition("="))
    part = _PARTS.get(key.lower())
    if part is None or getattr(description, part) is not None:
        return None
    if match := re.fullmatch(_QUOTED, value):
        value = unescaped(match[1])
    if part == "position":
        return description._replace(position=at) if (at := point(value)) else None
    return (
        description._replace(label=value) if part == "label" else description._replace(note=value)
    )


def properties(description: Description, hidden: str, bare: bool = False) -> Iterator[str]:
    """Yield what `with_property` reads. If `bare`, text has quotes only where it needs them."""
    for key, text in ("label", description.label), ("note", description.note):
        if text:
            spelled = quoted(text, hidden)
            yield f"{key} = {text if bare and spelled[1:-1] == text.strip() else spelled}"
    if description.position:
        yield f"position = ({', '.join(map(spell_number, description.position))})"
