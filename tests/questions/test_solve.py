"""solve and sweep where answers are flat, faint, rounded or forbidden, against closed forms."""

from fractions import Fraction

import pytest

import bnql

SCAN = """
let cost = 300
var Ill, Scan {no, yes}; cpt Ill=yes { 0.2 }; cpt Scan=yes | Ill { no: 0.1; yes: 0.9 }
decision Treat {no, yes}
utility Harm | Treat, Ill { no, no: 0; no, yes: -1000; yes, *: -cost }
"""
COIN = """
let cost = 0; var S; cpt S=1 { 0.5 }; decision D {skip, buy}
utility U | D, S { skip, *: 0; buy, 0: 50300 - cost; buy, 1: 50200 - cost }
"""
FAINT = """
let p = 0.5; var A, B, C
cpt A=1 { 1e-200 }; cpt B=1 { 1e-200 }; cpt C=1 { p }
"""


@pytest.mark.parametrize(
    ("equation", "low", "high", "said"),
    [
        # The scan can matter while the cost is between 1000 * 2/74 and 1000 * 18/26.
        ("voi(Scan) == 0", 100, 2000, "equal for every value of cost from 692.308 to 2000"),
        ("voi(Scan) == 0", 100, 1e40, r"from 692.308 to 1e\+40"),
        ("voi(Scan) == 0", 0, 2000, "from 0 to 27.027 and from 692.308 to 2000"),
        ("eu() == eu(Treat=no)", 0, 2000, "from 200 to 2000"),
        ("P(Treat=yes) == 1 optimal", 50, 2000, "from 50 to 200"),
        ("log(1 + voi(Scan)) == 0", 100, 2000, "within rounding, .* from 692.308 to 2000"),
        ("P(Treat=yes) == 0.01 optimal", 0, 2000, "no solution was found"),
    ],
)
def test_a_range_or_a_jump_is_no_solution(equation, low, high, said):
    with pytest.raises(bnql.Error, match=said):
        bnql.loads(SCAN).solve(equation, "cost", low, high)


def test_a_row_that_cancels_is_solved():
    session = bnql.loads(
        "let fa = 0.05; var Disease {no, yes}; var Test {negative, positive}\n"
        "cpt Disease=yes { 0.01 }; cpt Test=negative | Disease { no: 1 - fa; yes: 0.1 }"
    )
    asked = "P(Disease=yes | Test=positive)"
    assert session.query(f"solve {asked} == 0.5 for fa exact").exact == Fraction(1, 110)
    for target in (0.9, 0.9873, 0.999999):
        expected = (1 - target) / target / 110
        assert session.solve(f"{asked} == {target}", "fa") == pytest.approx(expected, rel=1e-8)


def test_the_search_looks_where_the_best_choice_changes():
    session = bnql.loads(COIN)
    with pytest.raises(bnql.Error, match="is 50220 and 50280"):
        session.run("solve voi(S) == 10 for cost from 0 to 100000")
    assert session.solve("voi(S) == 25", "cost", 0, 100_000) == pytest.approx(50250)
    with pytest.raises(bnql.Error, match="no solution was found"):
        session.solve("voi(S) == 26", "cost", 0, 100_000)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("P(A=1, B=1, C=1) == 2e-401 for p", "0.2"),
        ("P(A=1, B=1, C=1) * P(C=0) == 25e-402 for p", "0.5"),
        ("p * 1e300 * 1e300 == 2e300 * 1e299 for p", "0.2"),
        ("P(C=1) == 3e-400 for p", "3e-400"),
        ("P(C=1) == 3e-400 for p from 0 to 1e-399 exact", "3e-400"),
        ("1 + 1e-30 * p == 1 + 3e-31 for p", "0.3"),
    ],
)
def test_any_scale_will_do(statement, expected):
    found = bnql.loads(FAINT).query(f"solve {statement}").fraction
    assert found / Fraction(expected) == pytest.approx(1, rel=1e-12)


def test_a_very_flat_solution_is_no_range():
    names = [f"C{at}" for at in range(8)]
    tables = "".join(f"cpt {name}=1 {{ p }}\n" for name in names)
    session = bnql.loads(f"let p = 0.5; var {', '.join(names)}\n{tables}")
    assert session.solve(f"P({' or '.join(f'{name}=1' for name in names)}) == 1", "p") == 1
    assert session.solve("entropy(C0) == 1", "p") == 0.5


@pytest.mark.parametrize(
    ("model", "asked", "values"),
    [
        ("decision D; utility U | D, A { 1, 1: impossible; else: 3 }", "eu(D=1)", [3, None, None]),
        ("decision D; utility U | D, A { *, 0: impossible; else: 3 }", "eu()", [None, None, 3]),
        ("var B; cpt B | A { 0: [0.4, 0.6]; 1: impossible }", "P(B=1)", [0.6, None, None]),
        ("var X {0..2, 2..}; cpt X = [1 - p, p]", "mean(X)", [1, None, None]),
    ],
)
@pytest.mark.parametrize("clause", ["", "exact"])
def test_a_forbidden_point_is_null(model, asked, values, clause):
    session = bnql.loads(f"let p = 0; var A; cpt A=1 {{ p }}; {model}")
    swept = session.query(f"sweep {asked} for p steps 3 {clause}")
    assert swept.to_dict()["values"] == pytest.approx(values)


def test_solve_passes_over_forbidden_points():
    session = bnql.loads(
        "let p = 0.5; var A; cpt A=1 { p }; decision D\n"
        "utility U | D, A { 1, 1: impossible; else: 3 }"
    )
    assert session.solve("eu(D=1) == 3", "p") == 0
