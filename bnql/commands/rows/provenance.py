"""Which files of rows are the user's own, so that nothing is written over them."""

import os
from pathlib import Path
from typing import Any

from bnql.commands.workspace import Workspace
from bnql.errors import Error
from bnql.formats.files import as_path, same_file
from bnql.spelling import quote


def note_read(workspace: Workspace, rows: Any) -> None:
    if isinstance(rows, str | os.PathLike) and os.path.isfile(path := as_path(rows)):
        path = path.resolve()
        if workspace.row_files.get(path) != _stamp(path):
            workspace.row_files[path] = None


def note_written(workspace: Workspace, path: Path) -> None:
    if path.is_file():
        workspace.row_files[path.resolve()] = _stamp(path)


def require_replaceable(workspace: Workspace, path: Path) -> None:
    """Refuse a file that rows were read from, unless it was then as this session wrote it."""
    for known, stamp in workspace.row_files.items():
        if stamp is None and same_file(known, path):
            raise Error(
                f"this would write over {quote(str(path))}, whose rows this session has read",
                "choose another name, or delete the file first",
            )


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
