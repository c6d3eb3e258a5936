"""The prompt, through a real pseudo-terminal and an emulated screen."""

import os
import sys
import time

import numpy as np
import pexpect
import pyte
import pytest
from models import AB, LECTURE, ROOT, grid


class Prompt:
    def __init__(self, folder, *arguments, **environment):
        settings = {"TERM": "xterm", "XDG_STATE_HOME": str(folder), "HOME": str(folder)}
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "bnql", *map(str, arguments)],
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **settings, **environment},
            dimensions=(60, 80),
        )
        self.screen = pyte.Screen(80, 60)
        self.screen.write_process_input = self.child.send
        self.stream = pyte.ByteStream(self.screen)
        self.wait_until_ready()

    def wait(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.text
            try:
                self.stream.feed(self.child.read_nonblocking(65536, timeout=0.05))
            except pexpect.TIMEOUT:
                continue

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
    def line(self):
        return self.screen.display[self.screen.cursor.y].rstrip()

    def wait_until_ready(self):
        self.wait(lambda: self.line == "bnql>")

    def type(self, keys, expected):
        self.child.send(keys)
        self.wait(lambda: expected in self.text)

    def leave(self, keys):
        self.wait_until_ready()
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        assert self.child.wait() == 0


def test_a_session_at_the_prompt(tmp_path):
    prompt = Prompt(tmp_path)
    prompt.type("", "no model yet")
    prompt.type(f"\x1b[200~{LECTURE}\x1b[201~\r", "6 variables | nothing observed")
    prompt.type("query P(A |\r", "  ...")
    prompt.type("G=1) order A,C,B,F,D,G\r", "0  0.731458     █████")
    prompt.type("P(A | G==1)\r", "hint: use a single =")
    prompt.type("obs\t", "bnql> observe")
    prompt.type(" G=1\r", "observed: G=1")
    prompt.type("help order\r", "from last to first")
    prompt.leave("quit\r")

    again = Prompt(tmp_path)
    again.type("\x1b[A\x1b[A", "bnql> help order")
    again.child.send("\x03")
    again.leave("\x04")
    assert next(tmp_path.rglob("history")).stat().st_mode & 0o077 == 0


def test_a_script_pasted_as_plain_keys(tmp_path):
    prompt = Prompt(tmp_path)
    script = AB.replace("; ", "\n\n") + "P(B=y)\n"
    prompt.type(script.replace("\n", "\r"), "P(B=y) = 0.41")
    prompt.leave("exit\r")


def test_ctrl_c_stops_a_query_and_keeps_the_model(tmp_path):
    grid(14, np.random.default_rng(0)).save(tmp_path / "grid.bnql")
    prompt = Prompt(tmp_path, "-i", tmp_path / "grid.bnql", "--max-cost", "1e18")
    prompt.type("P(x0_0=1) * 0; P(x13_13) exact\r", "* 0 = 0")
    prompt.type("\x03", "stopped; the model is kept")
    prompt.wait_until_ready()
    prompt.type("P(x0_0=1 or x0_0=0)\r", ") = 1")
    prompt.leave("\x04")


@pytest.mark.parametrize("environment", [{"NO_COLOR": "1"}, {"PYTHONIOENCODING": "ascii"}])
def test_plain_terminals(tmp_path, environment):
    prompt = Prompt(tmp_path, "-i", ROOT / "examples" / "lecture.bnql", **environment)
    prompt.type("P(B)\r", "0.19")
    if "NO_COLOR" in environment:
        colours = {cell.fg for row in prompt.screen.buffer.values() for cell in row.values()}
        assert colours == {"default"}
    else:
        assert prompt.text.isascii() and "####" in prompt.text
    prompt.leave("\x04")


def test_ctrl_d_during_an_answer_leaves_and_says_what_is_not_saved(tmp_path):
    prompt = Prompt(tmp_path)
    prompt.type(f'var Z; cpt Z = [1, 0]; P(Z=0); sample 2000000 into "{tmp_path}/o.csv"\r', ") = 1")
    prompt.child.send("\x04")
    prompt.child.expect("the model is not saved")
    prompt.child.expect(pexpect.EOF)
