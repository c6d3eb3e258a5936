"""Works out what a picture of the model shows, and writes it."""

from pathlib import Path

from bnql.answers.answer import Answer
from bnql.display.picture import Posteriors, picture_of, require_drawable, undirected_picture
from bnql.engine.deadline import OutOfTime
from bnql.errors import Error, Tell, TooExpensive
from bnql.formats.files import writing
from bnql.inference.evidence import Evidence
from bnql.inference.goal import Options
from bnql.inference.view import View
from bnql.model.events import Finding, variables_of
from bnql.model.graph import ancestors
from bnql.model.network import Model
from bnql.model.time.steps import Timed
from bnql.model.time.timeline import Timeline
from bnql.model.time.unrolling import unroll
from bnql.model.variable import Variable
from bnql.questions.graphs import induced_graph, moral_graph
from bnql.questions.marginals import EachPosterior
from bnql.questions.question import Question
from bnql.spelling import listing

_MOST_UNROLLED = 100_000  # variables


def draw(view: View, path: Path, tell: Tell) -> None:
    model = view.model
    require_drawable(model, path)
    # A template's node stands for every step, so it has neither bars nor a mark.
    evidence = Evidence(model, list(filter(_is_timeless, view.observations)))
    posteriors: Posteriors = {}
    if model.incomplete and not model.timed:
        tell("warning", "drawn without bars, as some variables have no table yet")
    elif not model.timed:
        try:
            settled = _settled(evidence, tell)
            question = EachPosterior(settled, evidence, Options())
            tables = {} if settled == [] else question.answer(view.solver)
            posteriors = {
                name: [table.entry((state,)) for state in range(table.values.size)]
                for name, table in tables.items()
            }
        except OutOfTime:
            raise
        except TooExpensive as error:
            tell("warning", f"drawn without bars: {error.message}")
    marks = dict.fromkeys(evidence.soft_variables(), "evidence")
    marks |= dict.fromkeys(evidence.fixed, "observed") | dict.fromkeys(evidence.forced, "do")
    marks |= dict.fromkeys(model.decision_indices.intersection(evidence.fixed), "set")
    _write(picture_of(model, marks, posteriors, path), path)


def _is_timeless(finding: Finding) -> bool:
    return not any(isinstance(one, Timed) for one in variables_of(finding))


def _settled(evidence: Evidence, tell: Tell) -> list[Variable] | None:
    """Return the variables that depend on no open decision, and so have bars. None means all."""
    model = evidence.model
    left_open = model.decision_indices.difference(evidence.fixed)
    if not left_open:
        return None
    below = [children - evidence.forced for children in model.children]
    unsettled = ancestors(left_open, below)
    if seen := sorted(unsettled.intersection([*evidence.fixed, *evidence.soft_variables()])):
        names = listing(str(model.variables[index]) for index in seen)
        tell("warning", f"drawn without bars, as an open decision bears on the observed {names}")
        return []
    return [one for one in model.variables if one.index not in unsettled]


def draw_moral(view: View, path: Path) -> None:
    model = view.model
    require_drawable(model, path)
    if model.timed:
        require_drawable(model := _first_steps(model), path)
    _write(undirected_picture(model, moral_graph(model), path), path)


def _first_steps(template: Model) -> Model:
    """Unroll up to the first from which all are alike, and at least two."""
    timeline = Timeline(template)
    last = max(timeline.settled, timeline.reach, 1)
    if last * len(timeline.series) > _MOST_UNROLLED:
        message = f"the moral graph would need {last + 1:,} steps, which is too many to draw"
        raise Error(message, "draw the template, without `moral`")
    return unroll(timeline, last)


def draw_induced(view: View, path: Path, question: Question[Answer]) -> None:
    model = view.model
    require_drawable(model, path)
    _write(undirected_picture(model, induced_graph(question, view.solver), path), path)


def _write(picture: bytes, path: Path) -> None:
    with writing(path) as file:
        file.write(picture)
