"""The steps that a statement or a call mentions, and the workspace in which it is then answered."""

from copy import copy
from enum import Enum

from bnql.engine.deadline import check_deadline
from bnql.errors import Error, TooExpensive
from bnql.inference.limits import Limits
from bnql.inference.solver import Solver
from bnql.inference.time import layout as layouts
from bnql.inference.time.layout import Layout
from bnql.inference.time.settling import Steady
from bnql.inference.workspace import Workspace
from bnql.model.network import Model
from bnql.model.time.steps import Loose, Timed
from bnql.model.time.timeline import Timeline, read_name
from bnql.spelling import spell_bytes, spell_name

_KEPT = 4  # unrollings
_MOST_SPARE = 10_000  # variables unrolled in case later questions go further
_MOST_NAMED = 2 * layouts.MOST_UNROLLED  # steps in all the ranges of one statement
# The least that a step of a range takes, once it is spelled out and has been looked up.
_STEP_NANOSECONDS = 8000
_STEP_BYTES = 300


class Need(Enum):
    """How much of the unrolling a question can see."""

    MENTIONED = "its answer depends only on the variables that it mentions"
    PLAN = "as that, but it shows its plan"
    EVERY_STEP = "it reads each step up to the last that is mentioned"


class Mentions:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._ranges: list[tuple[Timed, range]] = []
        self._named = 0

    def names(self, name: str) -> list[str]:
        """Note a name, and give those that it stands for: several if it is a range."""
        if not (found := read_name(self.workspace.model, name)):
            return [name]
        general, when = found
        if when.step is None:
            base = spell_name(general.base)
            raise Error(
                f"{base}{when} stands for every step, so it belongs only in a table",
                f"name a step or a range, as in {base}[3] or {base}[0 to 9]",
            )
        self._admit(len(when.steps))
        self._ranges.append((general, when.steps))
        return [f"{general.base}[{step}]" for step in when.steps]

    def _admit(self, count: int) -> None:
        """A few characters can stand for a million names, so refuse before making them."""
        self._named += count
        limits = self.workspace.limits
        if self._named > _MOST_NAMED:
            raise TooExpensive(
                f"these ranges hold over {_MOST_NAMED:,} steps in all",
                "name fewer steps, or use `predict` on rows",
            )
        if count > 1 and not limits.fits(self._named * _STEP_BYTES):
            raise TooExpensive(
                f"{self._named:,} steps do not fit in {spell_bytes(limits.memory)} of memory",
                "name fewer steps, or raise --memory (memory= in Python)",
            )
        check_deadline(self._named * _STEP_NANOSECONDS)

    def step(self, general: Timed, step: int) -> str:
        """Note one step, and give its name."""
        self._ranges.append((general, range(step, step + 1)))
        return f"{general.base}[{step}]"

    def observable(self) -> Model:
        """The template, in which the names noted can be looked up to make observations."""
        model = copy(self.workspace.model)
        steps = (Loose(general, step) for general, steps in self._ranges for step in steps)
        model.by_name = model.by_name | {one.name: one for one in steps}
        return model

    def unrolled(self, need: Need) -> Workspace:
        """A workspace without time. It is only for asking."""
        workspace = self.workspace
        cache = workspace.caches.get(Unrollings)
        if not isinstance(cache, Unrollings) or not cache.is_of(workspace.model):
            cache = workspace.caches[Unrollings] = Unrollings(workspace.model, workspace.limits)
        observed = workspace.observed_variables()
        loose = [one for one in observed if isinstance(one, Loose)]
        steps = {0, cache.timeline.reach, *(one.at for one in loose)}
        steps = steps.union(*[steps for _, steps in self._ranges])
        bases = {one.base for one in (*loose, *(general for general, _ in self._ranges))}
        solver = cache.solver(bases, steps, need)
        by_name = solver.model.by_name
        return workspace.over(solver, {one: by_name[one.name] for one in observed})


class Unrollings:
    """The latest few of one version of a template, each with the plans made on it."""

    def __init__(self, model: Model, limits: Limits) -> None:
        self.timeline, self._limits, self._version = Timeline(model), limits, model.version
        self._parameters = model.parameters.copy()
        self._solvers: dict[Layout, Solver] = {}  # replaced and never changed, for other threads
        self._steady: dict[tuple[Timed, ...], Steady | None] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return Unrollings, (Model(), self._limits)  # of no template, so it is made anew

    def is_of(self, model: Model) -> bool:
        """A parameter that no table uses changes without a new version."""
        ours, theirs = self._parameters, model.parameters
        same = ours.keys() == theirs.keys() and all(ours[name] is theirs[name] for name in ours)
        return same and model is self.timeline.model and model.version == self._version

    def solver(self, bases: set[str], steps: set[int], need: Need) -> Solver:
        timeline, limits, solvers, horizon = self.timeline, self._limits, self._solvers, max(steps)
        layout = layouts.every_step(timeline, horizon)
        way_out = "ask about fewer steps, or use `predict` on rows"
        if need is Need.EVERY_STEP:
            way_out = "only P, map and the like skip over steps, and only without other clauses"
        elif sparse := layouts.with_skips(timeline, bases, steps):
            if sparse in solvers:
                return solvers[sparse]
            if skipping := layouts.skips_for(timeline, sparse, limits, self._steady):
                layouts.require_room(skipping[0], limits, way_out)
                return self._kept(sparse, layouts.build(timeline, *skipping))
            layout = layout._replace(bases=sparse.bases)
            way_out = "ask about an earlier step: this model cannot skip over those between"
        if layout in solvers:
            return solvers[layout]
        if need is Need.MENTIONED:
            layout = self._roomy(layout)
        layouts.require_room(layout, limits, way_out)
        return solvers.get(layout) or self._kept(layout, layouts.build(self.timeline, layout))

    def _roomy(self, layout: Layout) -> Layout:
        """Rounded up, so that asking step after step does not unroll anew each time."""
        [steps] = layout.segments
        roomy = layout._replace(segments=(range(1 << (len(steps) - 1).bit_length()),))
        is_cheap = roomy.size - layout.size <= _MOST_SPARE
        return roomy if is_cheap and layouts.fits(roomy, self._limits) else layout

    def _kept(self, layout: Layout, model: Model) -> Solver:
        solver = Solver(model, self._limits)
        latest = list(self._solvers.items())[1 - _KEPT :]
        if len(model.variables) > _MOST_SPARE:  # one large model is enough
            latest = [one for one in latest if len(one[1].model.variables) <= _MOST_SPARE]
        self._solvers = {**dict(latest), layout: solver}
        return solver


def require_one_each(name: str, count: int, given: int) -> None:
    """That a list of states has one for each step of a range."""
    if count != given:
        steps = "1 step" if count == 1 else f"{count:,} steps"
        raise Error(
            f"{name} has {steps}, but this list has {given:,}",
            "a range includes both its ends; write ? for a step that was not seen",
        )
