"""The `%%bnql` cell, which `%load_ext bnql` registers."""

import sys
from typing import Any

from bnql.errors import Error
from bnql.session import Session

DEFAULT_NAME = "bnql_session"


def register(shell: Any) -> None:
    from IPython.display import display

    def bnql(line: str, cell: str) -> None:
        """Run BNQL in the session called `bnql_session`, or in the one named: `%%bnql NAME`."""
        name = line.strip() or DEFAULT_NAME
        try:
            session = shell.user_ns.setdefault(name, Session()) if name.isidentifier() else None
            if not isinstance(session, Session):
                raise Error(f"{name} is not a bnql.Session", "name one, or an unused variable")
            for answer in session.stream(cell):
                display(answer)  # type: ignore[no-untyped-call]
        except Error as error:
            shell.set_custom_exc((Error,), _show)
            raise error from None

    shell.register_magic_function(bnql, "cell")


def _show(shell: Any, kind: type, error: Error, traceback: Any, tb_offset: Any = None) -> list[str]:
    """The cell still fails, so "run all" stops, but with a message and no traceback."""
    shell.set_custom_exc((), None)
    print(f"error: {error}", file=sys.stderr)
    return []
