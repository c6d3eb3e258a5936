"""predict, fit and sample. Each imports `data/` only as it runs, since that is slow to load."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from bnql.answers.answer import Answer
from bnql.errors import Error, Span
from bnql.language import names, syntax
from bnql.language.registry import Context, Topic, statement
from bnql.language.syntax import Children, Name, span_over


def settings_of(given: Iterable[syntax.Clause]) -> dict[str, Any]:
    settings = {}
    for one in given:
        if one.word in settings:
            hint = "remove the repeat; a list takes commas"
            raise Error(f"`{one.word}` can only be given once", hint, one.span)
        settings[one.word] = one.argument
    return settings


def weight_of(given: Any) -> str | bool | None:
    return None if given is None else not given[0].is_word("none") and given[0].text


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
        " sequences, and a column t may number their steps.",
        words=("from", "into", "each", "smoothed", "by"),
    ),
)
class Predict(NamedTuple):
    targets: tuple[Name, ...]
    each: bool
    source: Name
    destination: Name
    span: Span
    by: Name | None = None
    smoothed: bool = False

    @classmethod
    def build(cls, children: Children) -> Self:
        _, targets, each, early, source, middle, destination, late = children
        given, span = (
            settings_of((*early, *middle, *late)),
            span_over([children[0], destination, *late]),
        )
        return cls(
            targets, bool(each), source, destination, span, given.get("by"), "smoothed" in given
        )

    def run(self, context: Context) -> None:
        from bnql.operations import actions, timing

        paths = context.path(self.source), context.path(self.destination)
        targets = names.variables(timing.row_names(context.model), self.targets)
        by = self.by.text if self.by else None
        actions.predict_into(
            context.workspace, targets, *paths, context.tell, self.each, by, self.smoothed
        )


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
        "A table's own row counts as prior cases per state, 1 by default. weight names a column"
        " that says how many cases each row stands for, or is none. Cells may be blank."
        " target X folds 5 first cross-validates the prediction of X. In a model with time, each"
        " row is the next step, and by COLUMN splits the rows into sequences.",
        words=("only", "prior", "weight", "counts", "sampling", "blank", "step"),
    ),
    changes_model=True,
)
class Fit(NamedTuple):
    source: Name
    span: Span
    only: tuple[Name, ...] | None = None
    prior: syntax.Number | None = None
    weight: Name | None = None
    target: Name | None = None
    folds: syntax.Number | None = None
    by: Name | None = None

    @classmethod
    def build(cls, children: Children) -> Self:
        _, source, *given = children
        return cls(source, span_over(children), **settings_of(given))

    def run(self, context: Context) -> Answer:
        from bnql.operations import actions, timing

        workspace, tell, weight = context.workspace, context.tell, weight_of(self.weight)
        model, by = timing.row_names(context.model), self.by.text if self.by else None
        timing.require_time(context.model, by=by)
        chosen = None if self.only is None else names.variables(model, self.only)
        rows, prior = context.path(self.source), self.prior.value if self.prior else 1
        target = names.variable(model, self.target) if self.target else None
        folds = self.folds.value if self.folds else None
        report = actions.fit(
            workspace, rows, chosen, prior, tell, weight=weight, by=by, target=target, folds=folds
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
    amount: syntax.Number
    seed: syntax.Number | None
    steps: syntax.Number | None
    later_seed: syntax.Number | None
    destination: Name
    span: Span

    def run(self, context: Context) -> None:
        from bnql.operations import actions

        if self.seed and self.later_seed:
            raise Error("`seed` can only be given once", "remove the repeat", self.later_seed.span)
        seed, steps = (one and one.value for one in (self.seed or self.later_seed, self.steps))
        path = context.path(self.destination)
        actions.sample_into(context.workspace, self.amount.value, seed, path, context.tell, steps)
