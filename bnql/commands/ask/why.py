"""why."""

from bnql.answers.answer import Answer
from bnql.commands import requests
from bnql.commands.ask.building import Asking
from bnql.commands.ask.query import Query
from bnql.commands.registry import QUESTION_KINDS, QuestionKind, Topic, statement
from bnql.commands.requests import Children, span_over
from bnql.errors import Error
from bnql.questions.question import Question

_TOPIC = Topic(
    "why",
    "rank the findings by what each does to a probability",
    ("why P(Rain=yes | Wet=yes)",),
    "A finding's effect is the probability with all findings, minus that without this one. "
    "Its ratio is the factor by which it changes the odds, and ranks equal effects. "
    "Observations, likelihoods and interventions count as findings.",
)


@statement("why", _TOPIC)
class WhyQuery(Query):
    """Read as the query of a question called `why`, so all that takes a query takes it."""

    @classmethod
    def build(cls, children: Children) -> Query:  # type: ignore[override]
        mode, _, call, clauses = children
        if not (isinstance(call, requests.Ask) and call.kind == "P"):
            hint = f"for example: {_TOPIC.examples[0]}"
            raise Error("why takes one probability, and nothing else", hint, call.span)
        asked = call._replace(kind="why")
        return Query(asked, clauses, span_over(children[1:]), mode.value if mode else "query")


def _read(call: Asking) -> Question[Answer]:
    from bnql.questions.why import Why

    (variables, left), (given, right) = call.split(call.left), call.split(call.right)
    if bare := [*variables, *given]:
        message = f"why explains a single number, so {bare[0]} needs a state"
        raise Error(message, f"for example: {bare[0].spell(0)}")
    if not left:
        raise call.misuse("why needs an event")
    return Why(call.names.events(left), call.evidence(right), call.options)


QUESTION_KINDS["why"] = QuestionKind(_TOPIC, _read, (), lambda ask, clauses: True, None)
