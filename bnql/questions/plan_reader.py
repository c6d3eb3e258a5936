"""Reads buckets of named functions from the steps that really run."""

from collections.abc import Iterable, Iterator

from bnql.answers.plans.passes import Bucket, Function
from bnql.engine.plan import Step
from bnql.engine.running.run import Run
from bnql.inference.prepared import Job
from bnql.inference.preparing import EXACT_UNIT, UNIT
from bnql.inference.reduction import NO_OWNER
from bnql.model.variable import Variable


class BucketReader:
    """A bucket is a step that eliminates a variable, with the products that lead up to it.

    Steps that eliminate only helper variables count among those products.
    """

    def __init__(self, job: Job, run: Run | None) -> None:
        self.job, self.run = job, run
        self.model = job.evidence.model
        self.plan = job.prepared.plan
        self._variables = job.prepared.reduction.variables
        self._functions: dict[int, Function] = {}
        self._products: dict[int, Step] = {}
        self.buckets: list[Bucket] = []
        for step in job.prepared.forward.steps:
            variables = self._named(step.eliminated)
            if not variables:
                self._products[step.result] = step
                continue
            result = self._functions[step.result] = self._function(step.result, None, variables[0])
            self.buckets.append(Bucket(variables, step.maximise, self._parts(step.inputs), result))
        last = self.plan.outputs[0]
        self.remains = Bucket((), False, self._parts([last]), self._function(last, None, None))

    def backward(self) -> list[Bucket]:
        """Return the backward pass. Its last buckets give what the question wanted."""
        prepared, plan = self.job.prepared, self.plan
        titles = dict(zip(plan.outputs[1:], self._output_titles()))
        buckets: list[Bucket] = []
        for step in plan.steps[len(prepared.forward.steps) :]:
            variables = self._named(step.eliminated)
            if variables or step.result in titles:
                scope = ",".join(
                    map(
                        str,
                        self._named(
                            sorted(plan.scopes[step.result], key=self._variables.__getitem__)
                        ),
                    )
                )
                name = titles.pop(step.result, f"b{len(buckets) + 1}({scope})")
                result = self._functions[step.result] = self._function(step.result, name, None)
                buckets.append(Bucket(variables, False, self._parts(step.inputs), result))
            else:
                self._products[step.result] = step
        for slot, title in titles.items():
            buckets.append(
                Bucket((), False, self._parts([slot]), self._function(slot, title, None))
            )
        return buckets

    def _output_titles(self) -> Iterator[str]:
        for number, slot in enumerate(self.plan.outputs[1:]):
            if self.job.prepared.goal.as_declared:
                yield f"derivative by {self._name(number)}"
            else:
                yield f"joint({','.join(map(str, self._named(self.plan.scopes[slot])))})"

    def _named(self, scope: Iterable[int]) -> tuple[Variable, ...]:
        """Translate from the engine's numbers, leaving out helpers."""
        return self._real(map(self._variables.__getitem__, scope))

    def _real(self, scope: Iterable[int]) -> tuple[Variable, ...]:
        return tuple([self.model.variables[index] for index in scope if index >= 0])

    def _function(self, slot: int, name: str | None, made_by: Variable | None) -> Function:
        scope = self.job.prepared.reduction.named(self.plan.scopes[slot])
        values = None
        if self.run and min(scope, default=0) >= 0 and not self.job.prepared.simplified:
            values = self.run[slot].transpose(sorted(range(len(scope)), key=scope.__getitem__))
        return Function(name, made_by, self._real(sorted(scope)), values)

    def _leaves(self, slots: Iterable[int]) -> Iterator[int]:
        pending = list(slots)
        for slot in pending:
            if slot in self._products:
                pending += self._products[slot].inputs
            else:
                yield slot

    def _parts(self, slots: Iterable[int]) -> tuple[Function, ...]:
        return tuple(
            self._functions.get(slot) or self._function(slot, name, None)
            for slot in sorted(self._leaves(slots))
            if (name := self._name(slot) if slot < self.plan.inputs else "result")
        )

    def _name(self, slot: int) -> str:
        """Return the name of an input, such as P(G=1|F).

        The constant 1 that some plans start from has none.
        """
        prepared, fixed = self.job.prepared, self.job.evidence.fixed
        if prepared.simplified:
            return f"f({','.join(map(str, self._function(slot, None, None).scope))})"

        def spell(variables: Iterable[Variable]) -> str:
            return ",".join(
                one.spell(fixed[one.index]) if one.index in fixed else str(one) for one in variables
            )

        reduction = prepared.reduction
        owner, scope = reduction.owners[slot], reduction.potentials[slot].scope
        if owner == NO_OWNER:
            if reduction.potentials[slot] in (UNIT, EXACT_UNIT):
                return ""
            if (from_end := len(reduction.owners) - slot) <= len(prepared.goal.titles):
                return f"{prepared.goal.titles[-from_end]}({spell(self._real(scope))})"
            kind = "factor" if slot < reduction.soft_from else "evidence"
            return f"{kind}({spell(self._real(scope))})"
        child = self.model.variables[owner]
        parents = self._real(one for one in scope if one != owner)
        part = "part of " * (min(scope, default=0) < 0)
        return f"{part}P({spell([child])}{'|' * bool(parents)}{spell(parents)})"
