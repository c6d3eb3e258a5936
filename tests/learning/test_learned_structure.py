import math
from collections import Counter
from graphlib import TopologicalSorter
from itertools import combinations, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnql.engine.deadline import OutOfTime, time_limit
from bnql.errors import Error
from bnql.learning.directions import compelled
from bnql.learning.rules import Rules
from bnql.learning.sample import Column, sample_of
from bnql.learning.structure import learn_structure
from bnql.learning.trees import pair_information

seeded = settings(max_examples=12, deadline=None, derandomize=True)
seeds = st.integers(0, 10**6)


def table(names, rows):
    codes = np.array(rows).T
    return {name: Column(one, max(int(one.max()) + 1, 1)) for name, one in zip(names, codes)}


def drawn(seed, count=4, rows=300, blanks=0.0):
    rng, columns = np.random.default_rng(seed), {}
    for at in range(count):
        size = int(rng.integers(2, 4))
        parents = [columns[name] for name in rng.permutation(list(columns))[:2]]
        shares = rng.dirichlet([0.4] * size, [one.size for one in parents])
        totals = shares[tuple(one.codes for one in parents)].cumsum(-1)
        columns[f"v{at}"] = Column((rng.random((rows, 1)) > totals[..., :-1]).sum(-1), size)
    return {
        name: Column(np.where(rng.random(rows) < blanks, -1, codes), size)
        for name, (codes, size) in columns.items()
    }


def family_score(columns, child, parents, score="bic"):
    rows = list(zip(*(columns[name].codes.tolist() for name in [*parents, child])))
    cells, totals = Counter(rows), Counter(row[:-1] for row in rows)
    size, contexts = columns[child].size, math.prod(columns[name].size for name in parents)
    if score == "bic":
        fit = sum(n * math.log(n / totals[row[:-1]]) for row, n in cells.items())
        return fit - math.log(len(rows)) / 2 * contexts * (size - 1)

    def rising(counts, prior):
        return sum(math.lgamma(n + prior) - math.lgamma(prior) for n in counts.values())

    return rising(cells, 1 / contexts / size) - rising(totals, 1 / contexts)


def subsets(items):
    return [one for count in range(len(items) + 1) for one in combinations(items, count)]


def best_score(columns, score="bic", allows=lambda child, parents: True):
    scores = {
        (child, frozenset(parents)): family_score(columns, child, parents, score)
        for child in columns
        for parents in subsets([name for name in columns if name != child])
        if allows(child, parents)
    }
    return max(
        sum(
            max(scores.get((child, frozenset(one)), -math.inf) for one in subsets(order[:at]))
            for at, child in enumerate(order)
        )
        for order in permutations(columns)
    )


def pairs(structure):
    return {(arc.parent, arc.child) for arc in structure.arcs}


@seeded
@given(seeds, st.sampled_from(["bic", "bdeu"]))
def test_search_finds_the_best_of_all_graphs(seed, score):
    columns = drawn(seed)
    found = learn_structure(columns, score=score)
    assert found.score == pytest.approx(best_score(columns, score))
    for parent, child, strength, _ in found.arcs:
        parents = found.parents[child]
        fewer = family_score(columns, child, [one for one in parents if one != parent], score)
        assert strength == pytest.approx(family_score(columns, child, parents, score) - fewer)


RULES = Rules([("v3", "v0")], [(None, "v3"), ("v2", "v0")], 2, {"v1": ["v0"]})


def within_rules(child, parents):
    demands = {
        "v0": "v3" in parents and "v2" not in parents,
        "v1": parents == ("v0",),
        "v3": not parents,
    }
    return len(parents) <= 2 and demands.get(child, True)


@seeded
@given(seeds)
def test_every_method_keeps_to_the_rules(seed):
    columns = drawn(seed)
    best = best_score(columns, allows=within_rules)
    assert learn_structure(columns, rules=RULES).score == pytest.approx(best)
    for method in ("search", "tree", "naive", "tan"):
        found = learn_structure(columns, method=method, target="v2", rules=RULES)
        TopologicalSorter(found.parents).prepare()
        assert all(within_rules(*family) for family in found.parents.items())


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (Rules([("v0", "v1"), ("v1", "v0")]), "cycle"),
        (Rules([("v0", "v1")], [("v0", None)]), "both required and forbidden"),
        (Rules([("v0", "v1")], max_parents=0), "more required parents"),
        (Rules([("v0", "v1")], fixed={"v1": []}), "keeps its own parents"),
        (Rules([("v0", "w")]), "no column w"),
    ],
)
def test_rules_that_cannot_be_met(rules, message):
    with pytest.raises(Error, match=message):
        learn_structure(drawn(0), rules=rules)


