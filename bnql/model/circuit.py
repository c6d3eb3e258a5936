"""The rules and gates that one hard question needs, written again as a whole.

Each on its own is a chain in the order of its declaration. Where several have the same arguments,
those chains cross and no elimination order is cheap. Here rules compute what they share once, and
all chains take their arguments in one order.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache
from heapq import heapify, heappop, heappush

import numpy as np

from bnql.engine.deadline import check_deadline
from bnql.engine.potential import Potential
from bnql.model.events import Event, Junction, Not
from bnql.model.logic import LogicChain

Holds = tuple[bool, ...]  # by state
Literal = tuple[int, Holds]  # of a variable
_SECOND: Holds = (False, True)


class Circuit:
    """Every rule becomes an `or` of literals, as `a and b` is `not (not a or not b)`."""

    def __init__(self, first_helper: int, rank: Callable[[int], tuple[int, int]]) -> None:
        self.rank = rank  # of a variable, in the order that all chains follow
        self.potentials: dict[int, list[Potential]] = defaultdict(list)  # by whose table they make
        self._chain = LogicChain(first_helper, exact=False)
        self._ors: dict[int, set[Literal]] = {}  # by the variable that holds the result
        self._results: dict[int, tuple[int, int]] = {}  # its owner, and its state if the `or` holds

    def define(self, variable: int, true_state: int, event: Junction, owner: int) -> None:
        """Make a two-state variable take `true_state` exactly when the event holds."""
        is_or = event.word == "or"
        self._results[variable] = owner, true_state if is_or else 1 - true_state
        self._ors[variable] = {self._literal(part, not is_or, owner) for part in event.parts}

    def _literal(self, event: Event, is_negated: bool, owner: int) -> Literal:
        chain = self._chain
        if isinstance(event, Not):
            return self._literal(event.event, not is_negated, owner)
        if isinstance(event, Junction):
            self.define(helper := chain.new_helper(), 1, event, owner)
            return helper, (is_negated, not is_negated)
        scope, holds = chain.single(chain.truth(event))
        self.potentials[owner] += chain.potentials
        chain.potentials.clear()
        return scope[0], tuple((holds != is_negated).tolist())

    def finish(self) -> dict[int, list[Potential]]:
        self._share()
        for variable, literals in self._ors.items():
            check_deadline()
            owner, state = self._results[variable]
            first, *others = sorted(literals, key=lambda one: (self.rank(one[0]), one))
            for other in others[:-1]:
                link = self._chain.new_helper()
                self.potentials[owner].append(_either(first, other, link, 1))
                first = link, _SECOND
            self.potentials[owner].append(_either(first, (others or [first])[-1], variable, state))
        return self.potentials

    def _share(self) -> None:
        """Take out the literals that most rules have together, for as long as two rules do."""
        ors, holders = self._ors, defaultdict[Literal, set[int]](set)
        for variable, literals in ors.items():
            for literal in literals:
                holders[literal].add(variable)
        pending = [(-len(rules), one) for one, rules in holders.items() if len(rules) > 1]
        heapify(pending)
        while pending:
            check_deadline()
            hoped, literal = heappop(pending)
            beside = Counter(
                one for rule in holders[literal] for one in ors[rule] if one != literal
            )
            count, partner = max(((n, one) for one, n in beside.items()), default=(0, literal))
            if count < 2:
                continue
            heappush(pending, (-count, literal))
            if count < -hoped:
                continue
            rules = holders[literal] & holders[partner]
            common = set.intersection(*[ors[rule] for rule in rules])
            shared = self._chain.new_helper(), _SECOND
            for rule in rules:
                ors[rule] = ors[rule] - common | {shared}
            for one in common:
                holders[one] = holders[one] - rules | {shared[0]}
            ors[shared[0]], holders[shared] = common, rules
            self._results[shared[0]] = self._results[min(rules)][0], 1
            heappush(pending, (-count, shared))


def _either(one: Literal, other: Literal, result: int, true_state: int) -> Potential:
    if one[0] != other[0]:
        return _table(one[1], other[1], true_state).over((one[0], other[0], result))
    holds = np.logical_or(one[1], other[1])
    return Potential((one[0], result), 1.0 * np.equal.outer(holds, np.arange(2) == true_state))


@lru_cache(maxsize=256)
def _table(one: Holds, other: Holds, true_state: int) -> Potential:
    holds = np.logical_or.outer(one, other)
    return Potential((0, 1, 2), 1.0 * np.equal.outer(holds, np.arange(2) == true_state))
