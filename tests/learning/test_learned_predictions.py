import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnql
from bnql.errors import Error
from bnql.learning.bins import binned, cut_points
from bnql.learning.choosing import learn_network
from bnql.learning.folds import stratified_folds
from bnql.learning.metrics import measure
from bnql.learning.rules import Allowed, Rules
from bnql.learning.sample import Column, sample_of
from bnql.learning.trial import Trainer, Trial

seeded = settings(max_examples=60, deadline=None, derandomize=True)


def taken(columns, rows):
    return {
        name: Column(one.codes[rows], one.size) if isinstance(one, Column) else one[rows]
        for name, one in reversed(columns.items())
    }


def tables_of(learned):
    counts, tables = learned.counts(), {}
    for name, parents in learned.structure.parents.items():
        sizes = [counts[one].shape[1] for one in parents]
        rows = counts[name] + learned.leaning(name)(counts[name], sizes)
        tables[name] = (rows / rows.sum(axis=1, keepdims=True)).reshape(*sizes, -1)
    return tables


def enumerated(tables, parents, cells, target):
    """The target's posterior in each row, from the whole joint table."""
    axis = {name: at for at, name in enumerate(tables)}
    operands = [(tables[name], [axis[one] for one in (*parents[name], name)]) for name in tables]
    operands.append((np.ones(len(cells[target].codes)), [len(axis)]))
    for name, (codes, size) in cells.items():
        if name != target:
            operands.append(
                (np.vstack([np.eye(size), np.ones(size)])[codes], [len(axis), axis[name]])
            )
    joint = np.einsum(*sum(operands, ()), [len(axis), axis[target]])
    return joint / joint.sum(axis=1, keepdims=True)


def predicted(learned, columns, target):
    cells = {**columns, **{name: binned(columns[name], at) for name, at in learned.cuts.items()}}
    return enumerated(tables_of(learned), learned.structure.parents, cells, target)


def test_bins_have_round_ends():
    assert cut_points(np.arange(1.0, 101), 2) == [50]
    assert cut_points(np.arange(1.0, 101), 5) == [20, 40, 60, 80]
    assert cut_points(np.linspace(0.99, 1.01, 999), 4) == [0.995, 1, 1.005]
    assert binned(np.array([-np.inf, 49.5, 50, 1e9, np.nan]), [50]).codes.tolist() == [
        0,
        0,
        1,
        1,
        -1,
    ]


@pytest.mark.parametrize("common", [0, 10, 20])
def test_a_common_value_has_its_own_bin(common):
    values = np.array([common] * 79 + list(range(21)), float)
    codes, size = binned(values, cut_points(values, 5))
    assert size == 5 and set(values[codes == codes[0]]) == {common}


@seeded
@given(
    st.lists(st.tuples(st.floats() | st.integers(0, 5).map(float), st.integers(0, 4)), max_size=30),
    st.integers(1, 7),
)
def test_no_bin_is_empty_and_weights_are_repeats(rows, bins):
    values, weights = np.array([row[0] for row in rows]), np.array([row[1] for row in rows], int)
    cuts, repeated = cut_points(values, bins, weights), values.repeat(weights)[::-1]
    assert cuts == cut_points(repeated, bins) == sorted(set(cuts))
    finite = repeated[np.isfinite(repeated)]
    assert set(binned(finite, cuts).codes) == set(range(min(bins, len(set(finite)))))


def test_folds_deal_each_case_once_and_each_class_evenly():
    rng = np.random.default_rng(0)
    columns = {"y": Column(rng.integers(-1, 3, 40), 3), "x": rng.permutation(40) / 2}
    weights = rng.integers(0, 9, 40)
    folds = stratified_folds(columns, "y", 4, weights)
    assert np.array_equal(sum(one.held_out for one in folds), weights * (columns["y"].codes >= 0))
    assert all(np.array_equal(sum(one), weights) for one in folds)
    counts = np.array([np.bincount(columns["y"].codes + 1, one.held_out) for one in folds])
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1
    rows = rng.permutation(np.arange(40).repeat(weights))
    for one, other in zip(folds, stratified_folds(taken(columns, rows), "y", 4)):
        assert np.array_equal(one.held_out, np.bincount(rows, other.held_out, 40))
    with pytest.raises(Error, match="999 folds"):
        stratified_folds(columns, "y", 999)


def test_metrics_by_hand():
    second = np.array([0.2, 0.6, 0.6, 0.0, 0.9])
    found = measure(
        np.c_[1 - second, second], np.array([0, 0, 1, 1, -1]), np.array([3, 1, 1, 1, 5])
    )
    assert found.confusion.tolist() == [[3, 1], [1, 1]]
    loss, brier = -math.log(0.8**3 * 0.4 * 0.6 * 1e-15) / 6, 2 * (0.12 + 0.36 + 0.16 + 1) / 6
    assert (*found[:5], found.baseline) == pytest.approx((6, 4 / 6, loss, brier, 3.5 / 8, 4 / 6))


