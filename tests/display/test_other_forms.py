"""Answers as frames, Markdown and LaTeX."""

import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from models import LECTURE, session_of

from bnql.display import tex
from bnql.display.blocks import Grid, Line
from bnql.display.markdown import markdown_of
from bnql.fronts.terminal import Printer

AWKWARD = st.text("a1. _*`[]()<>&#|\\~$%^{}!-+=:;\"'λ", min_size=1, max_size=8)


def test_a_table_is_a_tidy_frame():
    frame = session_of(LECTURE).query("P(B | A) exact").to_pandas()
    assert list(frame) == ["A", "B", "probability", "exact"]
    assert frame.values.tolist()[1:3] == [
        ["0", "1", 0.1, Fraction(1, 10)],
        ["1", "0", 0.6, Fraction(3, 5)],
    ]


def test_a_variable_called_probability_keeps_its_column():
    session = session_of("var probability; cpt probability=1 { 0.25 }")
    frame = session.query("P(probability)").to_pandas()
    assert frame.to_dict("list") == {"probability": ["0", "1"], "probability_": [0.75, 0.25]}


@pytest.mark.parametrize(
    ("statement", "rows", "last"),
    [
        ("P(A=1)", 1, "log10"),
        ("marginals(*)", 12, "probability"),
        ("map(A, B)", 1, "probability"),
        ("information(A)", 5, "value"),
        ("sensitivity(A=1) exact", 30, "exact"),
        ("independent(A, G)", 1, "path"),
        ("explain P(G=1)", 4, "scope"),
        ("trace P(G=1)", 4, "values"),
        ("show", 6, "table"),
        ("show D", 8, "probability"),
        ("help P", 1, "text"),
    ],
)
def test_every_kind_has_every_form(statement, rows, last, capsys):
    [answer] = session_of(LECTURE).run(statement)
    frame = answer.to_pandas()
    assert (len(frame), frame.columns[-1]) == (rows, last)
    for format, source in (("markdown", answer.to_markdown()), ("latex", answer.to_latex())):
        Printer(format=format).answer(answer)
        assert source and capsys.readouterr().out == source + "\n\n"


def test_the_lecture_shows_its_buckets_as_mathematics():
    [trace] = session_of(LECTURE).run("trace P(G=1) order A,C,B,F,D,G unpruned")
    latex = trace.to_latex()
    assert r" & \{\} & A & C & B & F & D & G \\" in latex
    assert r"\#5 & $\lambda_{A}()$ & - & - & - & - & - & - \\" in latex
    assert r"$\lambda_{C}(A) = \sum_{C}" in latex


@settings(max_examples=100, derandomize=True, deadline=None)
@given(AWKWARD.map(str.strip).filter(bool))
def test_text_stays_text_in_markdown(text):
    source = markdown_of([Line(text, "heading"), Line(text), Grid([text], [[text]])])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source)
    pieces = [token.children for token in tokens if token.type == "inline"]
    assert ["".join(one.content for one in piece) for piece in pieces] == [text] * 4


@settings(max_examples=100, derandomize=True, deadline=None)
@given(AWKWARD)
def test_text_stays_text_in_latex(text):
    for source in (tex.text(text), tex.mathematics(text)):
        bare = re.sub(r"\\(text[a-z]+|mathit|ensuremath|lambda|char34|[ ,#$%&_{}])", "", source)
        assert not set(bare) & set("\\#$%&_^~") and bare.count("{") == bare.count("}")


def test_a_utility_is_a_frame_with_a_column_for_each_parent():
    session = session_of(
        "decision D {a, b}; var utility {x, y}; utility Rent = -20;"
        "utility U | D { a: 1.5; b: impossible }; utility V | D, utility = [1, 2, 3, 4]"
    )
    rent, one, two = (shown.to_pandas() for shown in session.run("show Rent; show U; show V"))
    assert rent.to_dict("list") == {"utility": [-20]}
    assert one.fillna(-1).to_dict("list") == {"D": ["a", "b"], "utility": [1.5, -1]}
    assert list(two) == ["D", "utility", "utility_"]
    assert two.values.tolist() == [["a", "x", 1], ["a", "y", 2], ["b", "x", 3], ["b", "y", 4]]


def test_an_approximate_number_says_so_when_printed():
    number = session_of("var A; cpt A=1 { 0.25 }").query("P(A=1) approximate")
    assert str(number) == f"{number}" == "0.25 [approximate]"
    assert f"{number:.1f}" == "0.2"


@pytest.mark.parametrize("word", ["export", "latex", "markdown"])
def test_help_tells_how_to_export(word):
    [page] = session_of("").run(f"help {word}")
    assert "--format latex" in str(page)


def test_latex_draws_a_sweep_and_leaves_its_gaps():
    session = session_of("let p_1 = 1")
    source = session.query("sweep 1 / p_1 for p_1 from -2 to 2 steps 5").to_latex()
    assert "U+" not in source and r"\makebox(0,0)[t]{p\_1}" in source
    joined = re.findall(r"\\qbezier\((.*?)\)\(.*?\)\((.*?)\)", source)
    assert joined == [("0.0,50.0", "100.0,0.0"), ("300.0,200.0", "400.0,150.0")]
    assert len(session.query("sweep p_1 for p_1 steps 5000").to_latex()) < 20_000
