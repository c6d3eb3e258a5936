"""Imports run downwards only, and heavy libraries wait until they are needed."""

import ast
import re
import subprocess
import sys

from models import ROOT

# From the bottom up. A part may import those on earlier lines, and no other.
LAYERS = [
    {"spelling"},
    {"errors", "arrays"},
    {"engine"},
    {"model"},
    {"display"},
    {"answers"},
    {"solver"},
    {"questions"},
    {"learning"},
    {"formats"},
    {"data"},
    {"operations"},
    {"language"},
    {"numeric_arguments"},
    {"arguments"},
    {"methods"},
    {"api"},
    {"session"},
    {"notebook", "sklearn"},
    {"__init__"},
    {"terminal", "competition", "cluster"},
    {"repl"},
    {"cli"},
    {"__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imported_modules(source):
    """Wherever the import stands: in a function, under TYPE_CHECKING, or in a call."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and re.search(
            "import_module|__import__", ast.unparse(node.func)
        ):
            yield from re.findall(r"\bbnql\.\w+", " ".join(map(ast.unparse, node.args)))


def imported_parts(source):
    for module in imported_modules(source):
        package, part, *_ = *module.split("."), ""
        if package == "bnql":
            yield part if part in LEVEL else "__init__"


def test_every_way_of_importing_is_seen():
    source = """
import bnql.fronts.command
if TYPE_CHECKING:
    from bnql import session, Table
def late(name):
    importlib.import_module(f"bnql.formats.{name}")
"""
    assert set(imported_parts(source)) == {"cli", "session", "__init__", "formats"}


def test_imports_run_downwards():
    upward = []
    for path in (ROOT / "bnql").rglob("*.py"):
        own = path.relative_to(ROOT / "bnql").parts[0].removesuffix(".py")
        upward += [
            f"{path} imports {part}"
            for part in imported_parts(path.read_text(encoding="utf-8"))
            if part != own and LEVEL[part] >= LEVEL[own]
        ]
    assert not upward


def test_importing_the_package_stays_light():
    heavy = {"lark", "rich", "prompt_toolkit", "pyarrow", "narwhals", "psutil", "sklearn"}
    code = f"import sys, bnql; print({heavy!r} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_formats_and_data_run_no_inference():
    inference = re.compile(r"from bnql\.(questions|learning|solver(?!\.rows\.cases))")
    for path in [*(ROOT / "bnql/formats").glob("*.py"), *(ROOT / "bnql/data").glob("*.py")]:
        assert not inference.search(path.read_text()), path


def test_a_plain_question_leaves_other_machinery_unloaded():
    others = {
        *("answers.learned", "answers.policy", "answers.summaries", "display.picture"),
        *("formats.uai", "language.saving", "questions.explanation", "questions.sensitivity"),
        "questions.why",
    }
    code = f"""
import sys, bnql.fronts.command
bnql.fronts.command.main(["-e", "var A; cpt A = [0.25, 0.75]; P(A=1)"])
print([one for one in {others!r} if "bnql." + one in sys.modules])
print([one for one in bnql.__all__ if one not in dir(bnql) or not getattr(bnql, one)])
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "P(A=1) = 0.75\n[]\n[]\n"
