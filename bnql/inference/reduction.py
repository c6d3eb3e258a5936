"""The inputs of a plan: the selected tables, with the evidence sliced in."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.arrays import Scope
from bnql.engine.potential import Family, Potential
from bnql.engine.running.block import Block
from bnql.inference.selection import Selection

# Stands in the list of owners for a potential that is not a variable's table.
NO_OWNER: Final = -1
_FIXED: Final = -1


@final
class Reduction:
    """It depends on which variables are observed, not on their states.

    The engine's variables are the unobserved ones of these tables, numbered from 0.
    """

    def __init__(
        self,
        families: list[Family],
        selection: Selection,
        others: list[Potential],
        soft: list[Potential],
        fixed: dict[int, int],
        targets: Scope,
        count: int = 0,
    ) -> None:
        """`others` are the factors, and any constant. `soft` ones may differ at each run."""
        self.selection = selection
        owners: list[int] = []
        potentials: list[Potential] = []
        for owner in selection.tables:
            for potential in families[owner].potentials:
                owners.append(owner)
                potentials.append(potential)
        self.soft_from = len(potentials) + len(others)
        for potential in others + soft:
            owners.append(NO_OWNER)
            potentials.append(potential)
        self.owners, self.potentials = owners, potentials

        # Each variable's number, counted from 1. A few tables of a large model need no long list.
        count = count or len(families)
        listed = count if count < 64 * len(potentials) else 0
        numbers = vec[i64]([0] * listed)
        unlisted: dict[int, int] = {}  # helper variables among them
        for variable in fixed:
            if listed:
                numbers[variable] = _FIXED
            else:
                unlisted[variable] = _FIXED
        variables: list[int] = []
        sizes = vec[i64](capacity=len(potentials))
        scopes: list[Scope] = []
        for potential in potentials:
            scope = vec[i64](capacity=len(potential.scope))
            for axis in range(len(potential.scope)):
                variable = potential.scope[axis]
                is_listed = 0 <= variable < listed
                number: i64 = numbers[variable] if is_listed else unlisted.get(variable, 0)
                if number == 0:
                    variables.append(variable)
                    sizes = append(sizes, potential.shape[axis])
                    number = len(sizes)
                    if is_listed:
                        numbers[variable] = number
                    else:
                        unlisted[variable] = number
                if number != _FIXED:
                    scope = append(scope, number - 1)
            scopes.append(tuple(scope))
        self.variables = variables  # the model's index of each of the engine's
        self.sizes, self.scopes = sizes, scopes
        free = vec[i64](capacity=len(targets))
        for variable in targets:
            number = numbers[variable] if 0 <= variable < listed else unlisted.get(variable, 0)
            if number > 0:
                free = append(free, number - 1)
        self.free: Scope = tuple(free)  # the targets that have an axis

    def named(self, scope: Scope) -> Scope:
        """Translate from the engine's numbers to the model's."""
        return tuple([self.variables[variable] for variable in scope])

    def inputs(self, fixed: dict[int, int], soft: list[Potential]) -> list[Block]:
        potentials = self.potentials[: self.soft_from] + soft if soft else self.potentials
        blocks: list[Block] = []
        for slot in range(len(potentials)):
            potential = potentials[slot]
            if len(potential.scope) == len(self.scopes[slot]):
                blocks.append(potential.block)
            else:
                blocks.append(potential.block.at(potential.scope, fixed))
        return blocks


def reduced(
    potentials: list[Potential], count: int, fixed: dict[int, int], targets: Scope
) -> Reduction:
    """Return the reduction of loose potentials, over `count` variables besides any helpers."""
    return Reduction([], Selection([], [], []), potentials, [], fixed, targets, count)
