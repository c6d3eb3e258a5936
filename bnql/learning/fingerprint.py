"""Recognising rows that a table was just fitted to, in whatever order they come."""

from zlib import crc32

import numpy as np

from bnql.model.cases import BLANK, SEQUENCE, STEP, Cases
from bnql.model.network import Model
from bnql.model.nodes.node import Fingerprint

_ODD = 0x9E3779B97F4A7C15


def fingerprint_of(cases: Cases, model: Model) -> Fingerprint:
    """`model` has the variables that the columns stand for."""
    keys, tallies = np.zeros(cases.count, np.uint64), {}
    for variable in model.variables:
        codes = cases.columns.get(variable.index, np.full(cases.count, BLANK, np.int8)) + 1
        tally = np.bincount(codes, cases.weights, variable.size + 1)[1:]
        tallies[variable.name, variable.states] = crc32(tally.astype(np.float32).tobytes())
        draws = np.random.PCG64(crc32(ascii(variable.name).encode())).random_raw(variable.size + 1)
        keys += np.asarray(draws).take(codes)
    for column in (SEQUENCE, STEP):
        if column in cases.columns:
            keys = keys * _ODD + cases.columns[column].astype(np.uint64)
    keys ^= keys >> 31
    keys *= _ODD
    keys ^= keys >> 29
    if cases.weights is not None:
        is_whole = (cases.weights % 1 == 0) & (cases.weights < 2**63)
        keys[is_whole] *= cases.weights[is_whole].astype(np.uint64)
    return Fingerprint(int(keys.sum()), tallies)


def are_same_rows(old: Fingerprint, new: Fingerprint) -> bool:
    """If variables have come or gone since, the tallies of those that are left decide."""
    if old.tallies.keys() == new.tallies.keys():
        return old == new
    return all(new.tallies.get(column, tally) == tally for column, tally in old.tallies.items())
