import json
from pathlib import Path

from lark import Lark

from bnql.language import grammar
from bnql.language.vocabulary import STATEMENT_KINDS

TEXT = "var A {x, y}; query P(A=x | not B in {1, 2}) + 1 order A exact"


def test_the_grammar_loads_as_it_stands_and_has_every_statement():
    parser = Lark.open(
        Path(__file__).parents[2] / "grammar/bnql.lark", parser="lalr", start="script"
    )
    assert [one.data for one in parser.parse(TEXT).children] == ["var", "query"]
    listed = {one.expansion[0].name for one in parser.rules if one.origin.name == "_statement"}
    assert listed == {kind.rule for kind in STATEMENT_KINDS.values()}


def test_stored_tables_parse_as_fresh_ones_do_unless_they_are_stale(tmp_path):
    path = tmp_path / "tables.json"
    expected = Lark(grammar.grammar(), parser="lalr", start="script").parse(TEXT)
    grammar.store_tables(path)
    stored = grammar.analysed(path)
    assert stored.source_path == "<deserialized>" and stored.parse(TEXT, "script") == expected
    path.write_text(json.dumps({"made from": ["0", "another grammar"]}))
    assert grammar.analysed(path).parse(TEXT, "script") == expected
