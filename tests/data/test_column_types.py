"""A column's own type, its blanks, its totals and its steps are read as they were meant."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from models import session_of
from pytest import approx

import bnql
from bnql.sklearn import Classifier

WEATHER = "var X[t] {lo, hi}; cpt X[0]; cpt X[t] | X[t-1]"
RUNS = ["lo lo hi hi", "lo hi hi hi", "lo lo lo hi", "lo lo hi hi"] * 5


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_parquet(frame):
    frame.to_parquet("d.parquet")
    return "d.parquet"


def as_csv(frame):
    frame.to_csv("d.csv", index=False)
    return "d.csv"


FRAMES = [lambda frame: frame, pa.Table.from_pandas, as_parquet]


def states(rows):
    return list(bnql.learn(rows).variables["X"])


@pytest.mark.parametrize("form", [*FRAMES, as_csv])
def test_codes_get_a_state_each(form):
    codes = np.arange(600) % 60 + 101
    column = [f"{code:05}" for code in codes] if form is as_csv else pd.Categorical(codes)
    rows = form(pd.DataFrame({"Shop": column, "Y": codes % 2}))
    assert bnql.learn(rows, target="Y").validate("Y", rows).accuracy == 1


@pytest.mark.parametrize("form", [*FRAMES, pl.from_pandas])
def test_categories_that_spell_one_number_stay_apart(form):
    column = pd.Categorical(["250.1", "250.10", "01", "1"] * 5)
    assert sorted(states(form(pd.DataFrame({"X": column})))) == ["01", "1", "250.1", "250.10"]


@pytest.mark.parametrize("form", FRAMES)
def test_ordered_categories_keep_their_order(form):
    order = ["low", "mid", "high"]
    column = pd.Categorical(order[::-1] * 3, order, ordered=True)
    assert states(form(pd.DataFrame({"X": column}))) == order
    assert states(pl.DataFrame({"X": order[::-1]}, {"X": pl.Enum(order)})) == order


@pytest.mark.parametrize("form", FRAMES)
def test_an_unnamed_index_is_no_column(form):
    frame = pd.DataFrame({"Y": [0] * 50 + [1] * 50}).sample(frac=1, random_state=0)
    report = bnql.Session().learn(form(frame))
    assert (report.variables, report.skipped) == (["Y"], {})


def test_series_are_paired_by_label():
    x = pd.Series(["a", "b"] * 20)
    session = bnql.learn({"X": x, "Y": x[::-1]})
    assert session.query("P(Y=a | X=a)").value > 0.95
    with pytest.raises(bnql.Error, match="different indexes"):
        bnql.learn({"X": x, "Y": x[::-1], "Z": list(x)})


@pytest.mark.parametrize(
    ("fitted", "given"),
    [(np.float32, np.float64), (np.float64, np.float32), (bool, int), (bool, float), (int, bool)],
)
def test_a_classifier_takes_a_column_in_another_type(fitted, given):
    y = np.arange(40) % 2
    X = (y / 3 if fitted in (np.float32, np.float64) else y)[:, None].astype(fitted)
    assert Classifier().fit(X, y).score(X.astype(given), y) == 1


@pytest.mark.parametrize("kind", ["float32[pyarrow]", "Float32", "float32"])
def test_a_float32_is_the_decimal_that_it_shows(kind):
    session = session_of("var X {..0.7, 0.7..}; var Y; cpt X = [0.5, 0.5]; cpt Y=1 iff X>=0.7")
    column = pd.Series([0.7], dtype=kind)
    for cells in (column, column.array, column.astype("category"), column.astype("category").array):
        assert session.predict("Y", {"X": cells}).tolist() == [[0, 1]]


@pytest.mark.parametrize("form", [*FRAMES, as_csv])
def test_infinity_falls_in_an_open_tail(form):
    numbers = [-np.inf, *range(98), np.inf]
    rows = form(pd.DataFrame({"X": numbers, "Y": np.arange(100) // 50}))
    session = bnql.learn(rows, bins=2)
    assert session.predict("Y", rows)[[0, -1], 1] == approx([0, 1], abs=0.1)
    with pytest.raises(bnql.Error, match=r"row 1\b.*inf"):
        session_of("var X {0..50, 50..}; var Y; cpt Y | X").fit(rows)


@pytest.mark.parametrize("cell", [".", "<NA>", "-99", "-99.0", "N.A."])
def test_other_blanks(cell):
    rows = {"X": [cell, *map(str, range(99))], "Y": ["a", "b", cell, "a"] * 25}
    clean = {name: [None if one == cell else one for one in rows[name]] for name in rows}
    expected, path = bnql.learn(clean), as_csv(pd.DataFrame(rows))
    assert bnql.learn(rows, blank=[-99, "n.a."]).dumps() == expected.dumps()
    session = session_of(f'learn "{path}" blank "-99", "n.a."')
    assert session.dumps() == expected.dumps()
    assert session.predict("Y", path, blank=["-99", "n.a."]) == approx(expected.predict("Y", clean))
    assert session.validate("Y", path, blank=["-99", "n.a."]).rows == 75
    assert session.fit(path, blank=["-99", "n.a."]).is_repeat


def test_what_only_looks_like_a_blank():
    session = session_of('var X {".", a}')
    session.fit({"X": [".", ".", "a"]}, prior=0)
    assert session.query('P(X=".")').value == approx(2 / 3)
    assert states({"X": ["*", "**", "***"] * 2}) == ["*", "**", "***"]
    with pytest.warns(bnql.Warning, match='"NA" is taken for a blank'):
        bnql.learn({"X": ["NA", "EU", "AS"] * 2})


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days,
        lambda days: days.to_numpy("datetime64[ns]"),
        lambda days: list(days.date),
        lambda days: days.strftime("%d/%m/%Y"),
        lambda days: days.strftime("%Y-%m-%d %H:%M"),
    ],
)
def test_dates_are_skipped(spell):
    days = spell(pd.date_range("2024-01-01", periods=90).repeat(4))
    assert bnql.Session().learn({"Day": days, "Y": [0, 1] * 180}).skipped == {"Day": "dates"}


def test_a_new_category_is_a_blank_where_the_states_were_learned():
    session = bnql.learn({"X": ["a", "b"] * 20, "Y": [0, 1] * 20, "Z": ["u", "v"] * 20})
    rows = {"X": ["c", "d", "a"], "Z": ["w", None, None], "Y": [0, 1, 0]}
    for ask in (session.predict, session.validate):
        with pytest.warns(bnql.Warning, match='3 cells.*"c" in X and "w" in Z') as caught:
            ask("Y", as_csv(pd.DataFrame(rows)))
        assert len(caught) == 1
    with pytest.warns(bnql.Warning):
        assert session.predict("Y", rows)[0] == approx([0.5, 0.5])
    with pytest.raises(bnql.Error, match="no state"):
        session.fit(rows)


@pytest.mark.parametrize(
    "ending",
    ["Total,,1031", 'Grand Total,,"1,031"\n,,\n', "3rd,Sum,706\nSum,Sum,1031", ",TOTAL:,1031"],
)
@pytest.mark.parametrize(
    "start", ["learn", 'var Class {"1st", "3rd"}; var Survived {no, yes}; fit']
)
def test_a_row_of_totals_is_left_out(ending, start, caplog):
    rows = "Class,Survived,Freq\n1st,yes,203\n1st,no,122\n3rd,yes,178\n3rd,no,528\n"
    Path("d.csv").write_text(rows + ending)
    session = bnql.Session()
    with caplog.at_level("INFO", "bnql"):
        [report] = session.run(f'{start} "d.csv" weight Freq')
    assert report.rows == 1031 and "holds totals" in caplog.text
    assert session.query('P(Class="1st")').value == approx(325 / 1031, abs=1e-3)


@pytest.mark.parametrize("label", [None, "Total"])
def test_sums_under_columns_of_0_and_1_are_left_out(label):
    rows = {"G": [*"ab" * 10, label], "X": [0, 1] * 10 + [10], "Y": [1, 1, 1, 0] * 5 + [15]}
    for form in (rows, as_csv(pd.DataFrame(rows))):
        assert states(form) == ["0", "1"]
        assert session_of("var X, Y").fit(form).rows == 20


@pytest.mark.parametrize(
    "rows",
    [
        {"X": [1, 2, 3]},
        {"X": [0, 1, 0, 1], "Y": [1, 0, 0, 1]},
        {"Kind": ["Partial", "Total", "Partial", "Total"], "X": [1, 5, 2, 4]},
        {"Kind": ["Partial", "Partial", "Total"], "Y": ["a", "b", "a"], "X": [1, 2, 3]},
    ],
)
def test_a_last_row_of_data_stays(rows):
    assert bnql.Session().learn(rows).rows == len(rows["X"])


def test_a_last_column_n_may_hold_counts():
    with pytest.raises(bnql.Error, match="weight n"):
        bnql.learn({"X": ["no", "yes"], "n": [990, 10]})


def runs(column, moments):
    cells = [(who, at, x) for who, run in enumerate(RUNS) for at, x in zip(moments, run.split())]
    return pd.DataFrame(cells, columns=["who", column, "X"])


def stays(session):
    return session.query("P(X[1]=lo | X[0]=lo)").value


@pytest.mark.parametrize(
    "moments",
    [
        [1, 2, 3, 4],
        [2010, 2015, 2020, 2025],
        [-0.1, 0.0, 0.1, 0.2],
        ["2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30"],
        ["30/12/2023", "31/12/2023", "01/01/2024", "02/01/2024"],
        [datetime.date(year, 7, 1) for year in range(2020, 2024)],
        pd.date_range("2024-01-01", periods=4, freq="6h"),
    ],
)
def test_step_orders_the_rows(moments):
    rows = runs("when", moments).sample(frac=1, random_state=0)
    session = session_of(f'{WEATHER}; fit "{as_csv(rows)}" by who step when prior 0')
    assert stays(session) == approx(0.5) and session.query("P(X[0]=lo)").value == 1
    other = session_of(WEATHER)
    other.fit(rows, by="who", step="when", prior=0)
    assert other.dumps() == session.dumps()


def test_each_sequence_starts_at_its_first_row_and_gaps_are_blank():
    session = session_of(WEATHER + " { lo: [0.5, 0.5]; hi: hi }; cpt X[0] = lo")
    session.run("var Y[t]; cpt Y[t] = [0.5, 0.5]")
    rows = pd.DataFrame({"who": list("abab"), "t": [1996, 7, 1990, 9], "Y": 0})
    expected = [1 / 8, 1, 1, 1 / 2]
    assert session.predict("X", rows, by="who", step="t")[:, 0] == approx(expected)
    session.run(f'predict X from "{as_csv(rows)}" into "out.csv" by who step t')
    assert pd.read_csv("out.csv")["P(X=lo)"].tolist() == approx(expected)


@pytest.mark.parametrize(
    ("column", "moments", "step", "problem"),
    [
        ("t", [1, 2, 3, 4], None, r"(?s)starts at 1.*`step t`"),
        ("t", [2020, 2021, 2022, 2023], None, "`step t`"),
        ("year", [2023, 2022, 2021, 2020], None, r"(?s)row 2 .*`step year`"),
        ("Date", ["2024-02-01", "2024-01-01"], None, "`step Date`"),
        ("t", [0, 2, 5, 7], "t", "row 3 .* no multiple"),
        ("t", [0, 1, 1, 2], "t", "same step"),
        ("t", [0, None], "t", "row 2 .* is blank"),
        ("t", ["2024-01-01", "soon"], "t", 'row 2 .* cannot be "soon"'),
        ("t", ["01/02/2024", "01/03/2024"], "t", "day or the month"),
    ],
)
def test_steps_in_doubt_are_refused(column, moments, step, problem):
    with pytest.raises(bnql.Error, match=problem):
        session_of(WEATHER).fit(runs(column, moments), by="who", step=step)


def test_without_a_column_with_time_each_row_is_a_case():
    session = session_of(f"var A; {WEATHER} {{ *: [0.5, 0.5] }}; cpt X[0] = lo")
    session.fit({"A": [0, 0, 0, 1]})
    assert session.query("P(A=1)").value == approx(2 / 6)


@pytest.mark.parametrize("model", [f"{WEATHER} {{ lo: [0.5, 0.5]; hi: hi }}", f"var A; {WEATHER}"])
def test_a_forgotten_by_is_offered(model):
    rows = runs("n", range(4)).assign(A=lambda rows: rows.who % 2)
    with pytest.raises(bnql.Error, match="`by`") as caught:
        session_of(model).fit(rows)
    assert "rules or zeros" not in str(caught.value)


@pytest.mark.parametrize("reads", ['learn "d.csv"', 'var X, Y; fit "./d.csv"'])
@pytest.mark.parametrize("writes", ["sample 3", 'predict Y from "own.csv"'])
def test_into_spares_the_rows_that_were_read(reads, writes):
    text = Path(as_csv(pd.DataFrame({"X": [0, 1] * 9, "Y": [0, 1] * 9}))).read_text()
    session = session_of(
        f'{reads}; sample 9 into "own.csv"; fit "own.csv"; sample 9 into "own.csv"'
    )
    with pytest.raises(bnql.Error, match="would write over"):
        session.run(f'{writes} into "d.csv"')
    assert Path("d.csv").read_text() == text
    Path("own.csv").write_text(text)
    with pytest.raises(bnql.Error, match="would write over"):
        session.run('fit "own.csv"; sample 3 into "own.csv"')
