"""The parts of statements. Every node is immutable and knows its span in the source."""

from fractions import Fraction
from typing import Any, NamedTuple

from bnql.errors import Error, Span

LONG_NUMBER = 300  # characters, past which a table's number is yet to be checked for range


class Name(NamedTuple):
    """Of a variable or a state; also a path."""

    text: str
    quoted: bool
    span: Span

    def is_word(self, word: str) -> bool:
        return self.text == word and not self.quoted


class Stepped(Name):
    """A name with brackets after it. Its text is as Python takes it: Rain[t-1], Rain[0 to 9]."""

    __slots__ = ()


class Scaled(NamedTuple):
    """A state that is declared with its interval or its value."""

    state: Name
    numbers: Name
    span: Span


class Run(NamedTuple):
    """The states `1 to 6`."""

    first: Name
    last: Name
    span: Span


Declared = Name | Scaled | Run


class Star(NamedTuple):
    span: Span


class Number(NamedTuple):
    value: Fraction
    text: str
    span: Span


class Entry(NamedTuple):
    state: Name | None
    value: "Number | Name | Operations"


class List(NamedTuple):
    entries: tuple[Entry, ...]
    span: Span


class Operations(NamedTuple):
    first: "Expression"
    rest: tuple[tuple[str, "Expression"], ...]
    span: Span


Cells = List | Number | Name | Operations


class Row(NamedTuple):
    labels: tuple[Name | Star, ...]
    cells: Cells
    span: Span
    cases: Number | None = None  # what follows `of`


class PlainTable(NamedTuple):
    """Rows of the simplest kind, not yet taken apart."""

    text: str
    span: Span


class Cause(NamedTuple):
    variable: Name
    state: Name | None
    cells: Cells
    span: Span


class Equal(NamedTuple):
    variable: Name
    state: Name
    span: Span


class EachStep(NamedTuple):
    """Rain[0 to 2] = [yes, ?, no]. None stands for the question mark."""

    variable: Name
    states: tuple[Name | None, ...]
    span: Span


def list_needs_range(item: EachStep) -> Error:
    return Error(
        "a list of states needs a range of steps",
        "for any of several states write X in {a, b}, for weights X ~ [1, 4], "
        "and for a state at each step X[0 to 1] = [a, b]",
        item.span,
    )


class Member(NamedTuple):
    variable: Name
    states: tuple[Name, ...]
    span: Span


class Threshold(NamedTuple):
    variable: Name
    sign: str
    number: Name
    span: Span


class Count(NamedTuple):
    word: str
    wanted: int
    parts: tuple["Event", ...]
    span: Span


class Not(NamedTuple):
    event: "Event"
    span: Span


class Junction(NamedTuple):
    word: str
    parts: tuple["Event", ...]
    span: Span


Event = Equal | EachStep | Member | Threshold | Count | Not | Junction | Name


class Likelihood(NamedTuple):
    variable: Name
    weights: List
    span: Span


class Do(NamedTuple):
    settings: tuple["Item", ...]
    span: Span


class Group(NamedTuple):
    variables: tuple[Name, ...]
    span: Span


Item = Event | Star | Likelihood | Do | Group


class Call(NamedTuple):
    function: str
    left: tuple[Item, ...]
    right: tuple[Item, ...]
    span: Span


class Logarithm(NamedTuple):
    function: str
    argument: "Expression"
    span: Span


class Named(NamedTuple):
    """A named question where it is used, with what it stands for. Only `span` is in this source."""

    text: str
    expression: "Expression"
    clauses: tuple["Clause", ...]
    span: Span


Expression = Number | Name | Call | Operations | Logarithm | Named


class Clause(NamedTuple):
    word: str
    argument: Any  # the node that follows the word, or a tuple of names, or None
    span: Span


# What the parser has for one rule: nodes, tuples of them, tokens, and None for what is left out.
Children = list[Any]


def span_of(first: Any, last: Any) -> Span:
    """From one node or token to another."""
    start = first.start_pos if isinstance(first, str) else first.span[0]  # type: ignore[attr-defined]
    end = last.end_pos if isinstance(last, str) else last.span[1]  # type: ignore[attr-defined]
    return start, end


def span_over(children: Children) -> Span:
    """From the first child to the last that is there."""
    last = next(filter(None, reversed(children)))
    return span_of(children[0], last[-1] if type(last) is tuple else last)


def span_of_head(children: Children) -> Span:
    """Without the body, which is the last child."""
    return span_over(children[:-1])


def span_of_last(children: Children) -> Span:
    return span_of(children[-1], children[-1])
