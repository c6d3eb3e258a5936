"""The scikit-learn estimator."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import bnql
from bnql.sklearn import Classifier

COLUMNS = {
    "colour": ["red", "red", None, "blue", "blue", "green"] * 10,
    "size": [None if row % 7 == 0 else row % 6 + row / 100 for row in range(60)],
    "count": [1, 1, 2, 2, 3, None] * 10,
    "ripe": [True, True, False, True, False, False] * 10,
}
LABELS = ["a", "a", "a", "b", "b", "b"] * 10


@pytest.mark.filterwarnings("ignore:no value of")
@parametrize_with_checks([Classifier(method="tan")])
def test_the_estimator_checks_pass(estimator, check):
    check(estimator)


def test_columns_must_be_those_of_fit():
    check_dataframe_column_names_consistency("Classifier", Classifier(method="naive"))


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype({"colour": "category", "count": "category"}),
        pd.DataFrame(COLUMNS, index=pd.Index(LABELS, name="leak")),
        pd.DataFrame(COLUMNS).set_axis(range(4), axis=1),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"colour": pl.Categorical}),
        pd.DataFrame(COLUMNS).to_numpy(),
        list(zip(*COLUMNS.values())),
    ],
)
def test_any_table_gives_what_learn_gives(X):
    session = bnql.learn(COLUMNS | {"y": LABELS}, target="y", method="naive", weight=False)
    fitted = Classifier(method="naive").fit(X, LABELS)
    assert fitted.predict_proba(X) == pytest.approx(session.predict("y", COLUMNS))


def test_an_unseen_value_is_a_blank():
    fitted = Classifier(method="naive").fit(pd.DataFrame(COLUMNS), LABELS)
    rows = [["pink", "big", 9, "maybe"], [None] * 4, ["pink", 0.1, 9, True], [None, -5, None, True]]
    with pytest.warns(bnql.Warning, match="no value of co"):
        chances = fitted.predict_proba(pd.DataFrame(rows, columns=list(COLUMNS)))
    assert chances[:2] == pytest.approx(0.5)
    assert chances[2] == pytest.approx(chances[3]) and chances[2, 0] > 0.9


@pytest.mark.parametrize(
    "labels",
    [["NA", "?", ""], ["a", "A", " a"], [True, False], [10, 9, -1], [2.0, 1.0], list(range(40))],
)
def test_labels_come_back_as_they_were(labels):
    X, y = [[f"v{at}"] for at in range(len(labels))] * 5, labels * 5
    fitted = Classifier(method="naive").fit(X, y)
    assert fitted.classes_.tolist() == sorted(labels)
    assert fitted.predict(X).tolist() == y


def test_a_weight_is_so_many_rows():
    X, y, weights = pd.DataFrame(COLUMNS), np.array(LABELS), np.arange(60) % 4
    repeated = Classifier().fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    weighted = Classifier().fit(X, y, weights)
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X))


def test_features_may_have_any_names():
    X = pd.DataFrame(COLUMNS).set_axis(["y", " y", "sample_weight", ""], axis=1)
    fitted = Classifier(method="naive").fit(X, LABELS, np.ones(60))
    plain = Classifier(method="naive").fit(X.to_numpy(), LABELS)
    assert fitted.predict_proba(X) == pytest.approx(plain.predict_proba(X.to_numpy()))


def test_a_skipped_feature_is_named():
    X = pd.DataFrame({"id": range(60)})
    with pytest.warns(bnql.Warning, match=r"skipped id \(an id\)"):
        Classifier(method="naive").fit(X, LABELS)
    assert Classifier(ignore="id").fit(X, LABELS).predict_proba(X) == pytest.approx(0.5)


def test_it_pickles_clones_and_shows_its_session():
    X = pd.DataFrame(COLUMNS)
    fitted = Classifier(method="naive", bins=3).fit(X, pd.Series(LABELS, name="kind"))
    assert set(fitted.session_.edges) == {("kind", name) for name in COLUMNS}
    for twin in pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(X, LABELS):
        assert twin.predict_proba(X) == pytest.approx(fitted.predict_proba(X))


def test_it_is_cross_validated_in_a_pipeline():
    y = np.arange(90) % 2
    X = np.random.default_rng(0).normal(8 * y, size=(2, 90)).T
    assert cross_val_score(make_pipeline(StandardScaler(), Classifier()), X, y, cv=3).min() > 0.9


@pytest.mark.parametrize(
    ("settings", "y", "weight", "message"),
    [
        ({"method": "tam"}, LABELS, None, "no method tam"),
        ({}, [None, *LABELS[1:]], None, "y has blanks"),
        ({}, LABELS, -1, "a weight cannot be"),
    ],
)
def test_a_refused_fit_leaves_no_model(settings, y, weight, message):
    X = pd.DataFrame(COLUMNS)
    fitted = Classifier(method="naive").fit(X, LABELS).set_params(**settings)
    with pytest.raises(ValueError, match=message):
        fitted.fit(X, y, weight)
    with pytest.raises(NotFittedError):
        fitted.predict(X)


def test_the_attribute_says_what_to_install():
    code = "import sys, bnql; sys.modules['sklearn'] = None; bnql.sklearn"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: bnql.sklearn needs scikit-learn" in run.stderr
    assert not hasattr(bnql, "sklean")
