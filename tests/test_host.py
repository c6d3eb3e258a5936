"""Neither the settings nor the platform of the program that calls BNQL change an answer."""

import decimal
import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import IntEnum

import numpy as np
import pytest
from models import AB, ROOT, grid, session_of
from pytest import approx

import bnql
from bnql.fronts.terminal import Printer
from bnql.inference import free_memory, limits

FAINT = """
var A, B, C; var Share {..12.345%, 12.345%..}; var Size {0: 0, tiny: 1e-200}; let p = 0.3
cpt A = [1e-200, rest]; cpt Share = [p, rest]; cpt Size = [0.5, 0.5]
cpt B | A { 0: [1e-200, rest]; 1: [1e-310, rest] }; cpt C | B { 0: [1e-300, rest]; 1: [0, 1] }
"""
QUESTIONS = """
P(A, B, C); P(A=0, B=0, C=0); P(A, B | C) exact; marginals(); mpe() top 3; entropy(A, B); sd(Size)
information(A); sensitivity(B=0); why P(A=0 | B=0, C=0); trace P(A | C=0); explain P(C); show Share
P(A, C) approximate; mpe(C=0) approximate; sweep P(Share=0.1, B=0) for p from 0 to 1; show; show B
decision D; utility U | D, B { 0, 0: 1e-200; else: 0 }; decide(); voi(A); trace decide()
"""


def be_strict():
    np.seterr(all="raise")
    traps = [decimal.Inexact, decimal.FloatOperation]
    decimal.setcontext(decimal.Context(2, decimal.ROUND_UP, traps=traps))


@contextmanager
def strict_host():
    with np.errstate(), decimal.localcontext():
        be_strict()
        yield
        assert np.geterr()["under"] == "raise" and decimal.getcontext().prec == 2


def shown(answer):
    forms = repr(answer), answer._repr_html_(), answer.to_markdown(), answer.to_latex()
    return forms, answer.to_dict()


def everything():
    session = bnql.loads(FAINT)
    rows = {"A": ["0", None], "C": ["0", "0"]}
    values = [
        bnql.loads("MARKOV 1 2 1 1 0 2 1e-310 1e300", "uai").posterior("0").values.tolist(),
        session.posterior("A", "B", "C").values.tolist(),
        session.predict("B", rows).tolist(),
        bnql.learn({"x": np.arange(1000, 1200) / 7, "y": np.arange(200) > 77}).dumps(),
    ]
    return values, list(session.stream(QUESTIONS))


def test_the_hosts_arithmetic_changes_nothing(command):
    (expected, answers), printed = everything(), command("-e", FAINT + QUESTIONS)
    with strict_host():
        values, strict_answers = everything()
        forms = list(map(shown, strict_answers))
        assert command("-e", FAINT + QUESTIONS) == printed
        [share] = session_of(FAINT).run("show Share")
        assert share.to_dict()["bounds"] == [None, 0.12345, None]
    assert values == expected and printed[0] == 0
    assert forms == list(map(shown, answers))


def test_nor_does_that_of_its_workers():
    rows = {"A": ["0", None] * 50, "C": ["0", "0"] * 50}
    with ThreadPoolExecutor(1, initializer=be_strict) as pool:
        found = session_of(FAINT, executor=pool).predict("B", rows)
    assert found.tolist() == [[1, 0]] * 100


def test_a_moment_of_little_memory_does_not_last(monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_FITS", 2**12)
    names = [f"X{number}" for number in range(12)]
    session = session_of("".join(f"var {name}; cpt {name} = [0.5, 0.5];" for name in names))
    wide = grid(9, np.random.default_rng(0))
    corner = "P(x8_8) order " + ", ".join(wide.variables)
    monkeypatch.setattr(free_memory, "free_memory", lambda: 0)
    with pytest.raises(bnql.TooExpensive, match="over the limit of 4 KB"):
        session.posterior(names)
    assert wide.explain(corner).to_dict()["sliced"]
    monkeypatch.setattr(free_memory, "free_memory", lambda: 2**33)
    assert session.posterior(names).values == approx(0.5**12)
    assert not wide.explain(corner).to_dict()["sliced"]


def test_the_signals_of_windows(command, monkeypatch):
    numbers = {"CTRL_C_EVENT": 0, "SIGINT": signal.SIGINT, "SIGTERM": signal.SIGTERM}
    monkeypatch.setattr(signal, "Signals", IntEnum("Signals", numbers))
    status, out, _ = command(ROOT / "examples" / "lecture.bnql")
    assert status == 0 and "0.731458" in out


def test_a_device_that_passes_for_a_terminal_but_has_no_size(tmp_path, monkeypatch):
    class Nul(io.TextIOWrapper):
        def isatty(self):
            return True

    with Nul(open(tmp_path / "out", "wb"), "utf-8") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        Printer().answer(session_of(AB).query("P(A=y)"))
    assert "P(A=y) = 0.3" in (tmp_path / "out").read_text()


@pytest.mark.parametrize("format", ["markdown", "latex"])
def test_a_piped_document_is_utf8(format):
    text = "var Drink {thé, чай}; cpt Drink = [0.5, 0.5]; P(Drink)"
    done = subprocess.run(
        [sys.executable, "-m", "bnql", "--format", format],
        input=text.encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    answer = session_of(text).query("P(Drink)")
    assert done.stdout.decode().split() == getattr(answer, f"to_{format}")().split()
