"""What people say about a variable. No answer depends on it."""

from typing import NamedTuple


class Description(NamedTuple):
    label: str | None = None
    note: str | None = None
    position: tuple[float, float] | None = None  # x to the right, y downwards

    def updated(self, newer: "Description") -> "Description":
        """Return it with the parts that `newer` has. An empty text erases."""
        return Description(
            (self.label if newer.label is None else newer.label) or None,
            (self.note if newer.note is None else newer.note) or None,
            newer.position or self.position,
        )
