"""What every kind of node can do. By itself, a node is structure only."""

from collections.abc import Iterator, Sequence

from bnql.engine.arrays import Array
from bnql.engine.potential import Potential
from bnql.model.formula import Revise
from bnql.model.variable import Replacements, Variable, family_axes, replaced


class Node:
    """How a variable depends on its parents. A node never changes, so models share it."""

    kind = "structure"  # as `show` and JSON name it
    is_compact = False  # whether it has numbers, but not as a row for each case
    is_certain = False  # whether its kind allows only probabilities of 0 and 1
    is_subnormal = False  # whether some entry is too small for a float
    impossible: Array | None = None  # marks the rows whose parent states never occur together
    warning: str | None = None
    origin: frozenset[str] = frozenset()  # what of it came from data; see `origins`
    directed_arcs: frozenset[int] = frozenset()  # learned ones, by position; see `origins`
    parameters: frozenset[str] = frozenset()  # those that its formulas name

    def __init__(self, child: Variable, parents: Sequence[Variable]) -> None:
        self.child = child
        self.parents = tuple(parents)
        self.parent_indices, self.scope, self.shape = family_axes(child, self.parents)

    def potentials(self, exact: bool) -> list[Potential] | None:
        """Arrays whose product, summed over any helper variables, is the table."""
        return None

    def declaration(self) -> Iterator[str]:
        """The BNQL that a person would have typed, in pieces, since it may be long."""
        parents = ", ".join(map(str, self.parents))
        yield f"cpt {self.child}{' | ' * bool(parents)}{parents}"

    def require_declarable(self) -> None:
        """Refuse if the declaration would not read back as this node."""

    def revised(self, revise: Revise) -> "Node":
        """The same node with each `Derived` number replaced, and checked anew."""
        return self

    def over(self, replacements: Replacements) -> "Node":
        """The same node over other variables, whose states correspond by position."""
        child, *parents = replaced((self.child, *self.parents), replacements)
        twin = Node(child, parents)
        twin.origin, twin.directed_arcs = self.origin, self.directed_arcs
        return twin
