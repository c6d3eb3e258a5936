"""Puts back the files that a piece of work replaced, if the work then fails."""

import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")


class _Replaced(NamedTuple):
    backup: Path | None  # None if there was no file before
    stamp: tuple[int, int, int]  # of the file that was put there


_Journal = dict[Path, _Replaced]
_journal: ContextVar[_Journal | None] = ContextVar("journal", default=None)


def hidden_beside(path: Path) -> Path:
    return path.with_name(f".{os.urandom(8).hex()}.tmp")


def replace(draft: Path, target: Path) -> None:
    """Move a finished file into place, keeping the old one if some work may yet need it back."""
    journal = _journal.get()
    if journal is not None:
        backup = journal[target].backup if target in journal else _back_up(target)
        journal[target] = _Replaced(backup, _stamp(draft))
    draft.replace(target)


def restoring_files(work: Iterator[_T]) -> Iterator[_T]:
    """Yield the work's results. Unless it runs to its end, the files that it wrote are as before.

    While the work is paused at a result, what others write is no part of it.
    """
    journal: _Journal = {}
    try:
        while True:
            token = _journal.set(journal)
            try:
                result = next(work)
            except StopIteration:
                break
            finally:
                _journal.reset(token)
            yield result
    except BaseException:
        if isinstance(work, Generator):
            work.close()
        _restore(journal)
        raise
    outer = _journal.get()
    for target, replaced in journal.items():
        if outer is not None and target not in outer:
            outer[target] = replaced
            continue
        if outer is not None:
            outer[target] = outer[target]._replace(stamp=replaced.stamp)
        if replaced.backup:
            replaced.backup.unlink(missing_ok=True)


def _restore(journal: _Journal) -> None:
    for target, (backup, stamp) in journal.items():
        with suppress(OSError):  # the backup then stays, and the other files still get their turn
            if target.exists() and _stamp(target) != stamp:  # written since, by someone else
                if backup:
                    backup.unlink()
            elif backup:
                backup.replace(target)
            else:
                target.unlink()


def _back_up(target: Path) -> Path | None:
    if not target.exists():
        return None
    backup = hidden_beside(target)
    try:
        backup.hardlink_to(target)
    except OSError:  # not every file system has links
        import shutil  # late, as it is slow to import and seldom needed

        shutil.copy2(target, backup)
    return backup


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
