"""A Dask scheduler as an executor."""

import logging
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from bnql.engine.running.tasks import Runtime
from bnql.errors import Error

_WAIT_SECONDS = 4
# Long enough for Dask to restart a worker that has died.
_RESTART_SECONDS = 10
# Without the second, Dask still serves HTTP on every interface.
_LOOPBACK = "--host 127.0.0.1 --dashboard-address 127.0.0.1:0"


@contextmanager
def dask_runtime(address: str) -> Iterator[Runtime]:
    try:
        dask: Any = import_module("distributed")
    except ImportError:
        raise Error("--scheduler needs Dask", "run pip install distributed") from None
    # Dask logs a traceback for each failure that is reported here as an error.
    logging.disable()
    try:
        client = dask.Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(
            f"cannot reach a Dask scheduler at {address}: {error}",
            f"start one with `dask scheduler {_LOOPBACK}`",
        ) from None

    def require_workers(seconds: float) -> None:
        try:
            if client.status != "running":
                raise OSError
            client.wait_for_workers(1, timeout=seconds)
        except TimeoutError:
            hint = f"start one with `dask worker {address} {_LOOPBACK} --nthreads 1`"
            raise Error(f"the scheduler at {address} has no workers", hint) from None
        except (Exception, CancelledError):
            raise Error(f"lost the scheduler at {address}", "start it again") from None

    try:
        require_workers(_WAIT_SECONDS)
        executor = client.get_executor(pure=False)
        yield Runtime(executor, watch=lambda: require_workers(_RESTART_SECONDS))
    finally:
        with suppress(Exception):  # the scheduler may be gone, which has been reported
            client.close(timeout=_WAIT_SECONDS)
