"""The clauses that turn one question into another."""

from typing import Any

from bnql.errors import Error
from bnql.questions.modifiers.approximate.question import Approximate
from bnql.questions.modifiers.top import RunnersUp
from bnql.questions.question import Question


def wrapped(question: Any, approximate: bool, top: object = None) -> Question[Any]:
    if top is None:
        return Approximate(question) if approximate else question
    if approximate:
        raise Error("`top` ranks exactly, so it does not go with `approximate`", "keep one")
    return RunnersUp(question, top)
