"""A method for each kind of question."""

from typing import Any, Unpack, overload

from bnql.answers.assignment import Assignment
from bnql.answers.assignments import Assignments
from bnql.answers.marginals import Marginals
from bnql.answers.number import Number
from bnql.answers.ranking import Ranking
from bnql.answers.table import Table
from bnql.answers.verdict import Verdict
from bnql.api.base import Base
from bnql.fronts import arguments
from bnql.fronts.arguments import Findings, Names, States, Terms
from bnql.questions.independence import Independence
from bnql.questions.information import Entropy, Information
from bnql.questions.marginals import EachPosterior
from bnql.questions.moments import Deviation, Mean
from bnql.questions.most_probable import MostProbable
from bnql.questions.partition import Partition
from bnql.questions.probability import Chance, Distribution
from bnql.questions.question import Question


class Asking(Base):
    def _wrapped(self, question: Question[Any], approximate: bool, top: int | None = None) -> Any:
        if approximate or top is not None:
            from bnql.questions.wrapping import wrapped

            question = wrapped(question, approximate, top)
        return question.answer(self.workspace.solver)

    def posterior(
        self,
        *variables: Names,
        given: Names | None = None,
        approximate: bool = False,
        **terms: Unpack[Terms],
    ) -> Table:
        """P(variables | given, evidence). With `approximate`, it has guaranteed bounds."""
        workspace = self.workspace
        targets = arguments.targets(workspace.model, variables)
        conditions = () if given is None else self._variables(given)
        evidence, options = arguments.terms(workspace, terms, conditions)
        question = Distribution(targets, evidence, options, conditions)
        answer: Table = (
            self._wrapped(question, True) if approximate else question.answer(workspace.solver)
        )
        return answer

    def probability(
        self, event: States, *, approximate: bool = False, **terms: Unpack[Terms]
    ) -> Number:
        """P(event | evidence)."""
        workspace = self.workspace
        events = arguments.events(workspace.model, event)
        answer: Number = self._wrapped(
            Chance(events, *arguments.terms(workspace, terms)), approximate
        )
        return answer

    def partition(self, *, approximate: bool = False, **terms: Unpack[Terms]) -> Number:
        """The sum of the unnormalised weights, given the evidence."""
        answer: Number = self._wrapped(
            Partition(*arguments.terms(self.workspace, terms)), approximate
        )
        return answer

    def marginals(
        self, *variables: Names, approximate: bool = False, **terms: Unpack[Terms]
    ) -> Marginals:
        """The posterior of each variable named, or of all."""
        workspace, targets = self.workspace, self._variables(*variables) if variables else None
        answer: Marginals = self._wrapped(
            EachPosterior(targets, *arguments.terms(workspace, terms)), approximate
        )
        return answer

    @overload
    def mpe(self, *, approximate: bool = False, **terms: Unpack[Terms]) -> Assignment: ...

    @overload
    def mpe(self, *, top: int, **terms: Unpack[Terms]) -> Assignments: ...

    def mpe(
        self, *, approximate: bool = False, top: int | None = None, **terms: Unpack[Terms]
    ) -> Any:
        """The most probable states of all unobserved variables; with `top`, the best few."""
        return self._wrapped(
            MostProbable(None, *arguments.terms(self.workspace, terms)), approximate, top
        )

    @overload
    def map(
        self, *variables: Names, approximate: bool = False, **terms: Unpack[Terms]
    ) -> Assignment: ...

    @overload
    def map(self, *variables: Names, top: int, **terms: Unpack[Terms]) -> Assignments: ...

    def map(
        self,
        *variables: Names,
        approximate: bool = False,
        top: int | None = None,
        **terms: Unpack[Terms],
    ) -> Any:
        """The most probable states of some variables, with the others summed out."""
        targets = arguments.targets(self.workspace.model, variables)
        return self._wrapped(
            MostProbable(targets, *arguments.terms(self.workspace, terms)), approximate, top
        )

    def independent(
        self, first: Names, second: Names, given: Names = (), **findings: Unpack[Findings]
    ) -> Verdict:
        """Whether the graph separates two sets of variables; if not, an open path."""
        workspace = self.workspace
        one, other = (arguments.targets(workspace.model, [side]) for side in (first, second))
        conditions = self._variables(given)
        evidence = arguments.evidence(workspace, findings, conditions)
        return Independence(one, other, conditions, evidence).answer(workspace.solver)

    def entropy(self, *variables: Names, given: Names = (), **terms: Unpack[Terms]) -> Number:
        """In bits."""
        workspace = self.workspace
        targets = arguments.targets(workspace.model, variables)
        conditions = self._variables(given)
        evidence, options = arguments.terms(workspace, terms, conditions)
        return Entropy(targets, evidence, options, conditions).answer(workspace.solver)

    def information(
        self, target: str, among: Names | None = None, **terms: Unpack[Terms]
    ) -> Ranking:
        """Unobserved variables, ranked by their mutual information with the target."""
        workspace, candidates = self.workspace, None if among is None else self._variables(among)
        variable = workspace.model.variable(target)
        question = Information(variable, candidates, *arguments.terms(workspace, terms))
        return question.answer(workspace.solver)

    def sensitivity(self, event: States, **terms: Unpack[Terms]) -> Ranking:
        """Table entries, ranked by the size of the event's derivative."""
        from bnql.questions.sensitivity import Sensitivity

        workspace = self.workspace
        events = arguments.events(workspace.model, event)
        return Sensitivity(events, *arguments.terms(workspace, terms)).answer(workspace.solver)

    def why(self, event: States, **terms: Unpack[Terms]) -> Ranking:
        """The findings, ranked by P(event) with all of them minus that without this one."""
        from bnql.questions.why import Why

        workspace = self.workspace
        events = arguments.events(workspace.model, event)
        return Why(events, *arguments.terms(workspace, terms)).answer(workspace.solver)

    def mean(self, variable: str, **terms: Unpack[Terms]) -> Number:
        """The expected value. An interval counts as uniform."""
        workspace = self.workspace
        subject = workspace.model.variable(variable)
        return Mean(subject, *arguments.terms(workspace, terms)).answer(workspace.solver)

    def sd(self, variable: str, **terms: Unpack[Terms]) -> Number:
        """The standard deviation. An interval counts as uniform."""
        workspace = self.workspace
        subject = workspace.model.variable(variable)
        return Deviation(subject, *arguments.terms(workspace, terms)).answer(workspace.solver)
