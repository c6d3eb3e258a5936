"""The examples that the registry holds, so that a test covers whatever is added to it."""

import re

from pytest import approx

import bnql
from bnql.commands.registry import QUESTION_KINDS
from bnql.errors import Source
from bnql.language.parser import parse
from bnql.language.vocabulary import TOPICS

VARIABLES = "var Rain, Wet {no, yes}; var Coin\n"
TABLES = """
cpt Rain = [0.7, 0.3]
cpt Wet | Rain { no: [0.8, 0.2]; yes: [0.15, 0.85] }
cpt Coin | Wet { no: [0.6, 0.4]; yes: [0.25, 0.75] }
"""
QUESTIONS = [example for kind in QUESTION_KINDS.values() for example in kind.topic.examples]
EXAMPLES = [example for topic in TOPICS.values() for example in topic.examples]


def request_of(text):
    return parse(Source("", text))[0]


def at_step(text, step):
    return re.sub(r"\b(Rain|Wet|Coin)\b(?!\[)", rf"\1[{step}]", text)


def near(value):
    """What equals this dict, but for rounding."""
    if isinstance(value, dict):
        return {key: near(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(near, value))
    return approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value


def outcome(ask):
    """An answer's dict without its wording, or an error's kind and message."""
    try:
        fields = ask().to_dict()
    except bnql.Error as error:
        return type(error), error.message
    return {key: one for key, one in fields.items() if key not in ("query", "observed")}
