"""A problem given by shapes alone. Its variables are numbered from 0."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bnql.engine.arrays import Scope

SUM: Final = 0
MAX: Final = 1


@final
class Stage:
    def __init__(self, operator: i64, variables: Scope) -> None:
        self.operator = operator
        self.variables = variables


@final
class Problem:
    """Multiply the tables, and eliminate each stage's variables before the next stage's.

    Variables that are in no stage and are not to be kept are summed out first.
    """

    def __init__(
        self,
        scopes: list[Scope],
        sizes: vec[i64],
        keep: Scope = (),
        stages: tuple[Stage, ...] = (),
        may_fuse: bool = True,
    ) -> None:
        self.scopes = scopes
        self.sizes = sizes
        self.keep = keep
        self.stages = stages
        self.may_fuse = may_fuse  # whether one large step may eliminate several variables
        # For each variable: how many tables mention it, and its stage, counted from 1.
        mentions, turns = vec[i64]([0] * len(sizes)), vec[i64]([0] * len(sizes))
        for scope in scopes:
            for variable in scope:
                mentions[variable] += 1
        for turn in range(len(stages)):
            for variable in stages[turn].variables:
                turns[variable] = turn + 1
        for variable in keep:
            turns[variable] = len(stages) + 1
        self.mentions = mentions
        self.turns = turns

    def is_kept(self, variable: i64) -> bool:
        return self.turns[variable] > len(self.stages)

    def is_maximised(self, variable: i64) -> bool:
        turn = self.turns[variable]
        return 0 < turn <= len(self.stages) and self.stages[turn - 1].operator == MAX

    def has_one_stage(self) -> bool:
        """Return whether its variables may be eliminated in any order."""
        only: i64 = -1
        for variable in range(len(self.sizes)):
            if self.mentions[variable] and not self.is_kept(variable):
                if only >= 0 and self.turns[variable] != only:
                    return False
                only = self.turns[variable]
        return True

    def resized(self, sizes: vec[i64]) -> "Problem":
        return Problem(self.scopes, sizes, self.keep, self.stages, self.may_fuse)


def sizes_of(sizes: list[int]) -> vec[i64]:
    return vec[i64](sizes)
