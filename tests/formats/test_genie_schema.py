"""What GeNIe's schema asks of the XDSL that is written."""

from itertools import combinations
from xml.etree import ElementTree

import pytest
from models import AB, session_of

import bnql

pytestmark = pytest.mark.filterwarnings("ignore::bnql.Warning")

CHAIN = "var X[t] {y, n}; cpt X[0] = y; cpt X[t] | X[t-1] { y: [0.7, 0.3]; n: [0.2, 0.8] }\n"


def tree_of(session):
    return ElementTree.fromstring(session.dumps("xdsl").encode())


def corners(element):
    return list(map(int, element.text.split()))


def overlap(one, other):
    return all(one[at] < other[at + 2] and other[at] < one[at + 2] for at in (0, 1))


def test_a_property_is_last():
    session = session_of("decision D {a, b}; utility U | D { a: 1; b: impossible }")
    utility = tree_of(session).find("nodes/utility")
    assert [one.tag for one in utility] == ["parents", "utilities", "property"]


def test_every_described_node_has_a_place_of_its_own(tmp_path):
    said = 'describe A "Rain"; describe B at 200, 80; describe X[t] note "why"'
    session, path = session_of(AB + CHAIN + said), tmp_path / "m.xdsl"
    genie = tree_of(session).find("extensions/genie")
    boxes = {node.get("id"): corners(node.find("position")) for node in genie.iter("node")}
    for node in genie.iter("node"):
        assert [one.tag for one in node][:5] == ["name", "interior", "outline", "font", "position"]
    assert not any(overlap(*pair) for pair in combinations(boxes.values(), 2))
    plate = corners(genie.find("plate"))
    assert overlap(boxes["X"], plate) and not overlap(boxes["A"], plate)
    session.save(path)
    session.save(path)
    assert bnql.load(path).dumps().count(" at ") == 1
    path.write_text(path.read_text().replace('app="BNQL"', 'app="GeNIe 4"'))
    assert bnql.load(path).dumps().count(" at ") == 3


def test_one_state_is_refused():
    with pytest.raises(bnql.Error, match=r"only one state \(C\): GeNIe needs two"):
        session_of(AB + "var C {only}; cpt C = only").dumps("xdsl")


@pytest.mark.parametrize(
    ("states", "ids"),
    [
        ("..33, 33..", ["", ""]),
        ('"up to 33": ..33, old: 33..', ["", ""]),
        ('"<1": 0.5, "2": 2', ["", ""]),
        ("young: ..33, old: 33..", ["young", "old"]),
    ],
)
def test_beside_numbers_an_id_is_an_identifier_or_empty(states, ids):
    session = session_of(f"var Age {{{states}}}; cpt Age = [0.25, 0.75]")
    assert [one.get("id") for one in tree_of(session).iter("state")] == ids
    assert bnql.loads(session.dumps("xdsl"), format="xdsl").dumps() == session.dumps()


def test_empty_ids_are_warned_of_for_other_programs_only():
    with pytest.warns(bnql.Warning) as caught:
        session_of("var Age {..33, 33..}; cpt Age = [0.25, 0.75]").dumps("xdsl")
    assert ["ids that pyAgrum needs" in str(one.message) for one in caught] == [True]
