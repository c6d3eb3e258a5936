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
from bnql.model.graph import Links, ancestors, bayes_ball, trail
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
        """Return a shortest one."""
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

        reached = bayes_ball(
            [variable.index for variable in self.first],
            parents,
            lambda variable: sorted(children[variable] - forced),
            lambda variable: [
                one.index for tie in tied.pop(variable, ()) for one in tie if one.index != variable
            ],
            observed.__contains__,
            opens_colliders.__contains__,
        )
        end = next((place for place in reached if place // 2 in ends), None)
        return None if end is None else [place // 2 for place in reversed(trail(end, reached))]
