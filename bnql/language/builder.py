"""Builds the syntax tree while Lark parses: a method for each rule that is no statement."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from bnql.commands import requests
from bnql.commands.requests import Children, Name, span_of, span_over
from bnql.errors import Error, Span
from bnql.language.vocabulary import FUNCTIONS, STATEMENT_KINDS, unknown_function
from bnql.model.subnormal import SMALLEST
from bnql.model.time.steps import read_when
from bnql.spelling import quote, unquote

_LONGEST_NUMBER = 1000


@lru_cache(maxsize=4096)
def _read_number(text: str) -> Fraction | None:
    digits = text.removesuffix("%")
    if len(text) > _LONGEST_NUMBER or len(digits.lower().partition("e")[2].lstrip("+-0")) > 3:
        return None
    return Fraction(digits) / (1 if digits == text else 100)


def _number(value: Fraction | None, text: str, span: Span) -> requests.Number:
    # The bit lengths settle nearly every case, without a slow comparison of Fractions.
    ordinary = (
        value is not None
        and max(value.numerator.bit_length(), value.denominator.bit_length()) < 900
    )
    if value is None or not (ordinary or SMALLEST <= abs(value) <= 1.79e308):
        raise Error(
            "this number is out of range",
            f"use 0, or a size from 1e-600 to 1e308, in up to {_LONGEST_NUMBER:,} digits",
            span,
        )
    return requests.Number(value, text, span)


def _operations(children: Children) -> requests.Operations:
    rest = tuple(zip(map(str, children[1::2]), children[2::2]))
    return requests.Operations(children[0], rest, span_of(children[0], children[-1]))


def _junction(word: str, parts: Children) -> requests.Junction:
    return requests.Junction(word, tuple(parts), span_of(parts[0], parts[-1]))


def _clause(children: Children) -> requests.Clause:
    word, *argument = children
    return requests.Clause(word.value, argument[0] if argument else None, span_over(children))


class TreeBuilder:
    script = rows = causes = clauses = items = names = states = declared_states = staticmethod(
        tuple
    )
    arc_pair = staticmethod(tuple)
    addition = product = staticmethod(_operations)
    clause = setting = staticmethod(_clause)

    def __init__(self) -> None:
        for kind in STATEMENT_KINDS.values():
            setattr(self, kind.rule, kind.build)

    def name(self, children: Children) -> Name:
        [token] = children
        text, span = token.value, (token.start_pos, token.end_pos)
        if token.type == "QUOTED":
            return Name(unquote(text), True, span)
        if not text.isidentifier() and token.type == "NAME":
            raise Error("this name needs quotes", f"write it as {quote(text)}", span)
        return Name(text, False, span)

    state = path = name

    def stepped(self, children: Children) -> Name:
        base, brackets = self.name(children[:1]), children[1]
        try:
            return requests.Stepped(
                f"{base.text}{read_when(brackets[1:-1])}", False, span_of(*children)
            )
        except Error as error:
            raise error.at(span_of(brackets, brackets)) from None

    def unseen(self, children: Children) -> None:
        return None

    def each_step(self, children: Children) -> requests.EachStep:
        variable, _, *states, close = children
        return requests.EachStep(variable, tuple(states), span_of(variable, close))

    def signed_state(self, children: Children) -> Name:
        return Name("".join(children), False, span_of(*children))

    def interval(self, children: Children) -> Name:
        [token] = children
        return Name(token.replace(" ", ""), False, span_of(token, token))

    def scaled(self, children: Children) -> requests.Scaled:
        return requests.Scaled(children[0], children[1], span_of(*children))

    def run(self, children: Children) -> requests.Run:
        return requests.Run(children[0], children[1], span_of(*children))

    def star(self, children: Children) -> requests.Star:
        return requests.Star(span_of(children[0], children[0]))

    def number(self, children: Children) -> requests.Number:
        sign, top, _, bottom = children
        value, span = _read_number(top.value), span_of(sign or top, bottom or top)
        if bottom:
            divisor = _read_number(bottom.value)
            if divisor == 0:
                raise Error("this fraction divides by zero", "correct its denominator", span)
            value = None if value is None or divisor is None else value / divisor
        if value and sign == "-":
            value = -value
        return _number(value, "".join(filter(None, children)), span)

    def constant(self, children: Children) -> requests.Number:
        return self.numeral([None, children[0]])

    def numeral(self, children: Children) -> requests.Number:
        sign, digits = children
        # A whole number past the range of floats may be half of a fraction that is within it.
        if (
            len(digits) > requests.LONG_NUMBER
            and digits.isdigit()
            and (value := _read_number(digits.value))
        ):
            span = span_of(sign or digits, digits)
            return requests.Number(-value if sign == "-" else value, f"{sign or ''}{digits}", span)
        return self.number([sign, digits, None, None])

    def formula(self, children: Children) -> Any:
        """Operands with signs between them, where * and / bind first."""
        first, last = children[0], children[-1]
        if (
            len(children) == 3
            and children[1] == "/"
            and type(first) is type(last) is requests.Number
        ):
            span = span_of(first, last)
            if not last.value:
                raise Error("this fraction divides by zero", "correct its denominator", span)
            return _number(first.value / last.value, f"{first.text}/{last.text}", span)
        terms, start = [], 0
        for at in range(1, len(children) + 1, 2):
            if at == len(children) or children[at] in "+-":
                terms += [_operations(children[start:at]) if at - start > 1 else children[start]]
                terms += children[at : at + 1]
                start = at + 1
        return _operations(terms) if len(terms) > 1 else terms[0]

    def enclosed(self, children: Children) -> Any:
        sign, inner = children[0], self.bracketed(children[1:])
        return self.signed([sign, inner]) if sign else inner

    def weight(self, children: Children) -> requests.Clause:
        word, column, kind = children
        return requests.Clause(word.value, (column, kind and kind.value), span_over(children))

    def entry(self, children: Children) -> requests.Entry:
        return requests.Entry(*children)

    def list(self, children: Children) -> requests.List:
        return requests.List(tuple(children[1:-1]), span_of(children[0], children[-1]))

    def row(self, children: Children) -> requests.Row:
        *labels, cells, cases = children
        return requests.Row(tuple(labels), cells, span_of(children[0], cases or cells), cases)

    def only_row(self, children: Children) -> tuple[requests.Row]:
        return (self.row(children),)

    def table(self, children: Children) -> Any:
        return children[0]

    def plain_table(self, children: Children) -> requests.PlainTable:
        [token] = children
        return requests.PlainTable(token.value, span_of(token, token))

    def cause(self, children: Children) -> requests.Cause:
        variable, state, cells = children
        return requests.Cause(variable, state, cells, span_of(variable, cells))

    def equal(self, children: Sequence[Name]) -> requests.Equal:
        variable, state = children
        return requests.Equal(variable, state, (variable.span[0], state.span[1]))

    def unequal(self, children: Children) -> requests.Not:
        equal = self.equal(children)
        return requests.Not(equal, equal.span)

    def member(self, children: Children) -> requests.Event:
        variable, negated, states = children
        member = requests.Member(variable, states, span_of(variable, states[-1]))
        return requests.Not(member, member.span) if negated else member

    def threshold(self, children: Children) -> requests.Threshold:
        variable, sign, number = children
        if sign == "==":
            hint = "use a single = for a state, as in P(A | G=1)"
            raise Error("'==' cannot stand here", hint, span_of(sign, sign))
        return requests.Threshold(variable, sign.value, number, span_of(variable, number))

    def count(self, children: Children) -> requests.Count:
        word, count, *parts, close = children
        if not count.isdigit() or len(count) > 15:
            hint = f"for example: {word} 2 of (A=yes, B=yes, C=yes)"
            raise Error(f"{word} needs a whole number of events", hint, span_of(count, count))
        return requests.Count(word.value, int(count), tuple(parts), span_of(word, close))

    def negation(self, children: Children) -> requests.Event:
        event: requests.Event = children[-1]
        span = span_of(children[0], event)
        # Any run of `not` is one or two: `not not X=x` still differs from observing X.
        return requests.Not(requests.Not(event, span) if len(children) % 2 else event, span)

    def conjunction(self, children: Children) -> requests.Junction:
        return _junction("and", children)

    def disjunction(self, children: Children) -> requests.Junction:
        return _junction("or", children)

    def likelihood(self, children: Children) -> requests.Likelihood:
        variable, weights = children
        return requests.Likelihood(variable, weights, span_of(variable, weights))

    def do(self, children: Children) -> requests.Do:
        word, settings, close = children
        return requests.Do(settings, span_of(word, close))

    def group(self, children: Children) -> requests.Group:
        [names] = children
        return requests.Group(names, span_of(names[0], names[-1]))

    def call(self, children: Children) -> requests.Call:
        function, left, right, close = children
        word = "P" if function == "Pr" else function.value
        if word not in FUNCTIONS:
            raise unknown_function(function, span_of(function, function))
        return requests.Call(word, left or (), right or (), span_of(function, close))

    def logarithm(self, children: Children) -> requests.Logarithm:
        function, argument, close = children
        return requests.Logarithm(function.value, argument, span_of(function, close))

    def bracketed(self, children: Children) -> Any:
        return children[1]._replace(span=span_of(children[0], children[2]))

    def signed(self, children: Children) -> requests.Operations:
        *signs, term = children
        span = span_of(signs[0], term)
        sign = requests.Number(Fraction((-1) ** signs.count("-")), "", span)
        return requests.Operations(sign, (("*", term),), span)
