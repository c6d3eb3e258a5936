"""Changes that can be taken back, wherever an exception such as Ctrl-C's may stop them.

State that is changed through `assign`, `put`, `drop` and `append` needs nothing more for `undo`.
A change with an inverse of its own passes that to `record` first.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from operator import call, delitem, setitem
from threading import RLock
from typing import Any, TypeVar
from weakref import ref

DEPTH = 1000

Key = TypeVar("Key")
Value = TypeVar("Value")
Inverse = tuple[Callable[..., object], tuple[Any, ...]]


class Journal:
    """A step is all the changes of one statement or call. Any others join the step before."""

    def __init__(self, is_kept: bool = False) -> None:
        self._is_kept = is_kept
        self._steps: deque[list[Inverse]] = deque(maxlen=DEPTH)
        self._open: list[Inverse] = []  # of the outermost step under way
        # The generator that runs that step. Python itself notes when a generator has stopped,
        # whereas a line that would note it can be interrupted.
        self._runner: Callable[[], Any] | None = None
        self._starts: list[int] | None = None  # in `_open`, of the steps of a running script
        self._settling = RLock()

    def __reduce__(self) -> tuple[type["Journal"], tuple[bool]]:
        return Journal, (self._is_kept,)

    def record(self, inverse: Callable[..., object], *arguments: object) -> None:
        """`inverse` must work after any part of the change or of itself, and record nothing."""
        if self._runner is not None:
            self._open.append((inverse, arguments))
        elif self._steps:
            self._steps[-1].append((inverse, arguments))

    def assign(self, owner: object, attribute: str, value: object) -> None:
        self.record(setattr, owner, attribute, getattr(owner, attribute))
        setattr(owner, attribute, value)

    def put(self, mapping: dict[Key, Value], key: Key, value: Value) -> None:
        if key in mapping:
            self.record(setitem, mapping, key, mapping[key])
        else:
            self.record(mapping.pop, key, None)
        mapping[key] = value

    def drop(self, mapping: dict[Key, Value], key: Key) -> None:
        """If this is taken back, the key comes last in the mapping's order."""
        if key in mapping:
            self.record(setitem, mapping, key, mapping[key])
            del mapping[key]

    def append(self, items: list[Value], item: Value) -> None:
        self.record(delitem, items, slice(len(items), None))
        items.append(item)

    def step(self, work: Callable[[], Value]) -> Value:
        """Do the work whole or not at all."""
        [result] = self._whole(map(call, [work]))
        return result

    def as_one_step(self, work: Iterator[Value]) -> Iterator[Value]:
        """Do as `step` does, for a script. The steps within it can undo only one another."""

        def script() -> Iterator[Value]:
            outer, self._starts = self._starts, []
            yield from work
            self._starts = outer

        return self._whole(script())

    def _whole(self, work: Iterator[Value]) -> Iterator[Value]:
        def outermost() -> Generator[Value, None, None]:
            self._open, self._starts = [], None
            try:
                self._runner = runner
                yield from work
                if self._open and self._is_kept:
                    self._steps.append(self._open)
                self._runner = None
            except BaseException:
                if self._runner is runner:
                    self._abandon()
                raise

        self.settle()
        if self._runner is not None:
            return self._inner(work)
        generator = outermost()
        runner = ref(generator)  # weak, so that a script whose answers nobody takes is closed
        return generator

    def _inner(self, work: Iterator[Value]) -> Iterator[Value]:
        """Its failure is that of the outermost step, which takes everything back."""
        start = len(self._open)
        yield from work
        if self._starts is not None and len(self._open) > start:
            self._starts.append(start)

    def settle(self) -> None:
        """Finish a roll-back that was itself interrupted. Call this before reading the model."""
        if self._runner is not None:
            with self._settling:
                runner = self._runner
                if runner is not None and getattr(runner(), "gi_frame", None) is None:
                    self._abandon()

    def _abandon(self) -> None:
        self._roll_back(0)
        if self._steps and not self._steps[-1]:
            self._steps.pop()
        self._runner = None

    def _roll_back(self, start: int) -> None:
        while len(self._open) > start:
            inverse, arguments = self._open[-1]
            inverse(*arguments)
            self._open.pop()

    def undo(self) -> bool:
        """Take back the last step, if there is one."""
        return self.step(self._undo)

    def _undo(self) -> bool:
        if self._starts:
            self._roll_back(self._starts.pop())
        elif self._starts is None and self._steps:
            self._open = self._steps[-1]  # from here on, a failure finishes the job
            self._roll_back(0)
            self._steps.pop()
        else:
            return False
        return True

    def clear(self) -> None:
        self._steps.clear()
