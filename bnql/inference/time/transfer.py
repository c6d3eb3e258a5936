"""Many steps at once, by repeated squaring of the table that takes one step."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from bnql.engine.plan import ENTRY_BYTES
from bnql.engine.running.ranged import Ranged
from bnql.errors import TooExpensive
from bnql.inference.contraction import WORKING_COPIES
from bnql.inference.limits import Limits
from bnql.inference.time.axes import Axes, OverAxes
from bnql.inference.time.settling import Steady, Transition, steady_state
from bnql.inference.time.template import Template
from bnql.model.graph import ancestors, components
from bnql.model.listing import node_variables
from bnql.model.network import Model
from bnql.model.nodes.skip import Skip
from bnql.model.time.steps import Timed
from bnql.model.time.timeline import Timeline
from bnql.model.time.unrolling import Unrolled
from bnql.model.variable import combinations

# Exponents are 32 bits wide, and the rest of a question must have room in them too.
_MOST_BITS = 2**24


def transfers(timeline: Timeline, bases: Sequence[str], limits: Limits) -> list["Transfer"]:
    """Return one for each group of these variables that evolves apart from the others."""
    nodes = node_variables(timeline.model)
    template = Template(timeline.model, [at for at, one in enumerate(nodes) if one.base in bases])
    step = template.general_step().model
    places = [[template.place(v) for v in one if template.is_moving(v)] for one in step.parents]
    depths = dict(sorted(place for one in places for place in one if place[1]))
    above = [[column for column, _ in one] for one in places]
    groups = components(ancestors([column], above) for column in depths)
    return [Transfer(template, step, sorted(group), depths, limits) for group in groups]


class Transfer:
    """The state is the latest steps of the variables that later steps look back on.

    Its tables have three axes: the parents that do not move, the state before, and the state after.
    """

    def __init__(
        self,
        template: Template,
        step: Model,
        columns: list[int],
        depths: dict[int, int],
        limits: Limits,
    ) -> None:
        self._template, self._model, self._limits = template, step, limits
        self._generals = {at: template.timeline.series[step.variables[at].name] for at in columns}
        self.generals = list(self._generals.values())
        parents = dict.fromkeys(parent for at in columns for parent in step.parents[at])
        self._standing = [step.variables[at] for at in parents if not template.is_moving(at)]
        # Each part of the state, as a column and how many steps it lies back; the oldest first.
        places = [(at, back) for at in columns for back in range(depths.get(at, 0))]
        self._places = sorted(places, key=lambda place: -place[1])
        self._parts = parts = [(self._generals[at], back) for at, back in self._places]
        self._cases = combinations(self._standing)
        self._states = combinations(one for one, _ in parts)
        self._squares: list[Ranged] = []
        self._conditionals: dict[int, list[Ranged]] = {}
        self._bits = 0
        self.steady: Steady | None = None  # with it, a skip does not depend on the state before

    def settle(self, known: dict[tuple[Timed, ...], Steady | None]) -> None:
        """Use the steady state, if there is one. `known` keeps it for later questions."""
        key = tuple(self.generals)
        if key not in known:
            known[key] = steady_state(self._step(), self._limits)
        self.steady = known[key]

    @property
    def entries(self) -> int:
        return self._cases * self._states**2

    def operations(self, lengths: Iterable[int]) -> int:
        if self.steady:
            return 0
        distinct = set(lengths)
        products = max(distinct).bit_length() + sum(one.bit_count() for one in distinct)
        # Rescaling each entry takes about as long as this many terms of a matrix product.
        return self.entries * (self._states + 200) * products

    def size(self, lengths: Sequence[int]) -> int:
        if self.steady:
            return 2 * ENTRY_BYTES * self._cases * self._states * 2 * len(lengths)
        tables = max(lengths).bit_length() + 2 * len(lengths) + WORKING_COPIES
        return 2 * ENTRY_BYTES * self.entries * tables

    def skip(self, model: Unrolled, start: int, end: int) -> None:
        """Add the state at step `end` to a model that has it at step `start`."""
        by_name, steady = model.by_name, self.steady
        length = steady.shortest if steady else end - start
        parents = [by_name[one.name] for one in self._standing]
        if not steady:
            parents += [by_name[f"{one.base}[{start - back}]"] for one, back in self._parts]
        if length not in self._conditionals:
            joint = steady.table if steady else self._power(length)
            self._conditionals[length] = self._factored(joint)
        for (general, back), table in zip(self._parts, self._conditionals[length]):
            self._bits += _depth(table)
            _require_range(self._bits)
            child = model.add_step(general, end - back)
            model.set_table(Skip(child, parents, table))
            parents.append(child)

    def _factored(self, joint: Ranged) -> list[Ranged]:
        """Return, by the chain rule, a table for each part of the later state."""
        tables, rows = [], np.size(joint.values) // self._states
        for general, _ in self._parts:
            part = joint.reshape((rows, general.size, -1)).total((2,))
            table = part.over(part.total((1,)))
            unreached = np.isnan(table.values)
            values = np.where(unreached, 1 / general.size, table.values)
            tables.append(Ranged(values, np.where(unreached, 0, table.exponent)).tightened())
            rows *= general.size
        return tables

    def _power(self, length: int) -> Ranged:
        squares = self._squares
        if not squares:
            squares.append(self._one_step())
        while len(squares) < length.bit_length():
            squares.append(self._then(squares[-1], squares[-1]))
        power, *others = [one for bit, one in enumerate(squares) if length >> bit & 1]
        for other in others:
            power = self._then(power, other)
        return power

    def _then(self, first: Ranged, second: Ranged) -> Ranged:
        product = OverAxes([("cij", first), ("cjk", second)], "cik", self._limits).result()
        product = product.reshape(np.shape(first.values))
        # Without this, each squaring would double the rounding error in a row's sum.
        product = product.over(product.total((2,))).tightened()
        _require_range(_depth(product))
        return product

    def _one_step(self) -> Ranged:
        step = self._step()
        table = OverAxes(step.tables, [*step.standing, *step.before, *step.after], self._limits)
        return table.result().reshape((self._cases, self._states, self._states)).tightened()

    def _step(self) -> Transition:
        earlier = self._template.earlier
        tables: list[tuple[Axes, Ranged]] = [
            (potential.scope, potential.block.ranged())
            for column in self._generals
            for potential in self._model.families[column].potentials
        ]
        before: list[Hashable] = [earlier[column, back + 1] for column, back in self._places]
        after: list[Hashable] = [
            (column, back) if back else column for column, back in self._places
        ]
        for (column, back), old, new in zip(self._places, before, after):
            size = self._model.sizes[column]
            tables.append(([old], Ranged(np.ones(size)).tightened()))
            if back:
                tables.append(([earlier[column, back], new], Ranged(np.eye(size)).tightened()))
        shape = tuple([one.size for one in (*self._standing, *(one for one, _ in self._parts))])
        return Transition(tables, [one.index for one in self._standing], before, after, shape)


def _depth(table: Ranged) -> int:
    """Return how many halvings the smallest entry is below 1, if that is more than a float can
    hold.
    """
    if math.isfinite(table.bits):
        return 0
    mantissas, exponents = table.parts()
    return -int(exponents.min(where=mantissas > 0, initial=0))


def _require_range(bits: int) -> None:
    if bits > _MOST_BITS:
        raise TooExpensive(
            "over so many steps, some state's probability falls below 1e-5000000, "
            "which is too small to hold",
            "ask about an earlier step",
        )
