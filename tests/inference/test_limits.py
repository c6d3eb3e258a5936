"""Work is within its limits, or refused before it is done."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from models import session_of
from pytest import approx

import bnql


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_predict_takes_memory_linear_in_the_states():
    session = bnql.Session(memory="100M")
    session.add_variable("Z", range(30_000))
    session.add_variable("A")
    chances = np.linspace(0, 1, 30_000)
    session.add_cpt("Z", [], np.full(30_000, 1 / 30_000))
    session.add_cpt("A", ["Z"], np.column_stack([1 - chances, chances]))

    def predict():
        found = session.predict("A", {"Z": ["5", "7", None]})
        assert found[:, 1] == approx([chances[5], chances[7], 0.5])

    assert peak_bytes(predict) < 50e6


def test_exact_is_refused_before_a_wide_table_becomes_fractions():
    roots = [f"X{number}" for number in range(17)]
    priors = "".join(f"cpt {root} = [0.5, 0.5];" for root in roots)
    names = ", ".join(roots)
    source = f"var Y, {names}; {priors} cpt Y | {names} {{ else: [0.3, 0.7] }}"
    first, second = (session_of(source, max_cost=1000) for _ in range(2))

    def ask(session):
        with pytest.raises(bnql.TooExpensive):
            session.query("P(Y=1) exact")

    ask(first)  # so that no import is measured
    assert peak_bytes(lambda: ask(second)) < 1e6


def test_a_chosen_cost_limit_bounds_all_the_rows_of_a_statement():
    pairs = {f"C{a}{b}": f"R{a}, R{b}" for a, b in combinations(range(10), 2)}
    source = "".join(f"var R{root}; cpt R{root} = [0.5, 0.5];" for root in range(10))
    for child, parents in pairs.items():
        source += f"var {child}; cpt {child} | {parents} {{ 0, 0: [0.8, 0.2]; else: [0.4, 0.6] }};"
    rows = {
        name: cells for name, cells in session_of(source).sample(3000, 1).items() if name in pairs
    }
    session = session_of(source, max_cost=1e5)
    first = {name: cells[:1] for name, cells in rows.items()}
    alone = session.posterior("R0", evidence={name: cell for name, [cell] in first.items()})
    assert session.predict("R0", first)[0] == approx(alone.values)
    for statement in (lambda: session.predict("R0", rows), lambda: session.fit(rows)):
        with pytest.raises(bnql.TooExpensive, match="over the limit of 100,000"):
            statement()
