"""predict, fit and sample against enumeration, on random models."""

import math
from collections import Counter
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import session_of
from oracle import Event, Oracle, key_of
from pytest import approx

import bnql

seeds = st.integers(0, 2**32).map(Random)
flags = st.booleans()
pytestmark = pytest.mark.filterwarnings("ignore::bnql.Warning")


@pytest.fixture(params=["one plan", "by column", "by blanks"])
def grouping(request, with_costs):
    with_costs(
        row_plan=1e9 if request.param == "one plan" else 1e-12,
        hopeless_row=0.0 if request.param == "by blanks" else 1e30,
    )


def cells_of(row):
    return [
        Event(f"{name}={state}", lambda world, n=name, s=state: world[n] == s, name)
        for name, state in row.items()
        if state
    ]


def columns_of(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


@given(seeds, flags, flags)
def test_predict_matches_row_by_row(grouping, engine_path, rng, factors, extreme):
    oracle = Oracle(rng, gates=True, factors=factors, extreme=extreme, most=5)
    session, targets = session_of(oracle.source), oracle.some(oracle.names, 1, 2)
    standing = oracle.evidence(rich=True)[-1:]
    session.run("".join(f"observe {finding.text}" for finding in standing))
    blanks = {name: rng.choice([0, 0.3, 1]) for name in oracle.some(oracle.names, 1, 5)}
    rows = [
        {
            name: None if rng.random() < share else rng.choice(oracle.states[name])
            for name, share in blanks.items()
        }
        for _ in range(6)
    ]
    results = session.predict(targets, columns_of(rows))
    for number, row in enumerate(rows):
        cells = cells_of({name: state for name, state in row.items() if name not in targets})
        about = [{name for name in oracle.names if name in finding.text} for finding in standing]
        replaced = about and len(about[0]) == 1 and about[0] <= {cell.fixes for cell in cells}
        findings = cells if replaced else cells + standing
        for target in targets:
            if oracle.total(findings):
                expected = list(map(float, oracle.posterior([target], findings).values()))
                assert results[target][number] == approx(expected, abs=1e-12)
            else:
                assert np.isnan(results[target][number]).all()


@settings(max_examples=60)
@given(seeds, flags, flags)
def test_samples_follow_the_posterior(engine_path, rng, factors, extreme):
    oracle = Oracle(rng, gates=True, factors=factors, extreme=extreme, most=5)
    session, findings, count = session_of(oracle.source), oracle.evidence(rich=True), 4000
    session.run("observe " * bool(findings) + ", ".join(finding.text for finding in findings))
    if not oracle.total(findings):
        with pytest.raises(bnql.ImpossibleEvidence):
            session.sample(count)
        return
    drawn = Counter(zip(*session.sample(count, seed=1).values()))
    for key, chance in oracle.posterior(oracle.names, findings).items():
        spread = math.sqrt(count * chance * (1 - chance))
        assert abs(drawn[key] - count * chance) <= 5 * spread + 2 * bool(chance)


def rows_from(oracle, count):
    rng = oracle.rng
    worlds, weights = zip(*oracle.worlds([]))
    blanks = {name: rng.choice([0, 0.3]) for name in oracle.some(oracle.names, 1, 5)}
    chosen = rng.choices(worlds, list(map(float, weights)), k=count)
    return [
        {
            name: None if at and rng.random() < share else world[name]
            for name, share in blanks.items()
        }
        for at, world in enumerate(chosen)
    ]


@settings(max_examples=60)
@given(seeds, st.sampled_from([0, 0.5]))
def test_em_climbs_to_a_fixed_point_of_the_expected_counts(grouping, rng, prior):
    oracle = Oracle(rng, gates=True, most=4)
    session, rows = session_of(oracle.source), rows_from(oracle, 12)
    report = session.fit(columns_of(rows), prior=prior, only=oracle.names)
    assert all(after >= before - 1e-9 for before, after in pairwise(report.history))

    tables = [session.workspace.model.variable(name) for name in report.fitted]
    tables = [session.workspace.model.tables[variable.index] for variable in tables]
    allowed, before = {}, {}
    for table in tables:
        parents = [parent.name for parent in table.parents]
        for key, estimates in zip(oracle.combinations(parents), table.rows):
            live, _ = oracle.rows[table.child.name, *sorted(zip(parents, key))]
            allowed[table, key] = np.array(live) > 0
            before[table, key] = np.array(live, float)
            assert not estimates[~allowed[table, key]].any()
            live[:] = estimates.tolist()
    chances = [float(oracle.total(cells_of(row))) for row in rows]
    assert report.log_likelihood == approx(sum(map(math.log, chances)), abs=1e-9)

    for table in tables if report.converged else ():
        family = [*(parent.name for parent in table.parents), table.child.name]
        counts = Counter()
        for row, chance in zip(rows, chances):
            for world, weight in oracle.worlds(cells_of(row)):
                counts[key_of(world, family)] += float(weight) / chance
        for key, estimates in zip(oracle.combinations(family[:-1]), table.rows):
            cells = np.array([counts[*key, state] for state in table.child.states], float)
            cells += prior * table.child.size * before[table, key]
            cells *= allowed[table, key]
            if cells.sum() > 0.01:
                assert estimates == approx(cells / cells.sum(), abs=2e-3)
