"""Decisions, utilities, and what to do."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Unpack

from bnql.api.base import Base
from bnql.commands.declare import arrays
from bnql.errors import Error
from bnql.fronts import arguments
from bnql.fronts.arguments import Names, Terms
from bnql.methods import changes
from bnql.model.variable import Variable

if TYPE_CHECKING:
    from bnql.answers.information_values import InformationValues, UtilityTable
    from bnql.answers.number import Number
    from bnql.answers.policy import Policy


class Decisions(Base):
    @changes
    def add_decision(self, name: str, options: Iterable[object], known: Names = ()) -> None:
        """`known` are the variables whose states are known when it is made."""
        _require_text(name, "decision")
        states = arguments.state_names(options)
        self.workspace.model.add_decision(name, states, self._variables(self._for_table(known)))

    @changes
    def add_utility(self, name: str, parents: Names, values: Any) -> None:
        """`values` has an axis for each parent. None or "impossible" forbids a choice."""
        _require_text(name, "utility")
        model = self.workspace.model
        utility = arrays.utility(name, self._variables(self._for_table(parents)), values)
        if earlier := model.utilities.get(name):
            utility = utility.altered(description=earlier.description)
        model.set_utility(utility)

    def decide(self, **terms: Unpack[Terms]) -> "Policy":
        """The best policy for each open decision. To set one, give its option as evidence."""
        from bnql.questions.decisions.deciding import Decide

        return Decide(*arguments.terms(self.workspace, terms)).answer(self.workspace.solver)

    def expected_utility(
        self, *decisions: Names, **terms: Unpack[Terms]
    ) -> "Number | UtilityTable":
        """That of the best policy; or if decisions are named, a table over their options."""
        from bnql.questions.decisions.deciding import ExpectedUtility

        workspace, named = self.workspace, self._variables(*decisions)
        question = ExpectedUtility(named, *arguments.terms(workspace, terms, named))
        return question.answer(workspace.solver)

    def value_of_information(
        self, name: Names | None = None, before: str | None = None, **terms: Unpack[Terms]
    ) -> "Number | InformationValues":
        """What it is worth to learn a variable, or several together, before a decision.

        By default that is the first open one. Without a name, it ranks all that can be learned.
        """
        from bnql.questions.decisions.information_value import ValueOfInformation

        workspace, model = self.workspace, self.workspace.model
        is_ranking = name is None or (name == "*" and "*" not in model.by_name)
        variables = None if name is None or is_ranking else arguments.targets(model, [name])
        decision = None if before is None else model.variable(before)
        question = ValueOfInformation(variables, *arguments.terms(workspace, terms), decision)
        return question.answer(workspace.solver)

    def _optimally(self, method: Callable[..., Any], *values: Any, **keywords: Any) -> Any:
        """Any method that takes `Terms`, on a twin whose open decisions follow the best policy."""
        from bnql.questions.modifiers.optimal import BestPolicy

        if method.__name__ in vars(Decisions):
            raise Error("this question makes the open decisions optimally", "leave out optimal=")
        workspace, given = self.workspace, keywords.get("given")
        conditions: list[Variable] = [] if given is None else self._variables(given)
        terms: Any = {key: one for key, one in keywords.items() if key in Terms.__optional_keys__}
        policy = BestPolicy(workspace, *arguments.terms(workspace, terms, conditions))
        inductions = policy.plan(workspace.solver)
        workspace.solver.check_together([job for one in inductions.values() for job in one.jobs])
        twin = object.__new__(type(self))
        twin.workspace = policy.followed(workspace.solver, inductions)
        answer = method(twin, *values, **keywords)
        answer.asked = f"{answer.asked} optimal"
        return answer


def _require_text(name: object, noun: str) -> None:
    if not isinstance(name, str):
        raise Error(f"a {noun}'s name is text, and {name!r:.60} is not")
