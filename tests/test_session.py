"""The Python API."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from models import AB, session_of, star
from pytest import approx

import bnql


def test_building_a_model_from_arrays(capsys):
    session = bnql.Session()
    session.add_variable("Rain", ["no", "yes"])
    session.add_variable("wet grass", [1, 2, 3])
    session.add_cpt("Rain", [], [Fraction(2, 3), Fraction(1, 3)])
    session.add_cpt("wet grass", ["Rain"], np.array([[0.5, 0.5, 0], [0.1, 0.2, 0.7]]))
    assert session.variables == {"Rain": ("no", "yes"), "wet grass": ("1", "2", "3")}
    table = session.posterior("Rain", evidence={"wet grass": 2}, exact=True)
    assert (table.query, table.exact[1]) == ('P(Rain | "wet grass"=2)', Fraction(1, 6))
    assert session.posterior(["wet grass", "Rain"])[3, "yes"] == approx(0.7 / 3)
    assert session.posterior("wet grass", given="Rain")["yes", 3] == approx(0.7)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "text", ['load "x.bif"', 'save "x.bif"', "observe A=y", "var C", "P(A); P(B)", ""]
)
def test_query_only_asks(text):
    with pytest.raises(bnql.Error, match="takes one question"):
        session_of(AB).query(text)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda s: s.posterior(), "at least one"),
        (lambda s: s.posterior("a"), "did you mean A"),
        (lambda s: s.posterior(0), "is text"),
        (lambda s: s.posterior("A", {"B": "y"}), "evidence="),
        (lambda s: s.posterior("A", "A"), "twice"),
        (lambda s: s.posterior("A", evidence=["B"]), "as a dict"),
        (lambda s: s.posterior("A", order="minfill"), "min_fill"),
        (lambda s: s.posterior("A", likelihood={"B": [1, np.nan]}), "finite"),
        (lambda s: s.posterior("A")["y", "n"], "takes 1 state"),
        (lambda s: s.add_variable("C", "yn"), "as a list"),
        (lambda s: s.add_variable("C", ["y", "y"]), "twice"),
        (lambda s: s.add_cpt("B", ["A"], [0.5, 0.5]), r"needs \(2, 2\)"),
        (lambda s: s.add_cpt("B", ["A"], [[0.5, 0.5], [1]]), "rectangular"),
        (lambda s: s.add_cpt("B", ["A"], [[0.5, 0.5], [np.nan, 1]]), "A=n holds nan"),
        (lambda s: s.add_cpt("A", ["B"], np.eye(2)), "cycle"),
        (lambda s: s.run(b"P(A)"), "BNQL text"),
        (lambda s: s.load(None), "path"),
        (lambda s: bnql.Session(memory="plenty"), "amount of memory"),
    ],
)
def test_misuse_is_an_error_and_changes_nothing(misuse, message):
    session = session_of(AB)
    with pytest.raises(bnql.Error, match=message):
        misuse(session)
    assert list(session.variables) == ["A", "B"]
    assert session.posterior("B")["y"] == approx(0.41)


def test_sessions_answers_and_errors_can_be_pickled():
    session = session_of(AB + "observe B=y", max_cost=1000)
    answer = session.posterior("A")
    assert pickle.loads(pickle.dumps(session)).posterior("A")["y"] == approx(27 / 41)
    assert str(pickle.loads(pickle.dumps(answer))) == str(answer)
    with pytest.raises(bnql.Error) as caught:
        session.query("P(A | A=y, A=n)")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_threads_share_a_session_and_its_bounded_cache(with_costs):
    with_costs(cache_bytes=200_000.0)
    session, children = star([(0.9, 0.2)] * 14)

    def ask(seen):
        by_text = session.query(f"P(C=y | {'=y, '.join(seen)}=y)").value
        return by_text, session.posterior("C", evidence=dict.fromkeys(seen, "y"))["y"]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(ask, combinations(children, 3)))
    assert np.array(found) == approx(0.3 * 0.9**3 / (0.3 * 0.9**3 + 0.7 * 0.2**3))
    assert len(session.workspace.view.solver._cache.entries) < 60
