"""The public home of the scikit-learn estimator."""

from bnql.fronts.classifier import Classifier

__all__ = ["Classifier"]
