"""A learned network as a scikit-learn estimator."""

from collections.abc import Collection
from typing import Any, Self

import narwhals
import numpy as np
import pyarrow as pa

from bnql.commands.arguments import Arcs, NameList
from bnql.data.binning import Binner
from bnql.data.cells import UNKNOWN, Coder, plain_text
from bnql.data.encoded import codes_of
from bnql.data.frames import columns_of_frame
from bnql.engine.arrays import Array
from bnql.engine.isolation import isolated
from bnql.errors import Error
from bnql.learning.structure import Method
from bnql.model.cases import BLANK, Cases
from bnql.model.variable import Variable, is_missing
from bnql.questions.prediction import Predictor
from bnql.session import Session, warn
from bnql.spelling import listing, spell_name

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_array, check_consistent_length, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "bnql.sklearn needs scikit-learn 1.6 or later; install it, or BNQL's extra `sklearn`"
    ) from error

__all__ = ["Classifier"]


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts with a Bayesian network. The parameters are those of `bnql.learn`.

    Features may be text, categories, numbers or blanks. A value that `fit` did not see is a blank.
    After `fit`, `session_` holds the network, `target_` names the class variable in it, and
    `report_` says what was learned.
    """

    def __init__(
        self,
        *,
        method: Method | None = None,
        bins: int | None = None,
        ignore: NameList | None = None,
        require: Arcs | None = None,
        forbid: Arcs | None = None,
        max_parents: int | None = None,
    ) -> None:
        self.method = method
        self.bins = bins
        self.ignore = ignore
        self.require = require
        self.forbid = forbid
        self.max_parents = max_parents

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "session_")

    @isolated
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A row counts as `sample_weight` cases."""
        if hasattr(self, "session_"):
            delattr(self, "session_")  # a fit that fails must not leave half of two models
        X = _checked(X, self)
        validate_data(self, X, y, skip_check_array=True)
        rows = dict(zip(self._feature_names(), _columns(X), strict=True))
        name = getattr(y, "name", None)
        target = _unused(plain_text(name) if isinstance(name, str) else "", "y", rows)
        classes, codes = _classes(y)
        check_consistent_length(X, codes)
        states = [str(one) or '""' for one in classes]
        rows[target] = pa.array(states).take(codes)
        weight: str | bool = False
        if sample_weight is not None:
            weight = _unused("", "sample_weight", rows)
            rows[weight] = _weights(sample_weight, len(codes))
        session = Session()
        try:
            # Declared, so that the states follow `classes_` and none is cut or read as a blank.
            session.add_variable(target, states)
            settings = {one: getattr(self, one) for one in Classifier._get_param_names()}
            report = session.learn(
                rows,
                target=target,
                weight=weight,
                weight_kind="counts" if weight else None,
                **settings,
            )
        except Error as error:
            raise ValueError(str(error)) from error
        if skipped := [f"{spell_name(one)} ({why})" for one, why in report.skipped.items()]:
            warn(
                "warning", f"skipped {listing(skipped)}; drop such columns, or list them in ignore"
            )
        session.workspace.journal.clear()
        self.classes_, self.target_, self.report_, self.session_ = classes, target, report, session
        return self

    @isolated
    def predict_proba(self, X: Any) -> Array:
        """Return an array of rows by `classes_`."""
        check_is_fitted(self)
        X = _checked(X, self)
        validate_data(self, X, reset=False, skip_check_array=True)
        view = self.session_.workspace.view
        names, cells, count = columns_of_frame(dict(zip(self._feature_names(), _columns(X))))
        evidence = {
            variable.index: _codes(variable, cells(at))
            for at, name in enumerate(names)
            if (variable := view.model.by_name.get(name))
        }
        target = view.model.variable(self.target_)
        predictor = Predictor(view, [target], view.limits.allowance())
        return predictor(Cases(evidence, count))[0]

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _feature_names(self) -> list[str]:
        """Return those of their variables."""
        written = getattr(self, "feature_names_in_", [""] * self.n_features_in_)
        names: dict[str, None] = {}
        for at, name in enumerate(written):
            names[_unused(plain_text(name), f"x{at}", names)] = None
        return list(names)


def _unused(name: str, default: str, taken: Collection[str]) -> str:
    name = name or default
    while name in taken:
        name += "_"
    return name


def _checked(X: Any, estimator: Classifier) -> Any:
    """A frame stays one, so that each column keeps its own type."""
    if narwhals.dependencies.is_into_dataframe(X):
        if not all(shape := X.shape):
            raise ValueError(f"X needs at least one row and one column, but its shape is {shape}")
        return X
    return check_array(
        X, dtype=None, ensure_all_finite="allow-nan", estimator=estimator, input_name="X"
    )


def _columns(X: Any) -> list[Any]:
    return list(X.T) if isinstance(X, np.ndarray) else list(narwhals.from_native(X).iter_columns())


def _classes(y: Any) -> tuple[Array, Array]:
    """Return the distinct labels, and each row's position among them."""
    labels = column_or_1d(y, warn=True)
    if labels.dtype == object and any(map(is_missing, labels)):
        raise ValueError("y has blanks; leave out the rows that have no class")
    check_array(labels, dtype=None, ensure_2d=False, input_name="y")
    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def _weights(sample_weight: Any, count: int) -> Array:
    weights = np.asarray(sample_weight, float)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {count} rows")
    if not weights.any():
        raise ValueError("every sample_weight is zero")
    return np.full(count, weights)


def _codes(variable: Variable, cells: Any) -> Array:
    """A value that fits no state is a blank."""
    if variable.scale is None:
        codes = codes_of(Coder(variable, variable.name, is_learned=True), cells)
    else:
        codes = Binner(variable, variable.name, points_in_doubt=False).column_codes(cells)
    if codes.max() <= BLANK and codes.min() == UNKNOWN:
        warn("warning", f"no value of {variable} is one that fit saw, so the column is not used")
    return np.asarray(np.maximum(codes, BLANK))
