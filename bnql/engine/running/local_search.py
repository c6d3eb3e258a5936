"""Local search over the states of a product of tables, one variable at a time."""

import math
from typing import Final, final

from librt.random import Random
from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.arrays import Array, Scope
from bnql.engine.deadline import check_deadline

_WORK_BETWEEN_CHECKS: Final = 1_000_000
_SUMMITS_REMEMBERED: Final = 200
_FORGOTTEN: Final = 0.2


@final
class LocalSearch:
    """It keeps, for each state of each variable, the weight that its own tables would have."""

    def __init__(self, scopes: list[Scope], logs: vec[float], sizes: vec[i64]) -> None:
        """`logs` holds the tables end to end in row order, as finite logarithms of at most 0."""
        self.true_logs = logs
        self.gain = 0.0  # in those, since the start
        self.logs, self.sizes, self.scopes = logs, sizes, scopes
        self.random = Random(1)
        self.firsts = vec[i64]([0] * (len(sizes) + 1))  # where each variable's scores start
        for variable in range(len(sizes)):
            self.firsts[variable + 1] = self.firsts[variable] + sizes[variable]
        # By variable: each of its tables and its stride there. By table: variables and strides.
        self.holders = vec[vec[i64]]([vec[i64]()] * len(sizes))
        self.members = vec[vec[i64]]([vec[i64]()] * len(scopes))
        self.starts = vec[i64]([0] * len(scopes))
        start: i64 = 0
        for table in range(len(scopes)):
            stride: i64 = 1
            for axis in range(len(scopes[table]) - 1, -1, -1):
                variable = scopes[table][axis]
                self.holders[variable] = append(append(self.holders[variable], table), stride)
                self.members[table] = append(append(self.members[table], variable), stride)
                stride *= sizes[variable]
            self.starts[table] = start
            start += stride
        self.states, self.places, self.scores = vec[i64](), vec[i64](), vec[float]()

    def _start(self, states: list[int]) -> None:
        self.states, self.places = vec[i64](states), self.starts[:]
        self.scores = vec[float]([0.0] * self.firsts[len(self.sizes)])
        for table in range(len(self.places)):
            members = self.members[table]
            for at in range(0, len(members), 2):
                self.places[table] += self.states[members[at]] * members[at + 1]
            self._count(table, -1, 1.0)

    def _count(self, table: i64, but: i64, sign: float) -> i64:
        """Add a table's entries to the scores of its variables, or take them off."""
        members, scores, logs = self.members[table], self.scores, self.logs
        work: i64 = 0
        for at in range(0, len(members), 2):
            variable, stride = members[at], members[at + 1]
            if variable != but:
                place = self.places[table] - self.states[variable] * stride
                for slot in range(self.firsts[variable], self.firsts[variable + 1]):
                    scores[slot] += sign * logs[place]
                    place += stride
                work += self.sizes[variable] + 4
        return work

    def _move(self, variable: i64, state: i64) -> i64:
        holders, shift = self.holders[variable], state - self.states[variable]
        work: i64 = 0
        for at in range(0, len(holders), 2):
            work += self._count(holders[at], variable, -1.0)
            before = self.places[holders[at]]
            self.places[holders[at]] = after = before + shift * holders[at + 1]
            self.gain += self.true_logs[after] - self.true_logs[before]
            work += self._count(holders[at], variable, 1.0)
        self.states[variable] = state
        return work

    def cool(self, states: list[int], hot: float, cold: float, effort: i64) -> list[int]:
        """Return the best states met. `effort` is about the number of entries to read."""
        self.logs, self.gain = self.true_logs, 0.0
        self._start(states)
        random, sizes, scores, now = self.random, self.sizes, self.scores, self.states
        best, most = now[:], -math.inf
        work: i64 = 0
        next_check: i64 = _WORK_BETWEEN_CHECKS
        while work < effort:
            heat = hot * math.pow(cold / hot, float(work) / float(effort))
            for variable in range(len(sizes)):
                if sizes[variable] > 1:
                    state = random.randrange(sizes[variable] - 1)
                    state += i64(state >= now[variable])
                    first = self.firsts[variable]
                    change = scores[first + state] - scores[first + now[variable]]
                    if (
                        change > -20.0 * heat
                        and random.random() * (1.0 + math.exp(-change / heat)) < 1.0
                    ):
                        work += self._move(variable, state)
            work += 10 * len(sizes)
            if self.gain > most:
                best, most = now[:], self.gain
            if work > next_check:
                next_check = work + _WORK_BETWEEN_CHECKS
                check_deadline()
        return list(best)

    def guide(self, states: list[int], strength: float, least: float, effort: i64) -> list[int]:
        """Guided local search: climb, and at each summit penalise the entries that lose most.

        A penalty is `strength` times the entry's loss, or times `least` if that is more.
        """
        self.logs, self.gain = self.true_logs[:], 0.0
        self._start(states)
        best, most = self.states[:], -math.inf
        work: i64 = 0
        summits: i64 = 0
        while work < effort:
            moved = self._climb()
            work += moved + len(self.scores)
            if moved:
                continue
            if self.gain > most:
                best, most = self.states[:], self.gain
            if not self._penalise(strength, least):
                break
            summits += 1
            work += 2 * len(self.places)
            if summits % _SUMMITS_REMEMBERED == 0:
                for at in range(len(self.logs)):
                    self.logs[at] += _FORGOTTEN * (self.true_logs[at] - self.logs[at])
                self._start(list(self.states))
                work += 3 * len(self.logs)
                check_deadline()
        return list(best)

    def _climb(self) -> i64:
        """Make the best move, if any gains. Gives the work that it took."""
        scores, firsts, most = self.scores, self.firsts, 1e-9
        chosen: i64 = -1
        state: i64 = 0
        start = self.random.randrange(len(self.sizes))
        for turn in range(len(self.sizes)):
            variable = start - turn if turn <= start else turn
            enough = scores[firsts[variable] + self.states[variable]]
            for slot in range(firsts[variable], firsts[variable + 1]):
                if scores[slot] - enough > most:
                    chosen, state, most = (
                        variable,
                        slot - firsts[variable],
                        scores[slot] - enough + 1e-9,
                    )
        return 0 if chosen < 0 else 1 + self._move(chosen, state)

    def _penalise(self, strength: float, least: float) -> bool:
        """False if every table is at its best."""
        logs, true_logs, most = self.logs, self.true_logs, 0.0
        worst = vec[i64]()
        for table in range(len(self.places)):
            place = self.places[table]
            if true_logs[place] < 0.0:
                loss = -true_logs[place]
                urgency = loss / (1.0 + (true_logs[place] - logs[place]) / max(loss, least))
                if urgency > most * 1.001:
                    worst, most = vec[i64](), urgency
                if urgency >= most * 0.999:
                    worst = append(worst, table)
        for table in worst:
            self._count(table, -1, -1.0)
            logs[self.places[table]] -= strength * max(-true_logs[self.places[table]], least)
            self._count(table, -1, 1.0)
        return len(worst) > 0


def local_search(scopes: list[Scope], logs: Array, sizes: list[int]) -> LocalSearch:
    return LocalSearch(scopes, vec[float](logs), vec[i64](sizes))