@pytest.mark.parametrize("blanks", [0.0, 0.3])
def test_trials_score_the_network_itself(blanks):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, (4, 60))
    codes[rng.random(codes.shape) < np.array([[blanks], [blanks], [0], [blanks]])] = -1
    names, sample = sample_of({at: Column(one, 3) for at, one in zip("abcd", codes)}, None)
    trainer = Trainer(sample, Allowed(Rules(), names, sample.sizes), 2, "bic")
    graph = [(), (0, 2), (0,), (1, 2)]
    tables = {child: trainer.table(child, parents, 4.0) for child, parents in enumerate(graph)}
    cells = {at: Column(one, 3) for at, one in sample.columns.items()}
    shares = enumerated(tables, graph, cells, 2)[np.arange(len(sample.weights)), sample.columns[2]]
    loss = Trial(trainer, sample).exact_loss(graph, 4.0)
    assert loss == pytest.approx(-sample.weights @ np.log(shares))


def mixed(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, rows)
    x = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(2 * y))
    return {"y": Column(y, 2), "x": x, "copy": x + 0, "noise": Column(rng.integers(-1, 3, rows), 3)}


def test_a_copied_column_is_not_counted_twice():
    learned, fresh = learn_network(mixed(600, 0), target="y"), mixed(3000, 1)
    for table in tables_of(learned).values():
        assert table.min() > 0 and np.allclose(table.sum(axis=-1), 1)
    ideal = 1 / (1 + np.exp(np.nan_to_num(2 - 2 * fresh["x"])))
    least = measure(np.c_[1 - ideal, ideal], fresh["y"].codes).log_loss
    assert measure(predicted(learned, fresh, "y"), fresh["y"].codes).log_loss < least + 0.035


def test_the_choice_follows_the_cases_alone():
    columns, rng = mixed(50, 2), np.random.default_rng(0)
    weights = rng.integers(0, 4, 50)
    one = learn_network(columns, weights, target="y")
    other = learn_network(
        taken(columns, rng.permutation(np.arange(50).repeat(weights))), target="y"
    )
    assert one[:3] == other[:3]
    assert all(np.array_equal(tables_of(one)[name], tables_of(other)[name]) for name in columns)


def test_noise_is_predicted_at_chance():
    rng = np.random.default_rng(0)
    columns = {name: Column(rng.integers(0, 2, 1400), 2) for name in "abcdey"}
    learned = learn_network(taken(columns, slice(400)), target="y")
    fresh = taken(columns, slice(400, None))
    found = measure(predicted(learned, fresh, "y"), fresh["y"].codes)
    assert abs(found.accuracy - 0.5) < 0.05 and found.log_loss < math.log(2) + 0.015


def test_a_target_that_no_single_column_predicts():
    a, b, c = np.array(list(product((0, 1), repeat=3)) * 20).T
    columns = {"a": Column(a, 2), "b": Column(b, 2), "c": Column(c, 2), "y": Column(a ^ b, 2)}
    learned = learn_network(columns, target="y")
    assert measure(predicted(learned, columns, "y"), a ^ b).log_loss < 0.02


@pytest.mark.parametrize("method", [None, "search", "tree", "naive", "tan"])
@pytest.mark.parametrize("rows", [1, 6])
@pytest.mark.parametrize("others", [0, 3])
def test_columns_with_nothing_to_learn(method, rows, others):
    columns = {
        "y": Column(np.arange(rows) % 2, 2),
        "empty": np.full(rows, np.nan),
        "constant": Column(np.zeros(rows, int), 1),
        "unseen": Column(np.full(rows, -1), 3),
    }
    columns = dict(list(columns.items())[: 1 + others])
    tables = tables_of(learn_network(columns, target="y", method=method))
    assert set(tables) == set(columns)
    assert all(np.allclose(table.sum(axis=-1), 1) for table in tables.values())


def test_a_blank_elsewhere_does_not_make_an_unseen_case_rarer():
    rows = {"A": ["x", "y"] * 50, "B": ["u", "v"] * 50, "C": [None, *"pq" * 49, "p"]}
    session = bnql.learn(rows, require=[("A", "B")], max_parents=1)
    del rows["C"]
    plain = bnql.learn(rows, require=[("A", "B")]).cpt("B")["x", "v"]
    assert session.cpt("B")["x", "v"] == pytest.approx(plain) and 0.25 / 51 < plain < 1 / 51
