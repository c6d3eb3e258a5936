"""The grammar and its LALR tables. An install stores them, as making them takes 0.1 s.

They are JSON beside this file. Lark's own cache would unpickle a file from a shared folder.
"""

import json
from pathlib import Path
from typing import Any

import lark
from lark import Lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

TABLES = Path(__file__).with_name("tables.json")
# An install has its copy beside this file; a checkout reads the grammar where it lies.
_INSTALLED = TABLES.with_name("bnql.lark")
GRAMMAR = _INSTALLED if _INSTALLED.exists() else TABLES.parents[2] / "grammar" / "bnql.lark"


def grammar() -> str:
    return GRAMMAR.read_text(encoding="utf-8")


def _fresh(text: str, **options: Any) -> Lark:
    return Lark(text, parser="lalr", start=["script", "rows", "equation"], **options)


def store_tables(path: Path = TABLES) -> None:
    data, memo = _fresh(text := grammar()).memo_serialize([TerminalDef, Rule])
    stored = {"made from": [lark.__version__, text], "data": data, "memo": memo}
    path.write_text(json.dumps(stored), encoding="utf-8")


def _numbered(entries: dict[str, Any]) -> dict[Any, Any]:
    """JSON turns the keys that were integers into text."""
    if next(iter(entries), "").isdigit():
        return dict(zip(map(int, entries), entries.values()))
    return entries


def analysed(path: Path = TABLES, **options: Any) -> Lark:
    text = grammar()
    if path.exists():
        stored = json.loads(path.read_bytes(), object_hook=_numbered)
        if stored["made from"] == [lark.__version__, text]:
            stored["data"]["options"].update(options)
            return Lark.load(stored)
    return _fresh(text, **options)
