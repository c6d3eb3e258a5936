"""Values that show themselves at Python's prompt and in a notebook."""

from collections.abc import Iterator

from bnql.display.blocks import Block, Look
from bnql.display.html import html_of
from bnql.display.text import plain_text
from bnql.engine.isolation import isolated


class Shown:
    __slots__ = ()

    def blocks(self, look: Look) -> Iterator[Block]:
        raise NotImplementedError

    @isolated
    def __repr__(self) -> str:
        return plain_text(self.blocks(Look()), Look())

    @isolated
    def _repr_html_(self) -> str:
        return html_of(self.blocks(Look(width=120)))
