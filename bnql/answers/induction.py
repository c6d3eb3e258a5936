"""The answer of `explain` and `trace`, for a question about decisions."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bnql.answers import plain
from bnql.answers.answer import Answer
from bnql.answers.plans import outline
from bnql.answers.plans.passes import MAX_TRACED, Bucket, PlanStep
from bnql.answers.policy import Amount, DecisionRules
from bnql.display.blocks import GAP, Block, Grid, Line, Look, figure, state_cells
from bnql.display.tex import Formula
from bnql.engine.arrays import Array, nearest_float
from bnql.model.variable import Variable, combination
from bnql.spelling import plural, rounded

_MAX_TURNS, _MAX_SUMS, _MAX_BUCKETS, _MAX_ROWS = 12, 8, 20, 16
_DIGITS = 7


class ExpectationShown(NamedTuple):
    """Of one utility, or of several together. In a trace, its arrays are by combination."""

    title: str
    scope: tuple[Variable, ...]
    buckets: Sequence[Bucket]
    values: Array | None = None  # None in a cell that is forbidden
    possible: Array | None = None
    # The utility's unknown parents; and by their states too, their chances and the utility.
    hidden: tuple[Variable, ...] = ()
    chances: Array | None = None
    amounts: Array | None = None

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "utility": self.title,
            "scope": [one.name for one in self.scope],
            "over": [one.name for bucket in self.buckets for one in bucket.variables],
        }
        if self.values is not None and self.values.size <= MAX_TRACED:
            values = np.array([nearest_float(one) for one in self.values.tolist()])
            values = np.where(np.asarray(self.possible), values, np.nan)
            fields["values"] = plain.nested(values.reshape([one.size for one in self.scope]))
        return fields


class Turn(NamedTuple):
    """A decision, or with None the sum of what is left."""

    decision: Variable | None
    given: tuple[Variable, ...]
    sums: Sequence[ExpectationShown]
    rules: DecisionRules | None = None  # in a trace
    total: Amount | None = None

    @property
    def steps(self) -> Iterator[PlanStep]:
        for bucket in (bucket for one in self.sums for bucket in one.buckets):
            scope = tuple([one.name for one in bucket.result.scope])
            yield from (PlanStep(one.name, scope, None) for one in bucket.variables)
        if self.decision:
            yield PlanStep(self.decision.name, tuple([one.name for one in self.given]), None)

    def fields(self) -> dict[str, Any]:
        return {
            "decision": self.decision and self.decision.name,
            "given": [one.name for one in self.given],
            "sums": [one.fields() for one in self.sums],
            **({"rules": self.rules.fields()["rules"]} if self.rules else {}),
        }


class Cost(NamedTuple):
    width: int
    bytes: int
    operations: int


class InductionPlan(Answer):
    """`cases` are the inductions that the question takes, each from the last decision back."""

    kind = "plan"

    def __init__(
        self,
        asked: object,
        cases: dict[str, list[Turn]],
        cost: Cost,
        is_exact: bool,
        answer: Answer | None = None,
        then: Answer | None = None,
    ) -> None:
        """`then` explains or traces the question that follows the policy."""
        self.asked, self.cases, self.answer, self.then = asked, cases, answer, then
        self.width, self.bytes, self.operations = self._cost = cost
        self._is_exact = is_exact
        self.steps = [step for turn in next(iter(cases.values()), ()) for step in turn.steps]
        self.order = list(dict.fromkeys(step.variable for step in reversed(self.steps)))

    def echo(self, text: str, observed: tuple[str, ...]) -> None:
        super().echo(text, observed)
        for part in (self.answer, self.then):
            if part is not None:
                part.echo(text, observed)

    def fields(self) -> dict[str, Any]:
        return {
            "order": list(self.order),
            "steps": [step.fields(False) for step in self.steps],
            **self._cost._asdict(),
            "inductions": [
                {"case": title, "stages": [turn.fields() for turn in turns]}
                for title, turns in self.cases.items()
            ],
            **({} if self.then is None else {"then": self.then.to_dict()}),
            **({} if self.answer is None else {"answer": self.answer.to_dict()}),
        }

    def blocks(self, look: Look) -> Iterator[Block]:
        yield self.heading(prefix="explain " if self.answer is None else "trace ")
        for title, turns in islice(self.cases.items(), outline.MAX_PASSES):
            if title:
                yield from (GAP, Line(f"Case: {title}", "heading"))
            for number, turn in outline.ends(turns, _MAX_TURNS):
                yield GAP
                if turn is None:
                    yield Line(f"... {number:,} more steps; --json gives them all", "note")
                else:
                    yield from self._turn(number, turn, look)
        if (more := len(self.cases) - outline.MAX_PASSES) > 0:
            yield from (GAP, Line(f"... {plural(more, 'more case')}", "note"))
        if self.answer is None:
            yield GAP
            yield Line(f"Width {self.width}: {outline.cost(self.operations, self.bytes)}.")
        if self.then is not None:
            yield from (GAP, Line("Then, with each policy as a table of probabilities:"))
            yield from self.then.blocks(look)
        elif self.answer is not None:
            yield GAP
            yield from self.answer.blocks(look)

    def _turn(self, number: int, turn: Turn, look: Look) -> Iterator[Block]:
        given = f", where only {outline.names(turn.given, 8)} can matter" * bool(turn.given)
        task = f"choose {turn.decision}{given}" if turn.decision else "add up what is left"
        yield Line(f"Step {number}: {task}", "heading")
        for one in turn.sums[:_MAX_SUMS]:
            yield from self._sum(one, look)
        if len(turn.sums) > _MAX_SUMS:
            yield Line(f"... {len(turn.sums) - _MAX_SUMS:,} more sums", "note")
        total = " + ".join([*map(_name, turn.sums[:_MAX_SUMS]), "..."][: len(turn.sums)]) or "0"
        if turn.decision is None:
            value = f" = {self._number(turn.total)}" * (self.answer is not None)
            yield Line(f"expected utility = {total}{value}", "note")
            return
        best = Formula(f"best_{turn.decision}({','.join(map(str, turn.given))})")
        maximum = outline.subscripted("max", "max", str(turn.decision))
        parts = [best, Formula(" = ", " = "), maximum, outline.SPACE, Formula(f"({total})")]
        yield Line(Formula.joined(parts), "note")
        if rules := turn.rules:
            rows = []
            for row in (arising := np.flatnonzero(rules.arising))[:_MAX_ROWS].tolist():
                options = list(map(self._number, rules.utilities(row)))
                maximised = f"max({', '.join(options)}) = {options[rules.best[row].argmax()]}"
                rows.append([*_cells(turn.given, row), rules.spelled(rules.best[row]), maximised])
            yield from _grid([*map(str, turn.given), "choose", "maximum"], rows, len(arising))

    def _sum(self, one: ExpectationShown, look: Look) -> Iterator[Block]:
        if not one.buckets:
            return
        rows: list[Sequence[str]] = [
            ["...", f"{step:,} more buckets"]
            if bucket is None
            else [outline.operation(bucket), _bucket(bucket, look)]
            for step, bucket in outline.ends(one.buckets, _MAX_BUCKETS)
        ]
        yield Line(f"{_name(one)}: sum with and without the utility, and divide", "note")
        yield Grid(None, rows, wraps=True)
        if one.values is None or one.possible is None:
            return
        rows, times, title = [], look.sign(" × ", " x "), "sum"
        for row in (possible := np.flatnonzero(one.possible))[:_MAX_ROWS].tolist():
            working = self._number(one.values[row])
            if one.chances is not None and one.amounts is not None:
                title = f"sum of P({outline.names(one.hidden)} | ...){times}{one.title}"
                pairs = zip(one.chances[row].tolist(), one.amounts[row].tolist())
                terms = [f"{self._number(p)}{times}{self._number(u)}" for p, u in pairs if p]
                working = f"{' + '.join(terms)} = {working}"
            rows.append([*_cells(one.scope, row), working])
        yield from _grid([*map(str, one.scope), title], rows, len(possible))
        yield GAP

    def _number(self, value: Amount | None) -> str:
        if value is None:
            return "forbidden"
        spelled = figure(value, exact=True) if self._is_exact else ""
        if 0 < len(spelled) <= 40:
            return spelled
        return "~" * self._is_exact + rounded(Fraction(value), _DIGITS)


def _name(one: ExpectationShown) -> str:
    scope = ",".join(map(str, one.scope))
    if not one.buckets:
        return f"{one.title}({scope})"
    return f"E({one.title}{'|' * bool(scope)}{scope})"


def _bucket(bucket: Bucket, look: Look) -> Formula:
    held = outline.function_names(bucket.functions, look)
    if not bucket.variables:
        return held
    result = outline.function_name(bucket.result, look)
    return Formula.joined([held, Formula(" -> ", r" \to "), result])


def _cells(scope: Sequence[Variable], row: int) -> list[str]:
    return state_cells(scope, combination(scope, row))


def _grid(header: list[str], rows: Sequence[Sequence[str]], count: int) -> Iterator[Block]:
    yield GAP
    yield Grid(header, rows, wraps=True)
    if count > len(rows):
        yield Line(f"... {count - len(rows):,} more rows", "note")
