"""The prompt counts variables as `show` lists them: a lag is no variable of its own."""

import bnql
from bnql.commands.context import Context
from bnql.formats.files import source_of
from bnql.fronts.prompt import toolbar
from bnql.language.parser import parse

CHAIN = "var R[t]; cpt R[0] = [0.5, 0.5]; cpt R[t] | R[t-1] { *: [0.2, 0.8] }"


def test_the_toolbar_asks_for_no_table_of_a_lag():
    session = bnql.loads(CHAIN)
    assert toolbar(session.workspace) == " 2 variables | nothing observed"
    session.run("var U[t]")
    assert toolbar(session.workspace) == " 3 variables | 1 without a table | nothing observed"


def test_include_counts_as_load_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chain.bnql").write_text(CHAIN)
    told = []
    for word in "load", "include":
        context = Context(bnql.Session().workspace, lambda _, message: told.append(message), parse)
        list(context.run(source_of(f'{word} "chain.bnql"', "")))
    assert told == ["loaded 2 variables", "added 2 variables"]
