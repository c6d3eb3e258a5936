"""The answer of `explain` and `trace`."""

from collections.abc import Iterator, Sequence
from typing import Any

from bnql.answers.answer import Answer
from bnql.answers.columns import Columns, of_records
from bnql.answers.plans.outline import cost, explain_blocks, spell_order
from bnql.answers.plans.passes import Pass, PlanStep
from bnql.answers.plans.working import trace_blocks
from bnql.display.blocks import GAP, Block, Line, Look


class Explanation(Answer):
    """`order`, `skipped` and `steps` describe the first pass; the figures cover them all."""

    kind = "plan"

    def __init__(
        self,
        asked: object,
        passes: Sequence[Pass],
        is_ratio: bool,
        answer: Answer | None = None,
        planners: "Explanation | None" = None,
    ) -> None:
        self.asked = asked
        self.passes = passes
        self.is_ratio = is_ratio and len(passes) == 2
        self.answer = answer  # in a trace
        self.planners = planners  # the planner's own choice, beside a user's order
        self.order = [variable.name for variable in passes[0].order]
        self.skipped = [variable.name for variable in passes[0].skipped]
        self.width = max(one.width for one in passes)
        self.bytes = max(one.bytes for one in passes)
        self.operations = sum(one.operations for one in passes)

    def echo(self, text: str, observed: tuple[str, ...]) -> None:
        super().echo(text, observed)
        if self.answer is not None:
            self.answer.echo(text, observed)

    @property
    def steps(self) -> list[PlanStep]:
        return self.passes[0].steps

    def blocks(self, look: Look) -> Iterator[Block]:
        if self.answer is not None:
            yield self.heading(prefix="trace ")
            yield from trace_blocks(self.passes, self.is_ratio, self.answer, look)
            yield GAP
            yield from self.answer.blocks(look)
            return
        yield self.heading(prefix="explain ")
        yield from explain_blocks(self.passes, self.is_ratio, look)
        if len(self.passes) > 1:
            yield GAP
            yield Line(f"All {len(self.passes):,} passes: {cost(self.operations, self.bytes)}.")
        if other := self.planners:
            yield GAP
            yield Line(
                f"The planner's order would be {spell_order(other.passes[0])}: "
                f"width {other.width}, {cost(other.operations, other.bytes)}."
            )

    def _totals(self) -> dict[str, Any]:
        return {"width": self.width, "bytes": self.bytes, "operations": self.operations}

    def fields(self) -> dict[str, Any]:
        first, *further = (one.fields(self.answer is not None) for one in self.passes)
        fields = first | self._totals()
        if further:
            fields["further_passes"] = further
        if self.planners:
            fields["planner"] = {"order": list(self.planners.order), **self.planners._totals()}
        if self.answer is not None:
            fields["answer"] = self.answer.to_dict()
        return fields

    def columns(self) -> Columns:
        records = [
            {"pass": number, "step": at, "variable": step.variable, "scope": step.scope}
            | ({} if self.answer is None else {"values": step.values})
            for number, one in enumerate(self.passes, start=1)
            for at, step in enumerate(one.steps, start=1)
        ]
        return of_records(records, ("pass", "step", "variable", "scope"))
