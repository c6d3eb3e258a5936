"""Models that 0.1.0 and 0.2.0 saved open whole."""

from pathlib import Path

import pytest

import bnql

FOLDER = Path(__file__).parent / "released"


@pytest.mark.parametrize("name", ["version1.bnql", "version2.bnql"])
def test_every_line_is_saved_again(name):
    lines = (FOLDER / name).read_text(encoding="utf-8").splitlines()
    assert sorted(bnql.load(FOLDER / name).dumps().splitlines()) == sorted(lines)


def test_they_answer_as_they_did():
    first, second = (bnql.load(FOLDER / f"version{number}.bnql") for number in (1, 2))
    assert first.query("P(Alarm=yes | Never=0)") == pytest.approx(0.18470795461269224)
    ill = 1 - 0.99 * (1 - 0.7 * 0.85)
    assert second.query("eu(Treat=yes)") == pytest.approx(ill * 5 * 0.85 - (1 - ill))
    assert second.query("P(Rain[1]=no)") == pytest.approx((0.85 + 0.4) / 2)
