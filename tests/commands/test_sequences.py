"""Rows as steps, against a joint table that is multiplied out here from the template's numbers."""

import itertools
import math
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnql
from bnql.engine.costs import WHEN_COMPILED, WHEN_INTERPRETED
from bnql.inference import limits

UMBRELLA = """
var Rain[t], Umbrella[t] {no, yes}
cpt Rain[0] = [0.5, 0.5]
cpt Rain[t] | Rain[t-1] { no: [0.7, 0.3]; yes: [0.3, 0.7] }
cpt Umbrella[t] | Rain[t] { no: [0.8, 0.2]; yes: [0.1, 0.9] }
"""
SEEN = ["yes", "yes", "no", "yes", "yes"]
# Squares in loops with pooled counts, squares in BLAS, short segments, and a plan for every step.
ROUTES = [
    replace(WHEN_COMPILED, row_start=0.0),
    WHEN_INTERPRETED,
    replace(WHEN_COMPILED, chunk_bytes=64.0),
    replace(WHEN_COMPILED, chunk_bytes=1.0),
]


def session_of(text, **options):
    session = bnql.Session(**options)
    session.run(text)
    return session


@pytest.fixture(params=ROUTES, ids=["loops", "blas", "segments", "plan"])
def route(request, monkeypatch):
    monkeypatch.setattr(limits, "DEFAULT_COSTS", request.param)


class World:
    """A random template over A, B and C, which have time, and S and Z, which have none."""

    steps = 4

    def __init__(self, rng, zeros, terminal="B[3]"):
        self.rng, self.zeros, self.tables = rng, zeros, {}
        self.text = "var A[t], B[t], C[t] {a, b}\nvar S, Z {a, b}\n"
        self.add("S", [])
        self.add("Z", self.some(["S", "A[0]", terminal]))
        for at, name in enumerate("ABC"):
            now = [f"{one}[t]" for one in "ABC"[:at]]
            parents = self.some(["S", *now, "A[t-1]", "B[t-1]", f"{name}[t-2]"], 0.4)
            self.add(f"{name}[t]", parents)
            start = max([0, *(int(one[-2]) for one in parents if "-" in one)])
            for step in range(self.steps):
                if step < start or rng.random() < 0.1:
                    earlier = [f"{name}[0]"] * (step > 0) + [f"A[{step}]"] * (at > 0)
                    self.add(f"{name}[{step}]", self.some(["S", *earlier]))
        self.names = ["S", "Z", *(f"{one}[{t}]" for t in range(self.steps) for one in "ABC")]

    def some(self, names, share=0.5):
        return [name for name in names if self.rng.random() < share]

    def add(self, child, parents):
        chances = self.rng.integers(1 - self.zeros, 8 + self.zeros, (2,) * len(parents)) / 8
        self.tables[child] = parents, np.stack([chances, 1 - chances], -1)
        rows = [
            ", ".join("ab"[at] for at in row) + ": " * bool(row) + str(list(map(float, cells)))
            for row in np.ndindex(chances.shape)
            for cells in [self.tables[child][1][row]]
        ]
        body = f"| {', '.join(parents)} {{ {'; '.join(rows)} }}" if parents else f"= {rows[0]}"
        self.text += f"cpt {child} {body}\n"

    def family(self, name):
        """The template's name for its table, and that table's axes in the joint."""
        source = name if name in self.tables else f"{name[0]}[t]"
        parents = [
            f"{one[0]}[{int(name[2]) - int(one[4:-1] or 0)}]" if "t" in one else one
            for one in self.tables[source][0]
        ]
        return source, [self.names.index(one) for one in (*parents, name)]

    def joint(self, without=()):
        axes = list(range(len(self.names)))
        joint = np.ones((2,) * len(axes))
        for source, own in (self.family(name) for name in self.names if name not in without):
            joint = np.einsum(joint, axes, self.tables[source][1], own, axes)
        return joint

    def weighed(self, joint, name, weights):
        return joint * np.reshape(weights, [2 if one == name else 1 for one in self.names])

    def given(self, joint, rows, columns):
        for row, column in itertools.product(rows, columns):
            if row[column]:
                name = column if column in "SZ" else f"{column}[{row['t']}]"
                joint = self.weighed(joint, name, np.eye(2)["ab".index(row[column])])
        return joint

    def rows(self, columns):
        """Of three sequences, interleaved."""
        rng, rows = self.rng, []
        blanks, gaps = {one: rng.choice([0, 0, 0.4]) for one in columns}, rng.choice([0, 0.3])
        for sequence in "xyz":
            steady = {one: rng.choice(["a", "b"]) for one in "SZ"}
            for t in range(rng.integers(1, self.steps + 1)):
                cells = {one: steady.get(one) or rng.choice(["a", "b"]) for one in columns}
                cells = {k: None if rng.random() < blanks[k] else str(v) for k, v in cells.items()}
                if rng.random() >= gaps or sequence == "x":
                    rows.append({"id": sequence, "t": t} | cells)
        return sorted(rows, key=lambda row: row["t"])


