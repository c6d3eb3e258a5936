"""Text and formulas as LaTeX source that needs no package. Users' text never becomes a command."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Self

from bnql.spelling import printable

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_SYMBOLS = {
    **{chr(at): name for at, name in enumerate(_GREEK.split(), start=ord("α")) if name != "-"},
    **{"Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi"},
    **{"Σ": "Sigma", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega", "×": "times", "÷": "div"},
    **{"¬": "neg", "∧": "wedge", "∨": "vee", "≠": "neq", "∣": "vert", "≤": "leq", "≥": "geq"},
}
_ESCAPES = {
    **{sign: rf"\ensuremath{{\{name}}}" for sign, name in _SYMBOLS.items()},
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    # After a line break, these would be read as its options.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "-": "-{}",
    ",": ",{}",
    " ": "\\ ",
}
# All but letters, digits and harmless signs; of those, only what would form a ligature or vanish.
_SPECIAL = re.compile(r"[^A-Za-z0-9 !()+,\-./:;=?@]|-(?=-)|,(?=,)|(?<![^ ]) ")
_OGONEK = "\u0328"
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*"|-?\w+|.')
_SIGNS = {"|": r"\,|\,", " ": r"\ ", **{sign: sign for sign in "(),="}}


def _escape(match: re.Match[str]) -> str:
    sign = match[0]
    if sign in _ESCAPES:
        return _ESCAPES[sign]
    parts = unicodedata.normalize("NFD", sign)
    is_accented = "À" <= sign <= "ž" and parts[0].isascii() and _OGONEK not in parts
    if is_accented or sign in "ßæÆøØœŒłŁ":
        return sign
    # pdfLaTeX would stop at it; XeLaTeX and LuaLaTeX take it from the document's font.
    return rf"\ifdefined\Umathcode {sign}\else[U+{ord(sign):04X}]\fi{{}}"


def text(plain: str) -> str:
    return _SPECIAL.sub(_escape, printable(plain))


def mathematics(spelled: str) -> str:
    """Return names, states and their punctuation, such as P(G=1|F), for use between
    dollar signs.
    """
    return "".join(map(_piece, _PIECE.findall(spelled)))


def _piece(piece: str) -> str:
    if piece in _SIGNS:
        return _SIGNS[piece]
    if re.fullmatch("[A-Za-z]|[0-9]+", piece):
        return piece
    font = "mathit" if re.fullmatch("[A-Za-z0-9_]+", piece) else "textit"
    return rf"\{font}{{{text(piece)}}}"


class Formula(str):
    """Text that LaTeX sets as mathematics."""

    source: str

    def __new__(cls, plain: str, source: str | None = None) -> Self:
        formula = super().__new__(cls, plain)
        formula.source = mathematics(plain) if source is None else source
        return formula

    @classmethod
    def joined(cls, parts: Iterable["Formula"]) -> Self:
        listed = list(parts)
        return cls("".join(listed), "".join(part.source for part in listed))
