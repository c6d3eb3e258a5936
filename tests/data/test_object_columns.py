"""Columns of Python objects, and when the library that reads rows is loaded."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bnql

MODEL = """var A {yes, no}; var B {0, 1}; cpt A = [0.5, 0.5]
cpt B | A { yes: [0.2, 0.8]; no: [0.6, 0.4] }"""


def predict(cells):
    session = bnql.Session()
    session.run(MODEL)
    return session.predict("A", pd.DataFrame({"B": pd.Series(cells, dtype=object)})[::-1])[::-1, 0]


def test_each_object_keeps_its_meaning():
    cells = ["1", 1, 1.0, " 0", 0, None, np.nan, pd.NA, "1"]
    assert predict(cells) == pytest.approx([2 / 3] * 3 + [1 / 4] * 2 + [1 / 2] * 3 + [2 / 3])
    assert not len(predict([]))


@pytest.mark.parametrize("odd", [True, [1], "1\0"])
def test_an_object_is_not_taken_for_one_like_it(odd):
    with pytest.raises(bnql.Error, match=r"row 2 .*B has no state"):
        predict([1, odd, "1"])


def test_pyarrow_waits_until_rows_are_read(tmp_path):
    code = f"""import sys, bnql, bnql.fronts.command
session = bnql.Session(); session.run({MODEL!r}); session.save("m.bif"); session.load("m.bif")
str(session.posterior("A")); session.sample(3); session.predict("A", {{"B": ["1"]}})
print("pyarrow" in sys.modules)"""
    command = [sys.executable, "-c", code.replace("m.bif", (tmp_path / "m.bif").as_posix())]
    assert subprocess.check_output(command, text=True) == "False\n"
