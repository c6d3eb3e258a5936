"""The state that statements and Python methods share: a model and what has been observed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from bnql.errors import Error
from bnql.inference.evidence import Evidence
from bnql.inference.limits import Limits
from bnql.inference.solver import Solver
from bnql.model.events import Finding, conjuncts, variables_of
from bnql.model.journal import Journal
from bnql.model.network import Model
from bnql.model.time.editing import to_remove, with_all_forms
from bnql.model.time.steps import Loose, Timed, needs_step
from bnql.model.variable import Replacements, Variable

Result = TypeVar("Result")
# The index of the one variable that a finding is about, or else its spelling.
Subject = int | str


class Observed(NamedTuple):
    turn: int  # the newest has the highest
    parts: list[Finding]


class Workspace:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.journal = Journal(is_kept=True)
        self._turns = 0
        self.row_files: dict[Path, tuple[int, int] | None] = {}  # see `provenance`
        self._install(Model(), {}, {})
        self.is_unsaved = False  # whether statements that are in no file have changed the model

    def __getstate__(self) -> object:
        self.journal.settle()
        return vars(self)

    def _install(
        self, model: Model, observed: dict[Subject, Observed], of_several: dict[Subject, None]
    ) -> None:
        self.model, self._observed, self._of_several = model, observed, of_several
        self.solver = Solver(model, self.limits)
        self.caches: dict[type, object] = {}  # what other layers work out from this model
        model.journal = self.journal

    def replace_model(self, model: Model, observations: Sequence[Finding] = ()) -> None:
        self.journal.record(self._install, self.model, self._observed, self._of_several)
        self._install(model, {}, {})
        self._add(observations)
        self.journal.assign(self, "is_unsaved", False)

    def scratch(self) -> Self:
        """A twin whose model may be given other numbers. It keeps nothing for `undo`."""
        twin = copy(self)
        twin.journal = Journal()
        twin._install(self.model.copy(), self._observed, self._of_several)
        return twin

    def over(self, solver: Solver, replacements: Replacements) -> Self:
        """A twin with another model, and its variables for those observed. Only for asking."""
        twin = copy(self)
        twin.model, twin.solver, twin.journal, twin.caches = solver.model, solver, Journal(), {}
        twin._observed, twin._of_several = {}, {}
        for subject, (turn, parts) in self._observed.items():
            moved = [one.over(replacements) for one in parts]
            if isinstance(subject, str):
                twin._of_several[subject] = None
            else:
                subject = variables_of(moved[0])[0].index
            twin._observed[subject] = Observed(turn, moved)
        return twin

    def observed_variables(self) -> set[Variable]:
        return {v for one in self._observed.values() for v in variables_of(one.parts[0])}

    @property
    def observations(self) -> list[Finding]:
        return self._in_turn(self._observed.values()) if self._observed else []

    @staticmethod
    def _in_turn(observed: Iterable[Observed]) -> list[Finding]:
        return [part for one in sorted(observed, key=itemgetter(0)) for part in one.parts]

    def step(self, work: Callable[[], Result]) -> Result:
        """Do work that may change things: whole or not at all, and as one step for `undo`."""
        return self.journal.step(work)

    def undo(self) -> None:
        model, version = self.model, self.model.version
        if not self.journal.undo():
            raise Error(
                "there is nothing to undo",
                "undo takes back what changed the model or the observations",
            )
        if self.model is model and model.version != version:
            self.is_unsaved = bool(model.variables)

    def observe(self, findings: Sequence[Finding]) -> None:
        for finding in findings if self.model.timed else ():
            for variable in variables_of(finding):
                if isinstance(variable, Timed) and not isinstance(variable, Loose):
                    raise needs_step(variable)
        if Evidence(self.model, findings).uses_parameters:  # it refuses a `do` that cannot apply
            raise Error(
                "an observed likelihood stays as it is, so it cannot use a parameter",
                "write it right of the bar in each question, or use a number",
            )
        self._add(findings)

    def _add(self, findings: Sequence[Finding]) -> None:
        for subject, parts in _by_subject(findings).items():
            self._turns += 1
            self._put(subject, Observed(self._turns, parts))

    def _put(self, subject: Subject, observed: Observed) -> None:
        self.journal.put(self._observed, subject, observed)
        if isinstance(subject, str):
            self.journal.put(self._of_several, subject, None)

    def _take(self, variables: Iterable[Variable]) -> list[Observed]:
        """Drop the observations that mention any of these, and return them."""
        wanted, observed = set(variables), self._observed
        subjects: list[Subject] = [one.index for one in wanted if one.index in observed]
        for subject in self._of_several:
            if not wanted.isdisjoint(variables_of(observed[subject].parts[0])):
                subjects.append(subject)
        taken = [observed[subject] for subject in subjects]
        for subject in subjects:
            self.journal.drop(observed, subject)
            self.journal.drop(self._of_several, subject)
        return taken

    def forget(self, variables: Iterable[Variable]) -> None:
        if self._observed:
            wanted = set(variables)
            self._take([*wanted, *self._observed_steps(wanted)])

    def _observed_steps(self, among: Collection[Variable]) -> list[Loose]:
        if not any(isinstance(one, Timed) and one.lag == 0 for one in among):
            return []
        observed = self.observed_variables()
        return [one for one in observed if isinstance(one, Loose) and one.general in among]

    def _follow(self, replacements: Replacements) -> None:
        replacements = dict(replacements)
        for one in self._observed_steps(replacements):
            general = replacements[one.general]
            assert isinstance(general, Timed)
            replacements[one] = Loose(general, one.at)
        for turn, parts in self._take(replacements):
            for subject, moved in _by_subject(one.over(replacements) for one in parts).items():
                self._put(subject, Observed(turn, moved))

    def substitute(self, replacements: Replacements) -> None:
        if self.model.timed:
            replacements = with_all_forms(self.model, replacements)
        self.model.substitute(replacements)
        self._follow(replacements)

    def remove(self, variables: Sequence[Variable]) -> None:
        if self.model.timed and not (variables := to_remove(self.model, variables)):
            return
        moved = self.model.remove(variables)
        self.forget(variables)
        self._follow(moved)

    def standing(
        self, findings: Sequence[Finding], given: Sequence[Variable] = ()
    ) -> list[Finding]:
        """The observations left in force by a query's own findings and its bare conditions."""
        if not self._observed:
            return []
        lifted = {*_by_subject(findings), *(variable.index for variable in given)}
        return self._in_turn(one for at, one in self._observed.items() if at not in lifted)

    def evidence(
        self, findings: Sequence[Finding] = (), given: Sequence[Variable] = ()
    ) -> Evidence:
        return Evidence(self.model, [*self.standing(findings, given), *findings])


class Supposing(Workspace):
    """A workspace in which each question has some more findings of its own. Only for asking."""

    def __init__(self, workspace: Workspace, findings: Sequence[Finding]) -> None:
        vars(self).update(vars(workspace))
        self._supposed = findings

    def over(self, solver: Solver, replacements: Replacements) -> Self:
        twin = super().over(solver, replacements)
        twin._supposed = [one.over(replacements) for one in self._supposed]
        return twin

    def observed_variables(self) -> set[Variable]:
        return super().observed_variables().union(*map(variables_of, self._supposed))

    def standing(
        self, findings: Sequence[Finding], given: Sequence[Variable] = ()
    ) -> list[Finding]:
        return [*super().standing([*findings, *self._supposed], given), *self._supposed]


def _by_subject(findings: Iterable[Finding]) -> dict[Subject, list[Finding]]:
    grouped: dict[Subject, list[Finding]] = {}
    for part in chain.from_iterable(map(conjuncts, findings)):
        variables = variables_of(part)
        subject = variables[0].index if len(variables) == 1 else str(part)
        grouped.setdefault(subject, []).append(part)
    return grouped
