"""A time limit stops work and leaves the session as it was. The clock here is a counter."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

import bnql
from bnql.engine import deadline

MODEL = "var A, B; cpt A = [0.5, 0.5]; cpt B | A { 0: 0; 1: [0.5, 0.5] }"


@pytest.fixture
def clock(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(deadline, "monotonic", lambda: next(ticks))
    return ticks


WORK = {
    "parse": lambda session, folder: session.run("var C  # not yet parsed\n" * 100),
    "declare": lambda session, folder: session.run("var C, D, E, F"),
    "load": lambda session, folder: session.load(folder / "m.bif"),
    "include": lambda session, folder: session.include(folder / "m.bif"),
    "fit": lambda session, folder: session.fit({"A": ["1", None], "B": [None, "1"]}),
    "sample": lambda session, folder: session.sample(10),
}


@pytest.mark.parametrize("name", WORK)
def test_work_stops_wherever_the_time_runs_out(name, clock, tmp_path):
    bnql.loads(MODEL.replace("A", "X").replace("B", "Y")).save(tmp_path / "m.bif")
    stops = 0
    for seconds in (0.5, 1.5, 2.5, 3.5, 6.5):
        session = bnql.loads(MODEL, time_limit=1e6)
        saved, limits = session.dumps(), session.workspace.limits
        limits.time_limit = seconds
        try:
            WORK[name](session, tmp_path)
        except bnql.TooExpensive:
            stops += 1
            limits.time_limit = 1e6
            assert session.dumps() == saved and session.query("P(B=1)") == 0.25
    assert stops


def test_the_search_for_a_clash_does_not_swallow_the_stop(clock):
    session = bnql.loads(MODEL, time_limit=1e6)
    clash = {"A": "0", "B": "1"}
    for _ in range(2):  # the second time, the plans are made
        start = next(clock)
        with pytest.raises(bnql.ImpossibleEvidence):
            session.mpe(evidence=clash)
    session.workspace.limits.time_limit = next(clock) - start - 3.5
    with pytest.raises(bnql.TooExpensive):
        session.mpe(evidence=clash)


def test_each_statement_and_thread_has_its_own_time(clock):
    session = bnql.loads(MODEL, time_limit=1000)
    for answer in session.stream("P(B=1); P(B=1)"):
        assert answer == 0.25
        list(itertools.islice(clock, 5000))
    with ThreadPoolExecutor(1) as pool, deadline.time_limit(0.5):
        assert pool.submit(session.query, "P(B=1)").result() == 0.25


@pytest.mark.parametrize("seconds", [0, -1, "soon", float("nan"), True])
def test_a_limit_is_a_positive_number(seconds):
    with pytest.raises(bnql.Error, match="not a number of seconds"):
        bnql.Session(time_limit=seconds)


@pytest.mark.parametrize("text", ["sensitivity(A=1)", "mpe() top 256"])
def test_a_long_answer_is_stopped_while_it_is_listed(text, clock):
    session = bnql.Session(time_limit=1e6)
    session.run("var A, B {1 to 256}; cpt A = [" + "1/256, " * 255 + "1/256]")
    session.add_cpt("B", ["A"], [[1 / 256] * 256] * 256)
    session.query(text)
    session.workspace.limits.time_limit = 200
    with pytest.raises(bnql.TooExpensive):
        session.query(text)
