"""Answers as tidy pandas frames. They are never abridged."""

from collections.abc import Mapping, Sequence
from functools import singledispatch
from importlib import import_module
from typing import Any

import numpy as np

from bnql.answers.answer import Answer
from bnql.answers.assignment import Assignment
from bnql.answers.assignments import Assignments
from bnql.answers.information_values import UtilityTable
from bnql.answers.learned import LearnedArc, LearnReport
from bnql.answers.marginals import Marginals
from bnql.answers.number import Number
from bnql.answers.plans.explanation import Explanation
from bnql.answers.policy import Policy
from bnql.answers.ranking import Ranking
from bnql.answers.reasons import Reasons
from bnql.answers.summaries import ModelSummary, Rows, UtilitySummary, VariableSummary
from bnql.answers.sweep import Sweep
from bnql.answers.table import Table
from bnql.engine.arrays import Array
from bnql.errors import Error
from bnql.model.variable import Variable, combinations

Columns = dict[str, Any]


def frame_of(answer: Answer) -> Any:
    try:
        pandas = import_module("pandas")
    except ImportError:
        raise Error("to_pandas needs pandas", "run pip install pandas") from None
    return pandas.DataFrame(columns_of(answer))


def _of_records(records: Sequence[Mapping[str, Any]], first: Sequence[str]) -> Columns:
    names = dict.fromkeys([*first, *(name for record in records for name in record)])
    return {name: [record.get(name) for record in records] for name in names}


def _states(axes: Sequence[Variable]) -> Columns:
    """Every combination, the last variable changing fastest."""
    rows, columns = np.arange(combinations(axes)), {}
    stride = len(rows)
    for variable in axes:
        stride //= variable.size
        states = np.array(variable.states, dtype=object)
        columns[variable.name] = states[rows // stride % variable.size]
    return columns


def _with_numbers(
    columns: Columns, probability: Any, exact: Any = None, answer: Any = None
) -> Columns:
    title = "utility" if isinstance(answer, UtilityTable | UtilitySummary) else "probability"
    for name, numbers in {title: probability, "exact": exact, **_bounds(answer)}.items():
        while name in columns:  # a variable has that name
            name += "_"
        if numbers is not None:
            columns[name] = numbers
    return columns


def _bounds(answer: Any) -> Columns:
    sides = ("lower", "upper") if answer is not None and answer.approximate else ()
    return {side: np.ravel(getattr(answer, side)) for side in sides}


@singledispatch
def columns_of(answer: Answer) -> Columns:
    """Unless a kind has more to say, one row of its JSON fields."""
    return _of_records([{"query": answer.query, **answer.fields()}], ())


@columns_of.register
def _number(answer: Number) -> Columns:
    exact = {} if answer.exact is None else {"exact": [answer.exact]}
    return {
        "query": [answer.query],
        "value": [answer.value],
        "log10": [answer.log10],
        **exact,
        **_bounds(answer),
    }


@columns_of.register
def _table(answer: Table) -> Columns:
    exact = None if answer.exact is None else answer.exact.ravel()
    return _with_numbers(_states(answer.axes), answer.values.ravel(), exact, answer)


@columns_of.register
def _policy(answer: Policy) -> Columns:
    records = [
        {"decision": one.decision, "when": rule.when, "option": option, "utility": utility}
        | {"chosen": option == rule.choose}
        | ({} if rule.exact is None else {"exact": rule.exact[option]})
        for one in answer.decisions
        for rule in one.rules
        for option, utility in rule.utilities.items()
    ]
    return _of_records(records, ("decision", "when", "option", "utility", "chosen"))


@columns_of.register
def _marginals(answer: Marginals) -> Columns:
    records = [
        {"variable": name, "state": state, "probability": table.values[at]}
        | ({} if table.exact is None else {"exact": table.exact[at]})
        | {side: bounds[at] for side, bounds in _bounds(table).items()}
        for name, table in answer.items()
        for at, state in enumerate(table.states[name])
    ]
    return _of_records(records, ("variable", "state", "probability"))


@columns_of.register
def _assignment(answer: Assignment) -> Columns:
    states = {name: [state] for name, state in answer.states.items()}
    exact = None if answer.exact is None else [answer.exact]
    return _with_numbers(states, [answer.probability], exact, answer)


@columns_of.register
def _assignments(answer: Assignments) -> Columns:
    rows = list(map(_assignment, answer.items))
    return {name: [row[name][0] for row in rows] for name in rows[0]}


@columns_of.register
def _ranking(answer: Ranking) -> Columns:
    columns = _of_records([item.fields() for item in answer.items], ("variable",))
    columns.pop("value", None)
    columns["value"] = [item.value for item in answer.items]
    if columns.pop("exact", None):
        columns["exact"] = [item.exact for item in answer.items]
    return columns


@columns_of.register
def _reasons(answer: Reasons) -> Columns:
    return _ranking(answer) | {"ratio": [item.ratio for item in answer.items]}


@columns_of.register
def _sweep(answer: Sweep) -> Columns:
    columns = {"value": answer.values} | ({"exact": answer.exact} if answer.exact else {})
    return {answer.parameter + "_" * (answer.parameter in columns): answer.points, **columns}


@columns_of.register
def _explanation(answer: Explanation) -> Columns:
    records = [
        {"pass": number, "step": at, "variable": step.variable, "scope": step.scope}
        | ({} if answer.answer is None else {"values": step.values})
        for number, one in enumerate(answer.passes, start=1)
        for at, step in enumerate(one.steps, start=1)
    ]
    return _of_records(records, ("pass", "step", "variable", "scope"))


@columns_of.register
def _model(answer: ModelSummary) -> Columns:
    records = [{"variable": one.variable.name, **one.fields()} for one in answer.outlines]
    return _of_records(records, ("variable", "states", "parents", "table"))


def _flat(table: Rows) -> Array:
    """NaN where a row is impossible."""
    values = table.values.astype(float)
    if table.impossible is not None:
        values[table.impossible] = np.nan
    return values.ravel()


@columns_of.register
def _variable(answer: VariableSummary) -> Columns:
    variable, table = answer.outline.variable, answer.table
    if not isinstance(table, Rows):
        return _of_records([answer.fields()], ())
    return _with_numbers(_states([*table.variables, variable]), _flat(table))


@columns_of.register
def _utility(answer: UtilitySummary) -> Columns:
    return _with_numbers(_states(answer.table.variables), _flat(answer.table), answer=answer)


@columns_of.register
def _learned(answer: LearnReport) -> Columns:
    return _of_records([arc._asdict() for arc in answer.arcs], LearnedArc._fields)
