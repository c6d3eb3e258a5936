"""Annealing an order of the variables, in which each takes its best parents from those before."""

import math
from typing import Final, final

from librt.random import Random
from librt.vecs import append, vec
from mypy_extensions import i64

from bnql.engine.arrays import Scope
from bnql.engine.deadline import check_deadline

_BARRED: Final = -1e200


@final
class Orders:
    """Choices of parents are numbered child by child, from the best down.

    A child's last choice is its required parents, and the first order must allow those.
    """

    def __init__(
        self, choices: list[list[tuple[float, Scope]]], order: list[int], seed: i64
    ) -> None:
        count = len(choices)
        self.random = Random(seed)
        self.parents: list[Scope] = []
        scores, members = vec[float](), vec[i64]()
        starts, firsts = vec[i64]([0]), vec[i64]([0])
        # For each parent: the choices that hold it, and for each child a triple of
        # the child, and where its choices start and end among those.
        uses = vec[vec[i64]]([vec[i64]()] * count)
        users = vec[vec[i64]]([vec[i64]()] * count)
        for child in range(count):
            for score, parents in choices[child]:
                for parent in parents:
                    members = append(members, parent)
                    own, at = users[parent], len(uses[parent])
                    if len(own) == 0 or own[len(own) - 3] != child:
                        own = append(append(append(own, child), at), at)
                        users[parent] = own
                    own[len(own) - 1] = at + 1
                    uses[parent] = append(uses[parent], len(scores))
                self.parents.append(parents)
                scores, starts = append(scores, score), append(starts, len(members))
            firsts = append(firsts, len(scores))
        self.scores, self.members, self.starts, self.firsts = scores, members, starts, firsts
        self.uses, self.users = uses, users
        self.order = vec[i64](order)
        self.places = vec[i64]([0] * count)
        for place in range(count):
            self.places[self.order[place]] = place
        self.chosen = vec[i64]([0] * count)
        for child in range(count):
            self.chosen[child] = self._best(child, firsts[child], -1)
        self.visits = vec[i64]([0] * len(scores))
        self.before = vec[i64]([0] * count)  # each child's choice if the mover comes before it
        self.after = vec[i64]([0] * count)
        self.own = vec[i64]([0] * count)  # by place, as are the next two
        self.changes = vec[float]([0.0] * (count + 1))
        self.totals = vec[float]([0.0] * count)

    def _last_place(self, choice: i64) -> i64:
        last: i64 = -1
        places, members = self.places, self.members
        for at in range(self.starts[choice], self.starts[choice + 1]):
            place = places[members[at]]
            last = place if place > last else last
        return last

    def _best(self, child: i64, first: i64, without: i64) -> i64:
        places, members, starts = self.places, self.members, self.starts
        place = places[child]
        for choice in range(first, self.firsts[child + 1]):
            at, end = starts[choice], starts[choice + 1]
            while at < end and members[at] != without and places[members[at]] < place:
                at += 1
            if at == end:
                return choice
        return -1

    def _weigh_children(self, mover: i64) -> i64:
        """Note what each child loses when the mover passes it. Gives the last place allowed."""
        places, chosen, scores = self.places, self.chosen, self.scores
        users, uses, home = self.users[mover], self.uses[mover], self.places[mover]
        last = len(places) - 1
        places[mover] = -1
        for user in range(0, len(users), 3):
            child = users[user]
            place = places[child]
            before = after = chosen[child]
            if place > home:
                place -= 1
                after = self._best(child, before, mover)
            else:
                for at in range(users[user + 1], users[user + 2]):
                    if uses[at] >= after:
                        break
                    if self._last_place(uses[at]) < place:
                        before = uses[at]
                        break
            self.before[child], self.after[child] = before, after
            if after < 0:
                last = place if place < last else last
            else:
                self.changes[place + 1] = scores[after] - scores[before]
        places[mover] = home
        return last

    def _move(self, mover: i64, heat: float) -> None:
        """Draw a new place for a variable, by the score that each place would give."""
        places, order, own, totals = self.places, self.order, self.own, self.totals
        changes, scores = self.changes, self.scores
        count, home = len(order), places[mover]
        last = self._weigh_children(mover)
        first = count
        for choice in range(self.firsts[mover], self.firsts[mover + 1]):
            needed = self._last_place(choice)
            needed = needed if needed > home else needed + 1
            while first > needed:
                first -= 1
                own[first] = choice
        running, top = 0.0, _BARRED
        for place in range(count):
            running += changes[place]
            changes[place] = 0.0
            if first <= place <= last:
                totals[place] = running + scores[own[place]]
                top = totals[place] if totals[place] > top else top
        mass, previous, share = 0.0, _BARRED, 0.0
        for place in range(first, last + 1):
            if totals[place] != previous:
                previous = totals[place]
                share = math.exp((previous - top) / heat) if top - previous < 20.0 * heat else 0.0
            mass += share
            totals[place] = mass
        drawn, goal = self.random.random() * mass, first
        while goal < last and totals[goal] <= drawn:
            goal += 1
        step: i64 = 1 if goal > home else -1
        while home != goal:
            order[home] = order[home + step]
            places[order[home]] = home
            home += step
        order[goal], places[mover] = mover, goal
        self.chosen[mover] = own[goal]
        users = self.users[mover]
        for user in range(0, len(users), 3):
            child = users[user]
            self.chosen[child] = self.before[child] if places[child] > goal else self.after[child]

    def anneal(self, sweeps: i64, hot: float, cold: float) -> list[Scope]:
        """Return the parents that each variable ends with."""
        count = len(self.order)
        for sweep in range(sweeps + 3):
            heat = hot * math.pow(cold / hot, float(sweep) / float(sweeps + 1))
            for mover in range(count):
                if mover & 255 == 0:
                    check_deadline()
                self._move(mover, heat if sweep < sweeps else 1e-6)
            for choice in self.chosen:
                self.visits[choice] += 1
        return [self.parents[choice] for choice in self.chosen]

    def visited(self, child: i64) -> list[Scope]:
        """Return the parents that it has held, from the longest held down."""
        held: list[tuple[int, int]] = []
        for choice in range(self.firsts[child], self.firsts[child + 1]):
            if self.visits[choice]:
                held.append((-self.visits[choice], choice))
        return [self.parents[one[1]] for one in sorted(held)]
