"""Evidence that stays in force."""

from typing import Any

from bnql.api.base import Base
from bnql.fronts import arguments
from bnql.fronts.arguments import Names, States, Weights
from bnql.methods import changes
from bnql.model.events import Among, Finding, Is, Likelihood, variables_of


class Observing(Base):
    @changes
    def observe(
        self,
        evidence: States | None = None,
        *,
        likelihood: Weights | None = None,
        do: States | None = None,
    ) -> None:
        """Set evidence for every later question."""
        self.workspace.observe(
            self._findings({"evidence": evidence, "likelihood": likelihood, "do": do})
        )

    @changes
    def forget(self, *variables: Names) -> None:
        """Drop the observations about some variables, or with no argument all of them."""
        model = self.workspace.model
        if model.timed and variables:
            from bnql.api import unrolled

            self.workspace.forget(unrolled.forgotten(self.workspace, variables))
            return
        self.workspace.forget(
            arguments.variables(model, *variables) if variables else model.variables
        )

    @property
    def observations(self) -> dict[str, Any]:
        """The findings in force, by variable.

        A plain one is its state, a choice of states is a frozenset, and a likelihood is a dict of
        weights by state. Any other is its BNQL text, which for a finding about several variables
        is its key too.
        """
        grouped: dict[str, list[Finding]] = {}
        for finding in self.workspace.observations:
            subject, *others = variables_of(finding)
            grouped.setdefault(str(finding) if others else subject.name, []).append(finding)
        return {name: _plain(findings) for name, findings in grouped.items()}


def _plain(findings: list[Finding]) -> object:
    match findings:
        case [Is() as one]:
            return one.variable.states[one.state]
        case [Among() as one]:
            return frozenset(one.variable.states[at] for at in one.states)
        case [Likelihood() as one]:
            return dict(zip(one.variable.states, map(float, one.weights)))
    return ", ".join(map(str, findings))