@pytest.mark.parametrize("names", list(permutations("ABS")))
def test_a_sum_is_the_child_of_its_terms(names):
    found = learn_structure(table(names, [(a, b, a + b) for a in range(4) for b in range(4)] * 50))
    assert pairs(found) == {(names[0], names[2]), (names[1], names[2])}
    assert found.score == pytest.approx(-2558.99, abs=0.005)
    assert all(arc.directed for arc in found.arcs)


def test_columns_without_arcs_stay():
    found = learn_structure(table("ABCK", [(a, a, c, 0) for a in (0, 1) for c in (0, 1)] * 50))
    [arc] = found.arcs
    assert ({arc.parent, arc.child}, arc.directed) == ({"A", "B"}, False)
    assert set(found.parents) == set("ABCK")


def test_no_row_is_complete():
    rows = [np.roll([state, state, -1], turn) for state in (0, 1) for turn in range(3)]
    assert len(learn_structure(table("ABC", rows * 50)).arcs) == 2


def test_blanks_add_no_arcs_to_a_chain():
    rng = np.random.default_rng(0)
    codes = (rng.random((3000, 5)) < [0.5, 0.1, 0.1, 0.1, 0.1]).cumsum(axis=1) % 2
    found = learn_structure(table("ABCDE", np.where(rng.random(codes.shape) < 0.3, -1, codes)))
    assert {"".join(sorted(pair)) for pair in pairs(found)} == {"AB", "BC", "CD", "DE"}


@pytest.mark.parametrize("method", ["search", "tree", "naive", "tan"])
@pytest.mark.parametrize("blanks", [0.0, 0.2])
def test_weights_are_repeats_and_order_is_nothing(method, blanks):
    columns, rng = drawn(1, 5, 100, blanks), np.random.default_rng(0)
    columns["twin"] = columns["v1"]
    weights = rng.integers(0, 4, 100)
    rows = rng.permutation(np.arange(100).repeat(weights))
    other = {name: Column(one.codes[rows], one.size) for name, one in reversed(columns.items())}
    options = {"method": method, "target": "v0"}
    assert learn_structure(columns, weights, **options) == learn_structure(other, **options)


@seeded
@given(seeds)
def test_a_tree_has_the_most_information(seed):
    columns = drawn(seed)
    information = pair_information(sample_of(columns, None)[1])
    for (a, one), (b, other) in combinations(enumerate(columns), 2):
        gain = family_score(columns, one, [other]) - family_score(columns, one, [])
        penalty = math.log(300) / 2 * (columns[one].size - 1) * (columns[other].size - 1)
        assert information[a, b] == pytest.approx(gain + penalty, abs=1e-6)
    edges = combinations(combinations(range(4), 2), 3)
    best = max(sum(information[e] for e in one) for one in edges if len({*sum(one, ())}) == 4)
    found = pairs(learn_structure(columns, method="tree"))
    assert sum(information[int(a[1]), int(b[1])] for a, b in found) == pytest.approx(best)


def test_directions_agree_with_every_equivalent_graph():
    graphs = {
        tuple(tuple(sorted(parents[order.index(child)])) for child in range(4))
        for order in permutations(range(4))
        for parents in product(*(subsets(order[:at]) for at in range(4)))
    }
    classes = {}
    for graph in graphs:
        arcs = {(parent, child) for child in range(4) for parent in graph[child]}
        links = frozenset(map(frozenset, arcs))
        meetings = [(two, child) for child in range(4) for two in combinations(graph[child], 2)]
        colliders = frozenset(one for one in meetings if frozenset(one[0]) not in links)
        classes.setdefault((links, colliders), {})[graph] = arcs
    assert (len(graphs), len(classes)) == (543, 185)
    for members in classes.values():
        assert all(
            compelled(list(one), set()) == set.intersection(*members.values()) for one in members
        )


def test_a_graph_too_wide_loses_arcs_but_none_that_is_required():
    columns = drawn(2, 10, 1500)
    free = learn_structure(columns, rules=Rules([("v0", "v9")]))
    narrow = learn_structure(columns, rules=Rules([("v0", "v9")], max_cost=80))
    assert ("v0", "v9") in pairs(narrow) < pairs(free)
    assert (free.dropped, narrow.dropped) == (0, len(free.arcs) - len(narrow.arcs))
    for child, parents in narrow.parents.items():
        assert math.prod(columns[name].size for name in [*parents, child]) <= 80


def test_progress_and_the_time_limit():
    shares = []
    learn_structure(drawn(0, blanks=0.1), progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    with time_limit(1e-9), pytest.raises(OutOfTime):
        learn_structure(drawn(0))
