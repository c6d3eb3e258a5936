"""A sample takes the same simplifications as any other question."""

from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from models import session_of
from oracle import Oracle

import bnql


@settings(max_examples=settings().max_examples // 2)
@given(st.randoms(use_true_random=True))
def test_a_simplified_sample_follows_the_posterior(monkeypatch, rng):
    monkeypatch.setattr("bnql.inference.preparing._is_hard", lambda *_: True)
    oracle = Oracle(rng, gates=True, factors=True)
    findings = oracle.evidence(rich=True)
    if findings and oracle.total(findings):
        session = session_of(f"{oracle.source}\nobserve {', '.join(one.text for one in findings)}")
        rows = session.sample(4000, seed=1)
        counts = Counter(zip(*map(rows.get, oracle.names)))
        for states, chance in oracle.posterior(oracle.names, findings).items():
            spread = 6 * float(4000 * chance) ** 0.5 + 3 * bool(chance)
            assert abs(counts[states] - 4000 * chance) <= spread


def test_a_grid_that_zeros_make_easy_can_be_sampled():
    session, rng, side = bnql.Session(max_cost=1e8), np.random.default_rng(0), 30
    for row, column in np.ndindex(side, side):
        above = [f"x{r}_{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        shape = [2] * len(above)
        ones = np.where(rng.random(shape) < 0.9, rng.integers(2, size=shape), rng.random(shape))
        session.add_variable(f"x{row}_{column}")
        session.add_cpt(f"x{row}_{column}", above, np.stack([1 - ones, ones], axis=-1))
    last = f"x{side - 1}_{side - 1}"
    session.observe({last: int(session.posterior(last).values.argmax())})
    rows = session.sample(20, seed=1)
    for name in rows:
        table = session.cpt(name)
        assert all(table[cells] > 0 for cells in zip(*map(rows.get, table.states)))
