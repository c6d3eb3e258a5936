"""Numbers as strict JSON can hold them."""

import math
from typing import Any

import numpy as np

from bnql.engine.arrays import Array
from bnql.spelling import spell_fraction


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def nested(values: Array) -> Any:
    is_finite = np.isfinite(values)
    return (values if is_finite.all() else np.where(is_finite, values, np.array(None))).tolist()


def fractions(values: Array | None) -> Any:
    spell = np.frompyfunc(lambda one: None if one is None else spell_fraction(one), 1, 1)
    return np.asarray(spell(values), dtype=object).tolist()
