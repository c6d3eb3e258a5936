"""d-separation, read from the graph alone."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from bnql.answers.verdict import Verdict
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Options
from bnql.inference.prepared import Job
from bnql.inference.solver import Solver
from bnql.model.events import variables_of
from bnql.model.graph import Links, ancestors, trail
from bnql.model.variable import Variable
from bnql.questions.question import Question, Wording


class Independence(Question[Verdict]):
    why_no_plan = (
        "independent reads only the graph, so it has no plan and no arithmetic to show",
        "ask it directly: if the answer is no, it shows an open path",
    )

    def __init__(
        self,
        first: Sequence[Variable],
        second: Sequence[Variable],
        given: Sequence[Variable],
        evidence: Evidence,
    ) -> None:
        self.first, self.second, self.given = first, second, given
        self.evidence = evidence
        self.options = Options()

    def wording(self) -> Wording:
        sides = [
            side[0] if len(side) == 1 else f"{{{', '.join(map(str, side))}}}"
            for side in (self.first, self.second)
        ]
        return Wording("independent", sides, self.given, self.evidence)

    def jobs(self, solver: Solver) -> list[Job]:
        return []

    def conclude(self, solver: Solver, jobs: list[Job]) -> Verdict:
        model = solver.model
        parents, children = self._arcs()
        path = self._open_path(parents, children)
        if path is None:
            return Verdict(self.wording(), None)
        links = [
            "->" if a in parents[b] else "<-" if b in parents[a] else "--"
            for a, b in pairwise(path)
        ]
        return Verdict(self.wording(), [model.variables[index].name for index in path], links)

    def _arcs(self) -> tuple[Links, Sequence[set[int]]]:
        """An open decision may depend on all that it remembers, whatever arcs are declared."""
        model = self.evidence.model
        if not model.decision_indices:
            return model.parents, model.children
        parents, children = model.parents.copy(), [one.copy() for one in model.children]
        known: dict[int, None] = {}
        for decision in model.decisions:
            known.update(dict.fromkeys(model.parents[decision.index]))
            parents[decision.index] = tuple(known)
            for index in known:
                children[index].add(decision.index)
            known[decision.index] = None
        return parents, children

    def _open_path(self, parents: Links, children: Sequence[set[int]]) -> list[int] | None:
        """A shortest one. A factor or a soft finding acts as an observed child of its variables."""
        model, forced = self.evidence.model, self.evidence.forced
        observed = {*self.evidence.fixed, *(variable.index for variable in self.given)}
        ties = [
            *(factor.variables for factor in model.factors),
            *map(variables_of, self.evidence.soft),
        ]
        tied = defaultdict(list)
        for tie in ties:
            for member in tie:
                tied[member.index].append(tie)
        opens_colliders = ancestors([*observed, *tied], parents, forced)
        ends = {variable.index for variable in self.second} - observed

        # A place in the search is twice the variable, plus one if it was entered from a parent.
        came_from: dict[int, int | None] = {
            2 * variable.index: None for variable in self.first if variable.index not in observed
        }
        queue = list(came_from)
        for place in queue:
            variable, from_parent = divmod(place, 2)
            if variable in ends:
                return [step // 2 for step in reversed(trail(place, came_from))]
            onward = []
            if variable not in observed:
                onward += [2 * child + 1 for child in sorted(children[variable] - forced)]
                onward += [2 * other.index for tie in tied.pop(variable, ()) for other in tie]
            goes_up = variable in opens_colliders if from_parent else variable not in observed
            if goes_up and variable not in forced:
                onward += [2 * parent for parent in parents[variable]]
            for following in onward:
                if following not in came_from and following // 2 != variable:
                    came_from[following] = place
                    queue.append(following)
        return None
