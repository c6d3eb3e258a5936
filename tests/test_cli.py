import json
import subprocess
import sys
from pathlib import Path

import pytest
from models import AB, ROOT
from pytest import approx

import bnql
from bnql.engine.costs import COMPILED

LECTURE_FILE = ROOT / "examples" / "lecture.bnql"


def piped(text, *arguments, **options):
    command = [sys.executable, "-m", "bnql", *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, text=True, **options)


def test_the_lecture(command):
    assert command(LECTURE_FILE) == (
        0,
        "P(A | G=1) order A,C,B,F,D,G\n  A  probability\n  0  0.731458\n  1  0.268542\n",
        "",
    )


def test_files_then_texts_share_one_session(command):
    Path("model.bnql").write_text(AB)
    Path("more.bnql").write_text("var C; observe B=y")
    status, out, _ = command("model.bnql", "-e", "P(A=y)", "more.bnql", "-e", "forget; P(A=y)")
    assert (status, out) == (0, "P(A=y) = 0.658537   [observed: B=y]\nP(A=y) = 0.3\n")


def test_json_is_strict_and_alone_on_stdout(command):
    text = "cpt A = y; P(A=n); P(B | A) exact; show; show B; help"
    status, out, err = command("--json", "-e", AB, "-e", text)
    number, table, *others = (
        json.loads(line, parse_constant=pytest.fail) for line in out.splitlines()
    )
    assert (status, err) == (0, "note: replaced the table of A\n")
    assert number == {"kind": "number", "query": "P(A=n)", "value": 0, "log10": None}
    assert table == {
        "kind": "table",
        "query": "P(B | A) exact",
        "variables": ["B"],
        "given": ["A"],
        "states": {"A": ["y", "n"], "B": ["y", "n"]},
        "values": [approx([0.9, 0.1]), [None, None]],
        "exact": [["9/10", "1/10"], [None, None]],
    }
    assert [one["kind"] for one in others] == ["model", "variable", "help"]


def test_a_syntax_error_stops_a_file_before_anything_runs(command):
    Path("bad.bnql").write_text(AB + "P(A)\nP(A |)\n")
    status, out, err = command("bad.bnql")
    assert (status, out) == (1, "")
    assert err.startswith("error: bad.bnql:6:6: ")


def test_answers_before_a_failure_are_printed(command):
    status, out, err = command("-e", AB + "P(A=y); assert P(A=y) > 0.5; P(B)")
    assert (status, out) == (1, "P(A=y) = 0.3\n")
    assert err.startswith("error: ")


@pytest.mark.parametrize(
    "arguments",
    [["--memory", "lots"], ["--max-cost", "-1"], ["--max-cost", "nan"], ["--no"], ["-e"]],
)
def test_wrong_usage(command, arguments):
    status, out, err = command(*arguments)
    assert (status, out, err[:6]) == (2, "", "error:")


def test_limits_help_and_version(command):
    assert "over the limit of 2 operations" in command("--max-cost", "2", "-e", AB + "P(B)")[2]
    assert "over the limit of 10 bytes" in command("--memory", "10", "-e", AB + "P(B)")[2]
    build = "compiled core" if COMPILED else "plain Python"
    assert command("--version") == (0, f"bnql {bnql.__version__} ({build})\n", "")
    assert "--memory" in command("--help")[1]


@pytest.mark.parametrize("name", ["missing.bnql", ".", "missing.bif.gz"])
def test_a_file_that_cannot_be_read(command, name):
    status, _, err = command(name, "-e", "show")
    assert (status, err[:6]) == (1, "error:")


def test_piped_input_is_run():
    done = piped(AB + "P(A=y | B=y)\nquit\nP(B)")
    assert (done.returncode, done.stdout, done.stderr) == (0, "P(A=y | B=y) = 0.658537\n", "")
    assert piped("P(G=1)", "-i", LECTURE_FILE).stdout.endswith("P(G=1) = 0.616494\n")


def test_no_spelling_of_a_path_gets_past_the_overwrite_guards(command, tmp_path):
    files = {"m.bnql": "var A, B; cpt A = [1, 0]; cpt B = [1, 0]  # mine\n", "in.csv": "B\n0\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for statement in ('save "no/../m.bnql"', 'predict A from "in.csv" into "no/../in.csv"'):
        assert command("m.bnql", "-e", statement)[0] == 1
    assert {name: (tmp_path / name).read_text() for name in files} == files


# A is 0.3, B is 0.9 or 0.2 given A, and the evidence is B=y: so A is 27/41.
NETWORK = "BAYES 2 2 2 2 1 0 2 0 1 2 0.3 0.7 4 0.9 0.1 0.2 0.8"
ASK = 'P("0"=0)'


@pytest.mark.parametrize(
    ("files", "script", "expected"),
    [
        ("m.uai s.bnql", ASK, [27 / 41]),
        ("m.uai s.bnql m.uai s.bnql", ASK, [27 / 41] * 2),
        ("m.uai s.bnql", f'observe "1"=1; {ASK}; forget; {ASK}', [3 / 59, 0.3]),
        ("m.uai s.bnql", f'cpt "0" = [1, 0]; {ASK}; undo; {ASK}', [1, 27 / 41]),
        ("s.bnql", f'load "m.uai"; {ASK}', [27 / 41]),
        ("s.bnql", f"let p = 0.5 {AB} let a = P(A=y); a", [27 / 41]),
        ("s.bnql", AB + "cpt A = [1, 0]; P(A=y); undo; P(A=y)", [1, 27 / 41]),
        ("a.bnql s.bnql", AB + "P(A=y)", [27 / 41]),
    ],
)
def test_evidence_applies_from_the_first_question_on(command, files, script, expected):
    texts = {"m.uai": NETWORK, "m.evid": "1 1 0", "a.bnql": "var A {y, n}", "s.bnql": script}
    for name, text in texts.items():
        Path(name).write_text(text)
    status, out, _ = command("--json", "--evidence", "m.evid", *files.split())
    assert status == 0
    assert [json.loads(line)["value"] for line in out.splitlines()] == approx(expected)


def test_no_question_is_answered_without_the_evidence(command):
    Path("s.bnql").write_text(AB + "P(A)")
    Path("m.evid").write_text("1 2 0")
    status, out, err = command("s.bnql", "--evidence", "m.evid")
    assert (status, out) == (1, "") and err.startswith("error: m.evid:1:3")
