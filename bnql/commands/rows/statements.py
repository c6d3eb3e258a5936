"""predict, fit and sample. Each imports `data/` only as it runs, since that is slow to load."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from bnql.answers.answer import Answer
from bnql.commands import names, requests
from bnql.commands.registry import Context, Topic, statement
from bnql.commands.requests import Children, Name, span_over
from bnql.data.settings import ColumnChoice, Reading
from bnql.errors import Error, Span


def settings_of(given: Iterable[requests.Clause]) -> dict[str, Any]:
    settings = {}
    for one in given:
        if one.word in settings:
            hint = "remove the repeat; a list takes commas"
            raise Error(f"`{one.word}` can only be given once", hint, one.span)
        settings[one.word] = one.argument
    return settings


def reading_of(settings: dict[str, Any]) -> Reading:
    """Take the settings that say how rows are read out of these."""
    weight, kind = settings.pop("weight", (None, None))
    by, step = settings.pop("by", None), settings.pop("step", None)
    blank = tuple(one.text for one in settings.pop("blank", ()))
    return Reading(_choice(weight), kind, _choice(by), step and step.text, blank)


def _choice(name: Name | None) -> ColumnChoice:
    return None if name is None else not name.is_word("none") and name.text


@statement(
    "predict",
    Topic(
        "predict",
        "add posteriors to each row of a table",
        (
            'predict Rain from "in.csv" into "out.csv"',
            'predict Rain, Wet each from "in.csv" into "out.csv"',
        ),
        "The targets' own cells are left out. With each, a target uses the other targets' cells."
        " In a model with time, each row is the next step, and is given the rows up to itself;"
        " smoothed at the end gives it the later ones too. by COLUMN splits the rows into"
        " sequences. A column t may number their steps from 0, or step COLUMN orders the rows by"
        ' numbers or dates. blank "-99" names further cells that are blanks.',
        words=("from", "into", "each", "smoothed", "by", "step", "blank"),
    ),
)
class Predict(NamedTuple):
    targets: tuple[Name, ...]
    each: bool
    source: Name
    destination: Name
    span: Span
    reading: Reading
    smoothed: bool

    @classmethod
    def build(cls, children: Children) -> Self:
        _, targets, each, early, source, middle, destination, late = children
        given, span = (
            settings_of((*early, *middle, *late)),
            span_over([children[0], destination, *late]),
        )
        return cls(
            targets, bool(each), source, destination, span, reading_of(given), "smoothed" in given
        )

    def run(self, context: Context) -> None:
        from bnql.commands.rows import actions, scoring, timing

        paths = context.path(self.source), context.path(self.destination)
        targets = names.variables(timing.row_names(context.model), self.targets)
        workspace, tell = context.workspace, context.tell
        scorer = scoring.RowScorer(workspace, targets, self.reading, tell, self.each, self.smoothed)
        actions.predict_into(workspace, scorer, *paths, tell)


@statement(
    "fit",
    Topic(
        "fit",
        "estimate tables from rows of data",
        (
            'fit "cases.csv"',
            'fit "cases.csv" only Wet prior 0.5',
            'fit "cases.csv" weight none',
            'fit "cases.csv" target Wet folds 2',
        ),
        "A row builds on the cases that it rests on, or else counts as one case per state; prior c"
        " makes that c. In a table without numbers, rows with few cases lean on a logistic fit of"
        " the parents. weight names a column of counts or of sampling weights, as in weight w"
        " counts or weight w sampling, or is none. Cells may be blank. target X folds 5 first"
        " cross-validates the prediction of X, and by COLUMN keeps rows together in a fold. In a"
        " model with time, each row is the next step, with by and step as in predict.",
        words=("only", "prior", "weight", "counts", "sampling"),
    ),
    changes_model=True,
)
class Fit(NamedTuple):
    source: Name
    span: Span
    reading: Reading
    only: tuple[Name, ...] | None = None
    prior: requests.Number | None = None
    target: Name | None = None
    folds: requests.Number | None = None

    @classmethod
    def build(cls, children: Children) -> Self:
        _, source, *given = children
        settings = settings_of(given)
        return cls(source, span_over(children), reading_of(settings), **settings)

    def run(self, context: Context) -> Answer:
        from bnql.commands.rows import actions, timing
        from bnql.learning.families import FitSettings

        model = timing.row_names(context.model)
        chosen = None if self.only is None else names.variables(model, self.only)
        rows, prior = context.path(self.source), self.prior.value if self.prior else None
        target = names.variable(model, self.target) if self.target else None
        folds = self.folds.value if self.folds else None
        settings = FitSettings(chosen, prior)
        report = actions.fit(
            context.workspace, rows, settings, self.reading, context.tell, target, folds
        )
        report.echo(context.echo(self.span), ())
        return report


@statement(
    "sample",
    Topic(
        "sample",
        "draw rows from the model, given the observations",
        ('sample 1000 seed 7 into "out.csv"',),
        "In a model with time, sample 100 steps 50 draws 100 sequences of 50 rows each, with the"
        " columns sequence and t.",
        words=("seed",),
        hints=((r"^sample\s+\d+§,\d", "write the number without commas, as in 1000"),),
    ),
)
class Sample(NamedTuple):
    amount: requests.Number
    seed: requests.Number | None
    steps: requests.Number | None
    later_seed: requests.Number | None
    destination: Name
    span: Span

    def run(self, context: Context) -> None:
        from bnql.commands.rows import actions

        if self.seed and self.later_seed:
            raise Error("`seed` can only be given once", "remove the repeat", self.later_seed.span)
        seed, steps = (one and one.value for one in (self.seed or self.later_seed, self.steps))
        path = context.path(self.destination)
        actions.sample_into(context.workspace, self.amount.value, seed, path, context.tell, steps)
