"""Wherever an edit is interrupted, and its roll-back too, the session is as before or as after."""

import copy
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import bnql
from bnql.engine import deadline

CHANCE = """
var First {a, b, c}; var Rain, Hose {no, yes}; var Grass {dry, wet}; var Slip, "Odd[1]" {no, yes}
let p = 0.2; let q = 1 - p
cpt First = [1/3, 1/3, 1/3]; cpt Rain = [q, p]; cpt Hose = [0.5, 0.5]; cpt "Odd[1]" = [1, 0]
cpt Grass | Rain, Hose { no, no: dry; else: [0.1, 0.9] }
cpt Slip=yes noisy_or { Grass=wet: 0.5; Rain=yes: p; leak: 0.1 }
describe Hose "Garden hose"; learned states Slip
observe First=a or Rain=yes, Slip=yes, Hose ~ [1, 2]
"""
FACTORS = CHANCE + "var F, G; factor F, G { 0, 0: p; else: 1 }; factor Hose { *: 2 }"
UTILITY = CHANCE + "decision D | Rain; utility U | D, Hose { 0, no: p; else: 1 }"
TIME = """
var First; var R[t]; cpt First = [1, 0]; cpt R[0] = [0.5, 0.5]
cpt R[t] | R[t-1] { 0: [0.7, 0.3]; 1: [0.2, 0.8] }; observe R[2]=1
"""
FILES = {
    "part.bnql": "var New; cpt New | Rain { *: [0.4, 0.6] }; let r = 0.5",
    "whole.bnql": 'var A, B; cpt A = [1, 0]; P(A); load "inner.bnql"; undo; remove B; P(A)',
    "inner.bnql": "observe A=0; P(A); rename B to C; forget; undo",
    "net.uai": "MARKOV 1 2 1 1 0 2 1 3",
    "rows.csv": "Rain,Hose\nno,no\nyes,no\nyes,yes\n",
}
EDITS = [
    (CHANCE, "remove First"),
    (CHANCE, 'remove "Odd[1]", Slip'),
    (CHANCE, "rename Rain to Snow"),
    (CHANCE, "rename Slip=yes to fell"),
    (CHANCE, "rename p to chance"),
    (CHANCE, "let p = 0.4"),
    (CHANCE, "change Grass { yes, *: wet }"),
    (CHANCE, "cpt Grass | First { *: [0.5, 0.5] }"),
    (CHANCE, 'var X, "Y[2]"'),
    (CHANCE, "forget"),
    (CHANCE, "observe Slip=no, Grass=wet or Hose=no"),
    (CHANCE, 'include "part.bnql"'),
    (CHANCE, 'load "whole.bnql"'),
    (CHANCE, 'load "net.uai"'),
    (CHANCE, 'fit "rows.csv"'),
    (CHANCE + "remove First", "undo"),
    (FACTORS, "remove F, G"),
    (FACTORS, "rename Hose to Tap"),
    (FACTORS, "factor First, G { a, 0: 3; else: 1 }"),
    (UTILITY, "remove First"),
    (UTILITY, "remove U, D"),
    (TIME, "remove First"),
    (TIME, "remove R"),
    (TIME, "rename R to S"),
    (CHANCE, lambda session: session.remove("First")),
    (CHANCE, lambda session: session.let("p", "1/8")),
    (CHANCE, lambda session: session.load("whole.bnql")),
    (CHANCE + "rename Rain to Snow", lambda session: session.undo()),
]
# Whichever way a session is first read, it is whole.
READINGS = [
    lambda session: session,
    copy.copy,
    lambda session: pickle.loads(pickle.dumps(session)),
]
# Instants are drawn from the lines that change things, as few of all the lines do.
CHANGING = ("journal", "store", "network", "workspace", "context", "deadline")
TRIES = 10


def interrupted(work, first, second=0, files=CHANGING):
    """Raise at the `first` instant, and `second` instants later. Returns how many there were."""
    count, files = 0, tuple(f"{name}.py" for name in files)

    def trace(frame, event, argument):
        nonlocal count
        if not frame.f_code.co_filename.endswith(files):
            return None
        count += 1
        if count in (first, first + second):
            sys.setprofile(resume)
            raise KeyboardInterrupt
        return trace

    def resume(frame, event, argument):  # Python drops a trace function that raises
        sys.setprofile(None)
        sys.settrace(trace)
        while frame:
            frame.f_trace, frame = trace, frame.f_back

    before = sys.gettrace()
    try:
        with suppress(KeyboardInterrupt):
            sys.settrace(trace)
            # In a generator, which keeps to itself an exception left half handled.
            next(work() for _ in [0])
    finally:
        first = second = 0
        sys.setprofile(None)
        sys.settrace(before)
    return count


def state_of(session):
    seen = session.observations, session.variables, session.dumps()
    model = session.workspace.model
    indexes = [
        {name: variable.index for name, variable in model.by_name.items()},
        [[(one.scope, one.values.tolist()) for one in f.potentials] for f in model.families],
        [(one.scope, one.values.tolist()) for one in model.factor_potentials],
        {index: size for index, size in model.sizes.items() if index >= 0},
        (model.parents, model.children, model.incomplete, model.in_factors),
        (model.decision_indices, model.timed, +model.mimicked),
    ]
    return copy.deepcopy((seen, indexes))


def opened(source):
    """A session with changes to undo, and its state before them."""
    *head, last = source.strip().split("\n")
    session = bnql.loads("\n".join(head), time_limit=1000)
    start = state_of(session)
    session.run(last)
    return session, start


def undo_all(session):
    with suppress(bnql.Error):
        while True:
            session.undo()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.mark.filterwarnings("ignore::bnql.Warning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("source", "edit"), EDITS, ids=range(len(EDITS)))
def test_an_interrupted_edit_is_whole_or_not_at_all(source, edit):
    def apply():
        edit(session) if callable(edit) else session.run(edit)

    rng, (session, start) = random.Random(0), opened(source)
    before = state_of(session)
    instants = interrupted(apply, 0)
    after = state_of(session)
    assert before != after
    for _ in range(TRIES):
        session, start = opened(source)
        interrupted(apply, rng.randint(1, instants), rng.choice([0, rng.randint(1, 60)]))
        assert state_of(rng.choice(READINGS)(session)) in (before, after)
        assert deadline._DEADLINE.get() is None
        if state_of(session) == before:
            apply()
        assert state_of(session) == after
        undo_all(session)
        assert state_of(session) == start


def test_other_threads_find_a_session_whole_whose_roll_back_was_interrupted():
    session, _ = opened(CHANCE)
    expected = session.query("P(Rain=yes)")
    instants = interrupted(lambda: copy.copy(session).remove("First"), 0, files=["store"])
    with ThreadPoolExecutor(2) as pool:
        work = pool.submit(
            interrupted, lambda: session.remove("First"), instants // 2, 9, ["store"]
        )
        work.result()
        assert list(pool.map(session.query, ["P(Rain=yes)"] * 4)) == [expected] * 4
    assert "First" in session.variables


def test_undo_in_a_script_stops_short_of_the_model_that_the_script_replaced():
    Path("again.bnql").write_text("var A; undo; var B")
    session = bnql.loads("var Old")
    session.load("again.bnql")
    assert list(session.variables) == ["B"]
