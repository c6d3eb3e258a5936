"""BNQL text, from Python."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack, cast

from bnql.answers.answer import Answer
from bnql.api.base import Base
from bnql.errors import Error, Source
from bnql.formats.files import source_of
from bnql.fronts.arguments import Findings
from bnql.inference.workspace import Supposing
from bnql.methods import by_statement, takes_text

if TYPE_CHECKING:
    from bnql.answers.plans.explanation import Explanation


def as_source(text: str) -> Source:
    if not isinstance(text, str):
        raise Error(f"expected BNQL text, not {type(text).__name__}", "to run a file, use load()")
    return source_of(text, "<input>")


class Text(Base):
    @by_statement
    def run(self, source: str) -> list[Answer]:
        """Run statements and return their answers. Nothing is printed."""
        return list(self.stream(source))

    @by_statement
    def stream(self, source: str) -> Iterator[Answer]:
        """Like `run`, but each statement runs only when its answer, or a later one, is taken."""
        return self._evaluator().run(as_source(source))

    def _ask(self, expression: str, mode: str | None, findings: Findings) -> Any:
        workspace = self.workspace
        if findings:
            workspace = Supposing(workspace, self._findings(findings))
        return self._evaluator(workspace).ask(as_source(expression), mode)

    @takes_text
    def query(self, expression: str, **findings: Unpack[Findings]) -> Any:
        """Answer one expression. It can neither touch files nor change the session.

        The findings join those right of the bar, in each question of the expression.
        """
        return self._ask(expression, None, findings)

    @takes_text
    def explain(self, expression: str, **findings: Unpack[Findings]) -> "Explanation":
        """The plan for an expression, without running it."""
        return cast("Explanation", self._ask(expression, "explain", findings))

    @takes_text
    def trace(self, expression: str, **findings: Unpack[Findings]) -> "Explanation":
        """The plan for an expression, with every step's numbers and the answer."""
        return cast("Explanation", self._ask(expression, "trace", findings))
