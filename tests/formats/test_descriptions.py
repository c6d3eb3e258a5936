"""Labels, notes and positions in network files."""

from pathlib import Path

import pyagrum as gum
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import AB, session_of

import bnql
from bnql.commands.files.networks import dumps_network, loads_network
from bnql.inference.limits import Limits
from bnql.inference.solver import Solver
from bnql.model.description import Description

TEXT = st.none() | st.lists(
    st.sampled_from([*"\"\\\n\r\t ;={}()%<&'é😀nx", "//", "/*", "]]>", "u0041"]), min_size=1
).map("".join)
POINT = st.none() | st.tuples(st.integers(-999, 999), st.integers(-999, 999))
PAIR = """variable A { type discrete [2] { y, n }; } variable B { type discrete [2] { y, n }; }
probability (A) { table 0.4, 0.6; } probability (B | A) { (y) 0.3, 0.7; (n) 0.1, 0.9; }"""
WIDE = PAIR + "variable C { type discrete [2] { y, n }; } probability (C | A, B) { default 1, 0; }"
NET_NODE = 'node {0} {{ states = ("y"); {1} }} potential ({0}) {{ data = (1); }}'


def read(text, format):
    return loads_network(text, format, lambda *_: None)


def written(format, *descriptions, source=PAIR):
    model, told = read(source, "bif"), []
    for variable, description in zip(model.variables, descriptions):
        model.describe(variable, description)
    solver = Solver(model, Limits(None, None))
    return model, dumps_network(solver, format, lambda _, text: told.append(text)), " ".join(told)


@pytest.mark.parametrize("format", ["bif", "xml", "net", "xdsl"])
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.builds(Description, TEXT, TEXT, POINT), min_size=2, max_size=2))
def test_descriptions_come_back_as_they_were(format, descriptions):
    model, text, _ = written(format, *descriptions)
    assert read(text, format).descriptions == model.descriptions


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        (
            "bif",
            PAIR.replace("};", '}; property "position = (7, 9)" ; property label = Rain ;', 1),
            ("Rain", None, (7, 9)),
        ),
        (
            "net",
            NET_NODE.format("A", r'label = "A"; HR_Desc = "a\nb"; position = (5 300);')
            + NET_NODE.format("B", "position = (5 20);"),
            (None, "a\nb", (5, 20)),
        ),
        (
            "net",
            NET_NODE.format("A", 'position = (5 -30); excludepolicy = "x";'),
            (None, None, (5, 30)),
        ),
        ("net", NET_NODE.format("A", 'label = "x"; position = (1 nan);'), ("x", None, None)),
        (
            "xdsl",
            '<smile><nodes><cpt id="A"><state id="y"/><probabilities>1</probabilities></cpt>'
            '</nodes><extensions><genie><submodel id="s"><node id="A"><name>Rain</name>'
            "<position>10 20 31 60</position><comment>why</comment></node></submodel></genie>"
            "</extensions></smile>",
            ("Rain", "why", (20.5, 40)),
        ),
        (
            "dne",
            'bnet n { node A { states = (y); title = "Rain"; comment = "a\\n\\\n\t\tb";'
            "visual V1 { center = (3, 4); link 1 { path = ((1, 2)); }; }; }; };",
            ("Rain", "a\nb", (3, 4)),
        ),
        (
            "dsc",
            'network "n" node A { name: "Rain"; type: discrete[1] = {"y"}; position: (3, 4); }'
            "probability(A) { 1; }",
            ("Rain", None, (3, 4)),
        ),
    ],
)
def test_other_programs_descriptions_are_read(format, text, expected):
    assert read(text, format).descriptions[0] == expected


def test_a_script_declares_them():
    _, text, _ = written("bnql", Description('a "b"', "c\n", (120.0, -4.5)), Description(note="d"))
    assert text.endswith(
        'describe A "a \\"b\\"" note "c\\u{a}" at 120, -4.5\ndescribe B note "d"\n'
    )


@pytest.mark.parametrize(
    ("format", "description", "warning"),
    [
        ("uai", Description("x", position=(1, 2)), ".uai keeps no labels or positions"),
        ("xdsl", Description(position=(1, 2)), "silently misread C"),
        ("xdsl", Description("x"), "takes the labels"),
        ("xdsl", Description(note="\a"), "control character"),
        ("net", Description('"'), "may not open"),
    ],
)
def test_what_is_lost_or_misread_is_warned_of(format, description, warning):
    _, text, told = written(format, description, source=WIDE)
    assert warning in told
    assert len(read(text, format).variables) == 3


@pytest.mark.parametrize("format", ["bif", "bifxml", "net"])
def test_pyagrum_opens_a_described_file(format, tmp_path):
    path = tmp_path / f"m.{format}"
    path.write_text(written(format, Description("a; b = {c}", "d\ne", (-1, 2)))[1])
    network = gum.loadBN(str(path))
    assert network.cpt("B")[{"A": "y"}] == pytest.approx([0.3, 0.7])


@pytest.mark.filterwarnings("ignore::bnql.Warning")
@pytest.mark.parametrize("format", ["bif", "xml", "net", "xdsl"])
def test_a_described_file_is_replaced_only_by_a_model_that_keeps_them(format, tmp_path):
    path = Path(tmp_path, f"m.{format}")
    path.write_text(written(format, Description("Rain", "why", (1.5, 2)))[1])
    before = read(path.read_text(), format).descriptions
    bnql.load(path).save(path)
    with pytest.raises(bnql.Error, match="would lose its labels, notes and positions"):
        session_of(AB).save(path)
    assert read(path.read_text(), format).descriptions == before
