"""What every kind of node can do. A default is either right for every kind, or raises."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, product
from typing import NamedTuple

from bnql.engine.arrays import Array
from bnql.engine.potential import Potential
from bnql.errors import Error
from bnql.model.circuit import Circuit
from bnql.model.derived import Revise
from bnql.model.entries import Entries
from bnql.model.variable import Replacements, Variable, family_axes, replaced, spell_combination

# Numbers as written, to their floats at many values of a parameter, along a new last axis.
AtPoints = Callable[[Entries], Array]


class Fingerprint(NamedTuple):
    """Checksums of some rows of data: of them all, and of each variable's tally of states."""

    rows: int
    tallies: dict[tuple[str, tuple[str, ...]], int]


class LastFit(NamedTuple):
    """What a table was before its latest fit, so that the same rows are not counted twice."""

    fingerprint: Fingerprint
    rows: Array  # NaN where it had no numbers
    cases: Array


class RowLabel(NamedTuple):
    """Names one of a node's own rows, and those of its entries that were declared."""

    row: int
    parents: dict[str, str]
    states: dict[int, str]  # by column


class Node:
    """How a variable depends on its parents. A node never changes, so models share it."""

    kind: str  # as `show` and JSON name it
    is_decision = False
    is_compact = True  # whether it has numbers, but not as a row for each case; `fit` keeps it
    is_certain = False  # whether its kind allows only probabilities of 0 and 1
    is_subnormal = False  # whether some entry is too small for a float
    is_varied = True  # whether `sensitivity` ranks its numbers
    warning: str | None = None
    origin: frozenset[str] = frozenset()  # what of it came from data; see `origins`
    directed_arcs: frozenset[int] = frozenset()  # learned ones, by position; see `origins`
    parameters: frozenset[str] = frozenset()  # those that its formulas name

    # Only a node that keeps a row for each combination of the parents' states has these.
    rows: Array | None = None
    impossible: Array | None = None  # marks the rows whose parent states never occur together
    cases: Array | None = None  # how many each row rests on; NaN for a row that does not say
    allowed: Array | None = None  # if estimated: the cells that were not declared to be zero
    last_fit: LastFit | None = None
    has_fractions = False  # whether its rows were written in a way that floats do not hold

    def __init__(self, child: Variable, parents: Sequence[Variable]) -> None:
        self.child = child
        self.parents = tuple(parents)
        self.parent_indices, self.scope, self.shape = family_axes(child, self.parents)

    def potentials(self, exact: bool) -> list[Potential] | None:
        """Return arrays whose product, summed over any helper variables, is the full table."""
        raise NotImplementedError

    def join(self, circuit: Circuit) -> None:
        """Add it to a circuit, if it gains by that. Otherwise its own potentials serve."""

    def declaration(self) -> Iterator[str]:
        """Yield the BNQL that a person would have typed, in pieces, since it may be long."""
        raise NotImplementedError

    def require_declarable(self) -> None:
        """Refuse if the declaration would not read back as this node."""

    def over(self, replacements: Replacements) -> "Node":
        """Return it over other variables, as at another step. States correspond by position."""
        raise NotImplementedError

    def revised(self, revise: Revise) -> "Node":
        """Return it with each `Derived` number replaced. One with `parameters` defines this."""
        raise NotImplementedError

    def at_points(self, computed: AtPoints) -> tuple[Array, Array] | None:
        """Return its one potential at many values of a parameter, and where that is undefined.

        None has it revised for each value in turn.
        """
        return None

    # For `sensitivity`. Its own rows are the distributions that it was declared with.

    def own_rows(self, exact: bool) -> Array:
        """Return them normalised. By default they are the full table, if that is one potential."""
        potentials = self.potentials(exact) or []
        if [one.scope for one in potentials] != [self.scope]:
            raise self._cannot_vary()
        return potentials[0].values.reshape(-1, self.child.size)

    def written_rows(self) -> Array:
        """Return them as written, with `Derived` numbers. One with `parameters` defines this."""
        raise self._cannot_vary()

    def row_labels(self) -> Iterator[RowLabel]:
        names, states = [one.name for one in self.parents], dict(enumerate(self.child.states))
        labels = enumerate(product(*(parent.states for parent in self.parents)))
        for row, label in labels if self.impossible is None else compress(labels, ~self.impossible):
            yield RowLabel(row, dict(zip(names, label)), states)

    def slopes(self, by_potential: Sequence[Array]) -> Array:
        """Turn a gradient by the entries of its potentials into one by those of its own rows."""
        return by_potential[0].reshape(-1, self.child.size)

    def _cannot_vary(self) -> Error:
        message = f"sensitivity cannot vary {self.child}, which is declared with {self.kind}"
        return Error(message, "give it a full table")

    def describe_row(self, row: int) -> str:
        if not self.parents:
            return f"the row of {self.child}"
        return f"the row of {self.child} for {spell_combination(self.parents, row)}"

    def reached(self, row: int, is_forced: bool) -> tuple[str, str]:
        """Return the error and its hint, where an impossible row can occur."""
        when = " under this intervention" if is_forced else ""
        message = f"{self.describe_row(row)} is marked impossible, but it can occur{when}"
        return message, "give that row its probabilities"

    def head(self) -> str:
        bar = f" | {', '.join(map(str, self.parents))}" if self.parents else ""
        return f"cpt {self.child}{bar}"


class Unfilled(Node):
    """Structure only: the parents are declared, and the numbers are yet to come."""

    kind = "structure"
    is_compact = is_varied = False

    def potentials(self, exact: bool) -> None:
        return None

    def declaration(self) -> Iterator[str]:
        yield self.head()

    def over(self, replacements: Replacements) -> "Unfilled":
        child, *parents = replaced((self.child, *self.parents), replacements)
        twin = type(self)(child, parents)
        twin.origin, twin.directed_arcs = self.origin, self.directed_arcs
        return twin
