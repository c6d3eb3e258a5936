"""Where independent pieces of work run, and who is told how far they have come."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from bnql.engine.deadline import check_deadline
from bnql.engine.isolation import isolated
from bnql.errors import Error

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Task = TypeVar("Task")
Result = TypeVar("Result")

# Called with each amount of work done.
Report = Callable[[float], None]
# A title, or a function that gives the latest.
Title = str | Callable[[], str]
# Takes a title and the total, if that is known.
Progress = Callable[[Title, float | None], AbstractContextManager[Report]]

_IN_FLIGHT = 64
_KEPT_BY_WORKERS = 4
_WATCH_SECONDS = 0.25

_PROCESS = os.urandom(8).hex()
_received: dict[str, Callable[[Any], Any]] = {}


def no_progress(title: Title, total: float | None) -> AbstractContextManager[Report]:
    return nullcontext(lambda amount: None)


class Work(Generic[Task, Result]):
    """A function of a task. It holds the model's tables, so each worker is sent it only once."""

    def __init__(self) -> None:
        self.token = os.urandom(16).hex()

    def __call__(self, task: Task) -> Result:
        raise NotImplementedError


class _Lacking(NamedTuple):
    """A worker's reply when it has not been sent the work yet."""

    worker: str


@isolated
def _perform(token: str, work: Work[Any, Any] | None, task: Any) -> Any:
    if work is not None:
        for old in list(_received)[: 1 - _KEPT_BY_WORKERS]:
            _received.pop(old, None)
        _received[token] = work
    known = work or _received.get(token)
    return known(task) if known else _Lacking(f"{_PROCESS}-{os.getpid()}")


class Runtime:
    def __init__(
        self,
        executor: "Executor | None" = None,
        progress: Progress = no_progress,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        """`watch` is called while no task finishes, and raises an error if none ever will."""
        if executor is not None and not callable(getattr(executor, "submit", None)):
            raise Error("executor= takes a concurrent.futures.Executor")
        self.executor = executor
        self.progress = progress
        self.watch = watch

    def map(self, work: Work[Task, Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield results in the order of the tasks, so that sums round the same way wherever they
        run.
        """
        if self.executor is None:
            return map(work, tasks)
        return _Dispatch(self.executor, work, self.watch).results(iter(tasks))


class _Dispatch(Generic[Task, Result]):
    def __init__(
        self, executor: "Executor", work: Work[Task, Result], watch: Callable[[], None]
    ) -> None:
        self.executor = executor
        self.watch = watch
        self.work = work
        self.pending: deque[list[Any]] = deque()  # each a task and its latest future
        self.supplies: dict[str, Future[Any]] = {}  # by worker, the last task sent with the work

    def results(self, tasks: Iterator[Task]) -> Iterator[Result]:
        from concurrent.futures import FIRST_COMPLETED, CancelledError, wait

        pending = self.pending
        try:
            while True:
                check_deadline()
                fresh = islice(tasks, _IN_FLIGHT - len(pending))
                pending.extend([task, self._submit(task, None)] for task in fresh)
                if not pending:
                    return
                self._resubmit()
                first = pending[0][1]
                if first.done() and not isinstance(first.result(), _Lacking):
                    yield pending.popleft()[1].result()
                else:
                    running = [future for _, future in pending if not future.done()]
                    if running and not wait(running, _WATCH_SECONDS, FIRST_COMPLETED).done:
                        self.watch()
        except (Error, MemoryError):
            raise
        except (Exception, CancelledError) as error:
            self.watch()  # which may know the cause
            raise Error(
                f"the executor failed: {type(error).__name__}: {error}",
                "its workers must be running, with this version of BNQL installed",
            ) from error
        finally:
            for _, future in pending:
                future.cancel()

    def _submit(self, task: Task, work: Work[Task, Result] | None) -> "Future[Any]":
        return self.executor.submit(_perform, self.work.token, work, task)

    def _resubmit(self) -> None:
        """Send the work to a worker that lacks it, and hold its other tasks until that is done."""
        supplied = {worker for worker, future in self.supplies.items() if future.done()}
        for entry in self.pending:
            task, future = entry
            if future.done() and isinstance(reply := future.result(), _Lacking):
                if reply.worker in supplied:
                    entry[1] = self._submit(task, None)
                elif reply.worker not in self.supplies:
                    entry[1] = self.supplies[reply.worker] = self._submit(task, self.work)
        for worker in supplied:
            del self.supplies[worker]
