"""Plans over the memory limit, in this process and on others."""

import pickle
import socket
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import AB, grid, session_of
from oracle import Oracle, call
from pytest import approx

import bnql

CORNER = "P(x0_0 | x11_11=1)"


@given(
    st.integers(0, 2**32).map(Random),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["P", "marginals", "map", "mpe"]),
)
def test_slices_add_up_to_enumeration(engine_path, rng, extreme, exact, function):
    oracle = Oracle(rng, gates=True, factors=rng.random() < 0.5, extreme=extreme)
    findings, targets = oracle.evidence(rich=True), oracle.some(oracle.names, 1, 2)
    query = call(function, targets, findings) + oracle.clauses() * (function != "map")
    if function == "mpe":
        targets = [name for name in oracle.names if name not in {one.fixes for one in findings}]
        query = call("mpe", [finding.text for finding in findings])
    query += " exact" * exact
    if not oracle.total(findings):
        return
    needed = session_of(oracle.source).explain(query).bytes
    try:
        answer = session_of(oracle.source, memory=int(needed * rng.uniform(0.6, 0.99))).query(query)
    except bnql.TooExpensive:
        return
    posterior = {key: float(one) for key, one in oracle.posterior(targets, findings).items()}
    if function == "P":
        assert answer.values.ravel() == approx(list(posterior.values()), rel=1e-11, abs=1e-300)
    elif function == "marginals":
        for name in targets:
            expected = list(map(float, oracle.posterior([name], findings).values()))
            assert answer[name].values == approx(expected, rel=1e-11, abs=1e-300)
    else:
        assert posterior[tuple(answer.states.values())] == approx(max(posterior.values()))
        if answer.probability is not None or function == "map":
            assert answer.probability == approx(max(posterior.values()))


def sliced_grid(**limits):
    session = grid(12, np.random.default_rng(0), memory="150K", **limits)
    assert session.explain(CORNER).passes[0].slices >= 4
    return session


@pytest.fixture(scope="module")
def whole():
    return grid(12, np.random.default_rng(0))


def test_every_question_is_sliced_to_the_same_answer(whole):
    seen, session = {"x11_11": 1}, grid(12, np.random.default_rng(0), memory="150K")
    for query in ("marginals(* | x11_11=1)", "mpe(x11_11=1)"):
        assert session.explain(query).passes[0].slices > 1
    for name, table in session.marginals(evidence=seen).items():
        assert table.values == approx(whole.posterior(name, evidence=seen).values, abs=1e-12)
    assert session.mpe(evidence=seen).states == whole.mpe(evidence=seen).states
    best = sliced_grid().map("x0_0", "x0_1", evidence=seen)
    assert best.probability == approx(whole.posterior("x0_0", "x0_1", evidence=seen).values.max())


def test_memory_stays_within_the_limit():
    query = "P(x0_0 | x16_16=1) order min_fill"
    unlimited, session = (grid(17, np.random.default_rng(0), memory=one) for one in ("8G", "4M"))
    assert unlimited.explain(query).bytes > 6 * session.explain(query).bytes
    tracemalloc.start()
    found = session.query(query)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20
    assert found.values == approx(unlimited.query("P(x0_0 | x16_16=1)").values, abs=1e-12)


def test_only_the_total_work_is_refused_and_trace_says_why_not():
    operations = sliced_grid().explain(CORNER).operations
    with pytest.raises(bnql.TooExpensive, match="allow more memory"):
        grid(12, np.random.default_rng(0), memory="150K", max_cost=operations - 1).query(CORNER)
    with pytest.raises(bnql.TooExpensive, match="runs in slices"):
        sliced_grid().trace(CORNER)


class Counting(ProcessPoolExecutor):
    tasks = with_tables = 0

    def submit(self, function, token, work, task):
        self.tasks += 1
        self.with_tables += work is not None
        return super().submit(function, token, work, task)


def test_any_executor_gets_the_tables_about_once_for_each_worker(whole):
    with Counting(2, mp_context=get_context("spawn")) as executor:
        session = grid(12, np.random.default_rng(0), memory="80K", executor=executor)
        assert session.query(CORNER).values == approx(whole.query(CORNER).values, abs=1e-12)
        assert executor.with_tables <= 4 < 32 <= executor.tasks
        assert pickle.loads(pickle.dumps(session)).query("P(x0_1)")
    with pytest.raises(bnql.Error, match="the executor failed"):
        session.query(CORNER)


def test_predictions_are_tasks_too():
    with ThreadPoolExecutor(2) as executor:
        found = session_of(AB, executor=executor).predict("A", {"B": ["y", "n"]})
    assert found[:, 0] == approx([27 / 41, 3 / 59])


def test_a_dask_cluster_that_loses_a_worker(whole, command):
    from distributed import Client, LocalCluster

    whole.save("grid.bnql")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        arguments = ["grid.bnql", "--memory", "150K", "-e", CORNER]
        assert (
            command(*arguments, "--scheduler", cluster.scheduler_address)[:2]
            == command(*arguments)[:2]
        )

        executor, victim = client.get_executor(pure=False), cluster.workers[0].pid
        submit, count = executor.submit, iter(range(10**6))

        def submit_and_kill(*task):
            if next(count) == 30:
                psutil.Process(victim).kill()
            return submit(*task)

        executor.submit = submit_and_kill
        session = grid(12, np.random.default_rng(0), memory="80K", executor=executor)
        assert session.query(CORNER).values == approx(whole.query(CORNER).values, abs=1e-12)
        assert next(count) > 30
        rows = whole.sample(500, seed=1)
        rows = {name: rows[name] for name in ("x0_1", "x1_0", "x2_2")}
        assert session.predict("x0_0", rows) == approx(whole.predict("x0_0", rows))


def test_an_unreachable_scheduler_is_an_error_within_seconds():
    with socket.socket() as unused:  # bound, so that it is ours, but not listening
        unused.bind(("127.0.0.1", 0))
        address, start = f"tcp://127.0.0.1:{unused.getsockname()[1]}", time.monotonic()
        arguments = [sys.executable, "-m", "bnql", "--scheduler", address, "-e", "show"]
        done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 1 and time.monotonic() - start < 30
    assert done.stderr.startswith(f"error: cannot reach a Dask scheduler at {address}")


def test_the_competitions_layout(command):
    Path("m.uai").write_text("MARKOV 3  2 2 3  2  2 0 1  2 1 2  4 1 2 3 4  6 1 1 2 5 0 1")
    Path("m.evid").write_text("1 2 2")
    answers = {
        task: command("m.uai", "--uai", task, "--evidence", "m.evid")[1].split()
        for task in ("PR", "MAR", "MPE")
    }
    assert answers["PR"][0] == "PR" and float(answers["PR"][1]) == approx(np.log10(14))
    expected = [3, 2, 4 / 14, 10 / 14, 2, 8 / 14, 6 / 14, 3, 0, 0, 1]
    assert list(map(float, answers["MAR"][1:])) == approx(expected)
    assert answers["MPE"] == ["MPE", "3", "1", "0", "2"]
    assert command("--uai", "PR")[0] == 2
