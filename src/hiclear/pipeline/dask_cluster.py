"""A Dask cluster as a standard executor."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from hiclear.core.errors import InputError, WorkerError
from hiclear.version import __version__

try:
    from distributed import Client, KilledWorker
    from distributed.comm import get_address_host_port
except ImportError as error:
    raise InputError("--scheduler needs Dask; install hiclear with its `dask` extra") from error

_CLOSE_TIMEOUT_SECONDS = 5
_POLL_INTERVAL_SECONDS = 0.05

logger = logging.getLogger(__name__)


def _run_with_version_check(version: str, task: Callable[[], Any]) -> Any:
    """Run `task` on a worker, unless another version there would silently give other results."""
    if version != __version__:
        raise WorkerError(f"a Dask worker has hiclear {__version__}, not {version}; install the same one everywhere")
    return task()


def _translate_error(error: BaseException, status: str) -> BaseException:
    if status != "error" or isinstance(error, KilledWorker):
        return BrokenExecutor()
    if type(error).__name__ == "NoWorkerError":  # Dask does not export the class
        return WorkerError("the Dask cluster had no workers within its no-workers-timeout; start some, and run again")
    if isinstance(error, ImportError) or "deserialization of the task graph" in str(error):
        return WorkerError(
            f"the Dask cluster cannot load the tasks; install hiclear {__version__} on its scheduler and every worker"
        )
    return error


class _DaskExecutor(Executor):
    """Fails its tasks once the scheduler is gone. It waits for workers, since their jobs may be queued."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._tasks: dict[Future, Any] = {}  # with Dask's future, which keeps the result on a worker
        self._closing = threading.Event()
        # Not Dask's callbacks, whose thread can block on a closed client and then keeps Python from exiting.
        for loop in (self._poll_tasks, self._poll_scheduler):
            threading.Thread(target=loop, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        if self._client.status != "running":
            raise BrokenExecutor
        future: Future = Future()
        task = partial(function, *args, **kwargs)
        self._tasks[future] = self._client.submit(_run_with_version_check, __version__, task, pure=False)
        return future

    def _resolve_future(self, future: Future) -> None:
        dask_future = self._tasks[future]
        with suppress(InvalidStateError):  # already failed or cancelled
            try:
                future.set_result(dask_future.result())
            except BaseException as error:
                future.set_exception(_translate_error(error, dask_future.status))
        del self._tasks[future]

    def _poll_tasks(self) -> None:
        while not self._closing.wait(_POLL_INTERVAL_SECONDS):
            for future in [future for future, dask_future in self._tasks.copy().items() if dask_future.done()]:
                self._resolve_future(future)

    def _poll_scheduler(self) -> None:
        had_workers = True
        while not self._closing.wait(1):
            if self._client.status != "running":
                for future in self._tasks.copy():
                    with suppress(InvalidStateError):
                        future.set_exception(BrokenExecutor())
                continue
            with suppress(OSError, RuntimeError):  # a busy scheduler may not answer
                has_workers = bool(self._client.nthreads())
                if had_workers and not has_workers:
                    logger.warning("The cluster has no workers at the moment; waiting for them.")
                had_workers = has_workers

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closing.set()
        self._client.close(timeout=_CLOSE_TIMEOUT_SECONDS)


@contextmanager
def connect_cluster(address: str) -> Iterator[Executor]:
    try:
        get_address_host_port(address)  # a client that is given a malformed one hangs as it closes
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, NotImplementedError) as error:
        raise WorkerError(
            f"{address}: no Dask scheduler answers there; check the address, such as tcp://HOST:8786, and that it runs"
        ) from error
    with _DaskExecutor(client) as cluster:
        yield cluster