def columns_of(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def marginal(world, joint, name):
    total = np.einsum(joint, range(joint.ndim), [world.names.index(name)])
    return total / total.sum() if total.any() else [math.nan] * 2


def predicted_row_by_row(session, target, rows):
    """As a file is, whose batches may be any size."""
    from bnql.commands.rows import actions, scoring, timing
    from bnql.data.settings import Reading

    workspace = session.workspace
    targets = [timing.row_names(workspace.model).variable(target)]
    scorer = scoring.RowScorer(workspace.view, targets, Reading(by="id"), lambda *told: None)
    cases, _ = actions.all_cases(workspace, columns_of(rows), scorer.request)
    return np.concatenate([scorer(one, np.arange(one.count))[0] for one in cases.chunks(2)])


@pytest.mark.filterwarnings("ignore::bnql.Warning")
@settings(max_examples=settings().max_examples // 12)
@given(st.integers(0, 10**6))
def test_predict_agrees_with_the_joint(route, seed):
    rng = np.random.default_rng(seed)
    world = World(rng, zeros=int(rng.random() < 0.3))
    session, target = session_of(world.text), str(rng.choice(list("ABCSZ")))
    columns = world.some("ABCSZ") or ["C"]
    rows, joint = world.rows(columns), world.joint()
    hidden = [one for one in world.names if one[0] not in columns]
    if hidden and rng.random() < 0.6:
        name, way = str(rng.choice(hidden)), rng.integers(4)
        if way == 3:
            session.run(f"observe {name}=a or C[0]=b" if name != "C[0]" else "")
            both = world.weighed(world.weighed(joint, name, [0, 1]), "C[0]", [1, 0])
            joint = joint - both
        else:
            session.run("observe " + [f"{name}=b", f"do({name}=b)", f"{name} ~ [1, 3]"][way])
            joint = world.weighed(world.joint([name] * int(way == 1)), name, [way // 2 / 3, 1])
    evidence = [one for one in columns if one != target]
    for smoothed in (True, False):
        expected = []
        for row in rows:
            used = [r for r in rows if r["id"] == row["id"] and (smoothed or r["t"] <= row["t"])]
            name = target if target in "SZ" else f"{target}[{row['t']}]"
            expected.append(marginal(world, world.given(joint, used, evidence), name))
        found = session.predict(target, columns_of(rows), by="id", smoothed=smoothed)
        np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_allclose(predicted_row_by_row(session, target, rows), expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore::bnql.Warning")
@settings(max_examples=settings().max_examples // 40)
@given(st.integers(0, 10**6))
def test_fit_reaches_a_point_where_tables_equal_their_expected_counts(route, seed):
    rng = np.random.default_rng(seed)
    world = World(rng, zeros=0)
    session, columns = session_of(world.text), ["C", *world.some("ABSZ", 0.7)]
    rows = world.rows(columns)
    rows[0]["C"] = "a"
    before = {name: table for name, (_, table) in world.tables.items()}
    report = session.fit(columns_of(rows), by="id", prior=40)
    for name, (parents, table) in world.tables.items():
        model = session.workspace.model
        fitted = model.tables[model.by_name[name].index].rows
        world.tables[name] = parents, fitted.reshape(table.shape)
    counts, likelihood = {name: 80 * table for name, table in before.items()}, 0
    for sequence in "xyz":
        joint = world.given(world.joint(), [row for row in rows if row["id"] == sequence], columns)
        likelihood += math.log(joint.sum())
        for source, axes in map(world.family, world.names):
            counts[source] += np.einsum(joint, range(joint.ndim), axes) / joint.sum()
    assert report.log_likelihood == pytest.approx(likelihood)
    for name in report.fitted:
        shares = counts[name] / counts[name].sum(axis=-1, keepdims=True)
        np.testing.assert_allclose(world.tables[name][1], shares, atol=1e-6)


@settings(max_examples=settings().max_examples // 26)
@given(st.integers(0, 10**6))
def test_samples_follow_the_joint(seed):
    world = World(np.random.default_rng(seed), zeros=0, terminal="B[1]")
    session = session_of(world.text)
    session.observe({"C[1]": "b"})
    joint = world.weighed(world.joint(), "C[1]", [0, 1])
    drawn = {k: np.reshape(v, (4000, 4)) for k, v in session.sample(4000, 1, steps=4).items()}
    assert (drawn["t"] == range(4)).all() and (range(4000) == drawn["sequence"].T).all()
    cells = [drawn[one[0]][:, int(one[2:3] or 3)] == "b" for one in world.names]
    for pair in itertools.combinations(range(len(cells)), 2):
        expected = np.einsum(joint, range(joint.ndim), pair)[1, 1] / joint.sum()
        assert (cells[pair[0]] & cells[pair[1]]).mean() == pytest.approx(expected, abs=0.04)


def test_the_umbrella_world():
    session = session_of(UMBRELLA)
    assert session.predict("Rain", {"Umbrella": SEEN})[:2, 1] == pytest.approx([9 / 11, 621 / 703])
    smoothed = session.predict("Rain", {"Umbrella": SEEN, "Rain": ["no"] * 5}, smoothed=True)
    expected = [0.867339, 0.820419, 0.307484, 0.820419, 0.867339]
    assert smoothed[:, 1] == pytest.approx(expected, abs=1e-6)
    ahead = session.predict("Rain", {"t": [0, 1, 4], "Umbrella": ["yes", "yes", None]})
    assert ahead[2, 1] == pytest.approx(1 / 2 + 539 / 1406 * 0.4**3)


def test_a_long_run():
    smoothed = session_of(UMBRELLA).predict("Rain", {"Umbrella": ["yes"] * 40_000}, smoothed=True)
    assert smoothed[-1, 1] == pytest.approx((math.sqrt(3049) - 5) / 56, abs=1e-12)
    assert smoothed[20_000, 1] == pytest.approx(0.943698, abs=1e-6)


@pytest.mark.parametrize("cause", ["X", "X[t]"])
def test_a_state_comes_back_from_below_the_smallest_float(route, cause):
    keeps = "cpt X[0] = [0.5, 0.5]\ncpt X[t] | X[t-1] { a: [1, 0]; b: [0, 1] }"
    session = session_of(f"""
        var {cause} {{a, b}}
        var Y[t] {{p, q, r}}
        {"cpt X = [0.5, 0.5]" if cause == "X" else keeps}
        cpt Y[t] | {cause} {{ a: [1, 1e-20, 0]; b: [1e-20, 0.5, 0.5] }}
    """)
    rows = {"Y": ["p"] * 40 + ["r"]}
    assert session.predict("X", rows)[-2:].tolist() == [[1, 0], [0, 1]]
    assert session.predict("X", rows, smoothed=True).tolist() == [[0, 1]] * 41
    balanced = session.predict("X", {"Y": ["p"] * 30 + ["q"] * 30}, smoothed=True)
    assert balanced[:, 1] == pytest.approx([1 / (1 + 2**30)] * 60, rel=1e-9)


def test_impossible_rows_are_named():
    session = session_of(UMBRELLA + "cpt Umbrella[t] | Umbrella[t-1] { no: [1, 0]; yes: [.5, .5] }")
    session.run("cpt Umbrella[0] = [0.5, 0.5]")
    rows = {"id": [1, 2, 1, 1], "Umbrella": ["no", "no", "yes", "yes"]}
    with pytest.warns(bnql.Warning, match="2 rows with impossible evidence .* rows 3, 4"):
        assert np.isnan(session.predict("Rain", rows, by="id")[:, 0]).tolist() == [0, 0, 1, 1]
    with pytest.raises(bnql.Error, match=r"row 3 .* rule out this row"):
        session.fit(rows, by="id")


def test_a_cell_replaces_an_observation_of_its_step():
    rows, plain = {"Umbrella": ["yes", "no", None]}, session_of(UMBRELLA)
    expected = plain.predict("Rain", {"Umbrella": ["yes", "no", "yes"]}, smoothed=True)
    for finding in ("Umbrella[1]=yes", "do(Umbrella[1]=yes)", "Umbrella[1] ~ [0, 1]"):
        session = session_of(f"{UMBRELLA}\nobserve {finding}, Umbrella[2]=yes")
        np.testing.assert_allclose(session.predict("Rain", rows, smoothed=True), expected)


def test_gates_and_intervals():
    session = session_of("""
        var Fault[t], Stress[t] {no, yes}
        var Heat[t] {0..50, 50..100}
        cpt Stress[t] = [0.6, 0.4]
        cpt Fault[0] = [0.9, 0.1]
        cpt Fault[t]=yes noisy_or { Fault[t-1]=yes: 0.8; Stress[t]=yes: 0.5; leak: 0.1 }
        cpt Heat[t] | Fault[t] { no: [0.9, 0.1]; yes: [0.2, 0.8] }
    """)
    calm = np.array([0.9, 0.9 * 0.2]) * (1 - 0.4 * 0.5)
    first = np.array([0.9 * 0.1, 0.1 * 0.8])
    second = first @ np.stack([calm, 1 - calm], 1) * [0.9, 0.2]
    assert session.predict("Fault", {"Heat": [71.5, 3]})[1] == pytest.approx(second / second.sum())
    faults = np.array(session.sample(1, seed=1, steps=20_000)["Fault"]) == "yes"
    assert faults[1:][faults[:-1]].mean() == pytest.approx(1 - calm[1], abs=0.02)


def test_no_step_leads_from_one_sequence_into_the_next(tmp_path):
    (tmp_path / "x.csv").write_text("case,step,X\n1,0,n\n2,0,n\n1,1,y\n2,1,n\n1,2,y\n")
    session = session_of("var X[t] {n, y}\ncpt X[0]\ncpt X[t] | X[t-1]")
    session.run(f'fit "{tmp_path}/x.csv" by case prior 0')
    assert session.probability({"X[0]": "n", "X[1]": "y", "X[2]": "y"}) == 0.5


def test_a_weight_counts_a_whole_sequence():
    rows = {"id": [1, 1, 2, 2], "n": [3, 3, 1, 1], "X": ["n", "y", "n", "n"]}
    session = session_of("var X[t] {n, y}\ncpt X[0]\ncpt X[t] | X[t-1]")
    with warnings.catch_warnings(action="ignore"):
        report = session.fit(rows, by="id", weight="n", prior=0)
    assert report.log_likelihood == pytest.approx(3 * math.log(3 / 4) + math.log(1 / 4))
    with pytest.raises(bnql.Error, match=r"row 2 .* this weight"):
        session.fit(rows | {"n": [3, 2, 1, 1]}, by="id", weight="n")


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_statements_on_files(tmp_path, monkeypatch, ending):
    monkeypatch.chdir(tmp_path)
    session = session_of(UMBRELLA)
    session.run(f'sample 300 steps 20 seed 1 into "s.{ending}"')
    drawn = session.sample(300, seed=1, steps=20)
    for clause in ("", "smoothed"):
        session.run(f'predict Rain from "s.{ending}" into "out.csv" by sequence {clause}')
        expected = session.predict("Rain", drawn, by="sequence", smoothed=bool(clause))
        np.testing.assert_allclose(pd.read_csv("out.csv")["P(Rain=yes)"], expected[:, 1])
    session.run(f'cpt Rain[t] | Rain[t-1]\nfit "s.{ending}" by sequence only Rain')
    stays = session.probability({"Rain[8]": "yes"}, evidence={"Rain[7]": "yes"})
    assert stays == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize(
    ("more", "by", "message"),
    [
        ({"sequence": [1, 1]}, None, "seems to split the rows"),
        ({}, "id", "no column id"),
        ({"id": ["a", " "]}, "id", "row 2 .* the sequence is blank"),
        ({"t": [3, 3]}, None, "row 2 .* step 3 comes after step 3"),
        ({"t": [0, 1.5]}, None, 'a step cannot be "1.5"'),
        ({"t": [0, None]}, None, "a step is blank"),
        ({"t": [-1, 0]}, None, "a step cannot be"),
        ({"t": [1_700_000_000, 10**400]}, None, "row [12] .*step"),
    ],
)
def test_bad_columns(more, by, message):
    with pytest.raises(bnql.Error, match=message):
        session_of(UMBRELLA).predict("Rain", {"Umbrella": SEEN[:2]} | more, by=by)


def test_names_of_sequences_that_look_alike_are_pointed_out():
    rows = {"id": ["Ayr", " Ayr", "AYR"], "Umbrella": ["yes"] * 3}
    with pytest.warns(bnql.Warning, match='"Ayr" and "AYR" are taken for two sequences'):
        found = session_of(UMBRELLA).predict("Rain", rows, by="id")
    assert found[:, 1] == pytest.approx([9 / 11, 621 / 703, 9 / 11])


def test_a_cell_sets_a_decision():
    session = session_of(f"""{UMBRELLA}
        decision Look {{no, yes}}
        cpt Umbrella[t] | Look, Rain[t] {{
          no, no: [0.5, 0.5]; no, yes: [0.5, 0.5]; yes, no: [0.8, 0.2]; yes, yes: [0.1, 0.9]
        }}
    """)
    rows = {"Look": ["no", "yes"], "Umbrella": ["yes", "yes"]}
    assert session.predict("Rain", rows, by="Look")[:, 1] == pytest.approx([1 / 2, 9 / 11])
    with pytest.raises(bnql.Error, match="open decision Look"):
        session.predict("Rain", {"Umbrella": SEEN})


def test_rules_faint_numbers_and_single_states():
    session = session_of(f"""{UMBRELLA}
        var Spell[t], Odd[t] {{no, yes}}
        var Same[t] {{only}}
        cpt Same[0] = [1]
        cpt Same[t] | Same[t-1] {{ only: [1] }}
        cpt Spell[0] = [1, 0]
        cpt Spell[t]=yes iff Rain[t]=yes and Rain[t-1]=yes
        cpt Odd[t] | Rain[t], Same[t] {{ no, only: [1, 1e-400]; yes, only: [1, 3e-400] }}
    """)
    rows = {"Spell": ["no", "yes", None], "Odd": [None, None, "yes"], "Same": ["only"] * 3}
    found = session.predict(["Rain", "Same"], rows, smoothed=True, each=True)
    assert found["Rain"][:, 1] == pytest.approx([1, 1, 2.1 / 2.4])
    assert found["Same"].tolist() == [[1]] * 3
    drawn = pd.DataFrame(session.sample(1, seed=0, steps=50)) == "yes"
    assert (drawn.Spell == (drawn.Rain & drawn.Rain.shift(fill_value=False))).all()


def test_completion_offers_columns_and_clauses():
    from bnql.language.completion import suggestions

    def offered(text):
        return {one.text for one in suggestions(text, session_of(UMBRELLA).workspace.model)}

    assert offered("predict ") == offered('fit "a.csv" only ') == {"Rain", "Umbrella"}
    clauses = {"blank", "by", "smoothed", "step"}
    assert offered('predict Rain from "a.csv" into "b.csv" ') == clauses
    assert offered('fit "a.csv" by ') == set()
    assert "steps" in offered("sample 10 ")


def test_what_does_not_apply_is_refused(lecture):
    session, rows = session_of(UMBRELLA), {"Umbrella": SEEN}
    for work, message in [
        (lambda: session.predict("Rain[3]", rows), r"use Rain\[t\]"),
        (lambda: session.predict("Rain[0]", rows), "cannot be a target"),
        (lambda: session.sample(3), "needs a number of steps"),
        (lambda: session.validate("Rain", rows), "time"),
        (lambda: session.fit(rows, target="Rain", folds=2), "time"),
        (lambda: lecture.sample(3, steps=2), "`steps` is for a model with time"),
        (lambda: lecture.fit(rows, by="id"), "`by` is for a model with time"),
    ]:
        with pytest.raises(bnql.Error, match=message):
            work()


def test_chains_that_nothing_links_are_not_multiplied_together():
    copies = (UMBRELLA.replace("Rain", f"R{n}").replace("Umbrella", f"U{n}") for n in range(40))
    session, rows = session_of("".join(copies)), {f"U{n}": SEEN for n in range(40)}
    assert session.predict("R7", rows)[1, 1] == pytest.approx(621 / 703)
    report = session.fit(rows, prior=1e12)
    assert report.log_likelihood == pytest.approx(40 * math.log(0.0343037005))


def test_the_limits_apply():
    with pytest.raises(bnql.TooExpensive):
        session_of(UMBRELLA, max_cost=1000).predict("Rain", {"Umbrella": SEEN * 1000})
    starts = "".join(f"cpt Rain[{step}] = [0.5, 0.5]\n" for step in range(60))
    far = session_of(UMBRELLA + starts + "cpt Rain[t] | Rain[t-60] { no: [1, 0]; yes: [0, 1] }")
    with pytest.raises(bnql.TooExpensive, match="shorter lags"):
        far.predict("Rain", {"Umbrella": SEEN * 50})
    # A short sequence is unrolled instead.
    rows = {"id": [1, 2, 1], "t": [0, 0, 60], "Umbrella": ["yes", "no", "yes"]}
    for smoothed, first in ((False, 9 / 11), (True, 81 / 85)):
        found = far.predict("Rain", rows, by="id", smoothed=smoothed)
        assert found[:, 1] == pytest.approx([first, 1 / 9, 81 / 85])
