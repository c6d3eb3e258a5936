"""Long work calls `check_deadline` every few milliseconds, and so can be stopped.

Compiled loops see no signal until they call into Python, so Ctrl-C takes effect here too.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

from bnql.errors import TooExpensive

# The moment at which the statement now running must stop, and its limit in seconds.
_DEADLINE: ContextVar[tuple[float, float] | None] = ContextVar("deadline", default=None)


class OutOfTime(TooExpensive):
    pass


def check_deadline(next_step: float = 0.0) -> None:
    """`next_step` is about how many nanoseconds will pass before the next call."""
    deadline = _DEADLINE.get()
    if deadline is not None and monotonic() + next_step / 2e9 > deadline[0]:
        raise OutOfTime(
            f"this was stopped, as it takes longer than the limit of {deadline[1]:g} s",
            "ask for less, or raise --time-limit (time_limit= in Python)",
        )


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Within another limit, that one stays in force."""
    if seconds is None or _DEADLINE.get() is not None:
        yield
        return
    _DEADLINE.set((monotonic() + seconds, seconds))
    try:
        yield
    finally:
        _DEADLINE.set(None)
