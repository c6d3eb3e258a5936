"""Which tables a question needs."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.potential import Family

# What is known of each variable, as bits.
_NEEDED: Final = 1
_FIXED: Final = 2
_FORCED: Final = 4
_CONNECTED: Final = 8
_AWAY: Final = 16


@final
class Selection:
    """Variables, in the model's order."""

    def __init__(self, tables: list[int], needed: list[int], away: list[int]) -> None:
        self.tables = tables  # those whose tables are used
        self.needed = needed  # the query, the evidence and their ancestors, unless set by `do`
        self.away = away  # tables used only to tell whether the evidence is possible


def select(
    families: list[Family],
    starts: list[int],
    fixed: dict[int, int],
    forced: frozenset[int],
    proportional: bool,
    partly_seen: list[int] | None = None,
) -> Selection:
    """`starts` are the targets, and the variables of factors and of findings that only weigh.

    With `proportional`, constant factors may be left out, as the answer will be normalised.
    """
    marks = vec[i64]([0] * len(families))
    seen = vec[i64](capacity=len(families) if len(families) < 64 else 64)
    for variable in forced:
        marks[variable] = _FORCED
    for variable in fixed:
        marks[variable] |= _FIXED
        seen = append(seen, variable)
    for variable in partly_seen or []:
        seen = append(seen, variable)
    _mark_ancestors(families, marks, seen, starts)
    needed: list[int] = []
    for index in range(len(marks)):
        if marks[index] & _NEEDED:
            needed.append(index)
    if not proportional or len(starts) == len(marks):
        return Selection(needed, needed, [])
    _mark_connected(families, marks, needed, starts)
    _mark_constraining(families, marks, seen)
    tables: list[int] = []
    away: list[int] = []
    for variable in needed:
        if marks[variable] & (_CONNECTED | _AWAY):
            tables.append(variable)
            if marks[variable] & _AWAY:
                away.append(variable)
    return Selection(tables, needed, away)


def _mark_ancestors(
    families: list[Family], marks: vec[i64], seen: vec[i64], starts: list[int]
) -> None:
    queue = seen[:]
    for start in starts:
        queue = append(queue, start)
    at: i64 = 0
    while at < len(queue):
        variable = queue[at]
        at += 1
        if not marks[variable] & (_NEEDED | _FORCED):
            marks[variable] |= _NEEDED
            for parent in families[variable].parents:
                if not marks[parent] & _NEEDED:
                    queue = append(queue, parent)


def _mark_connected(
    families: list[Family], marks: vec[i64], needed: list[int], starts: list[int]
) -> None:
    """Mark the tables that unobserved variables link to the starts."""
    # Sets of linked variables, each named by one of them, counted from 1. The last is the starts'.
    query = len(marks)
    leaders = vec[i64]([0] * (query + 1))
    for start in starts:
        leaders[start] = query + 1
    firsts = vec[i64](capacity=len(needed))
    for owner in needed:
        first: i64 = -1
        for member in families[owner].scope:
            if not marks[member] & _FIXED:
                leader = _leader(leaders, member)
                if first < 0:
                    first = leader
                elif leader < first:
                    leaders[leader] = first + 1
                elif leader > first:
                    leaders[first] = leader + 1
                    first = leader
        firsts = append(firsts, first)
    for at in range(len(needed)):
        if firsts[at] >= 0 and _leader(leaders, firsts[at]) == query:
            marks[needed[at]] |= _CONNECTED


def _leader(leaders: vec[i64], member: i64) -> i64:
    while leaders[member]:
        above = leaders[member] - 1
        if leaders[above]:
            leaders[member] = leaders[above]
        member = above
    return member


def _mark_constraining(families: list[Family], marks: vec[i64], seen: vec[i64]) -> None:
    """Mark the other tables that could rule the evidence out.

    A table without zeros cannot, and it frees its variable from whatever lies above.
    """
    at: i64 = 0
    while at < len(seen):
        owner = seen[at]
        at += 1
        if marks[owner] & (_NEEDED | _CONNECTED | _AWAY) == _NEEDED and families[owner].has_zeros:
            marks[owner] |= _AWAY
            for parent in families[owner].parents:
                seen = append(seen, parent)
