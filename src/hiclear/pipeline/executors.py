"""Running one task per chromosome or sample: in this process, on the caller's executor, or on a Dask cluster.

Local workers are threads. The kernels and the inflating release the GIL, so threads scale as processes would,
without a second start-up or a second copy of anything.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from threadpoolctl import threadpool_limits

from hiclear.core.band import Mapper
from hiclear.core.errors import InputError, WorkerError
from hiclear.core.formatting import format_list

Result = TypeVar("Result")
ProgressCallback = Callable[[int, int], None]  # takes the number of finished tasks, and the total

_MAX_DEFAULT_CORES = 8


def resolve_core_count(processes: int | None) -> int:
    if processes is None:
        from joblib import cpu_count  # it knows a job's affinity and a container's quota, but is slow to import

        return min(cpu_count(), _MAX_DEFAULT_CORES)
    if processes < 1:
        raise InputError(f"processes must be 1 or more, got {processes}")
    return processes


@contextmanager
def _open_thread_pool(thread_count: int) -> Iterator[Executor]:
    pool = ThreadPoolExecutor(thread_count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)  # after an error or Ctrl-C, start nothing new


@contextmanager
def open_thread_mapper(thread_count: int) -> Iterator[Mapper]:
    if thread_count == 1:
        yield map
    else:
        with _open_thread_pool(thread_count) as pool:
            yield pool.map


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. More would oversubscribe the cores, and make sums depend on the machine."""
    with threadpool_limits(1):
        yield


@contextmanager
def open_remote_executor(executor: Executor | None, scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler is None:
        yield executor
    elif executor is not None:
        raise InputError("both an executor and a scheduler were given; give one")
    else:
        from hiclear.pipeline.dask_cluster import connect_cluster

        with connect_cluster(scheduler) as cluster:
            yield cluster


def _create_worker_error(names: Iterable[str]) -> WorkerError:
    return WorkerError(
        f"a worker died or was lost before {format_list(names)} finished; "
        "check its log and its memory limit, then run again"
    )


def _run_in_worker[Result](task: Callable[[int], Result], thread_count: int) -> Result:
    with limit_blas_threads():  # another process has its own BLAS
        return task(thread_count)


def _submit_task[Result](executor: Executor, task: Callable[[int], Result]) -> Future[Result]:
    """Submit `task` with one thread. If the pool is already broken, return a failed future."""
    try:
        return executor.submit(task, 1)
    except BrokenExecutor as error:
        failed_future: Future[Result] = Future()
        failed_future.set_exception(error)
        return failed_future


def _collect_results[Result](
    executor: Executor, tasks: Mapping[str, Callable[[int], Result]], on_result: Callable[[str, Result], None]
) -> list[str]:
    """Run the tasks, and pass each result to `on_result`. Return the names of the tasks whose workers died."""
    pending: dict[Future[Result], str] = {}
    lost_names = set()
    try:
        for name, task in tasks.items():
            pending[_submit_task(executor, task)] = name
        for future in as_completed(list(pending)):
            name = pending.pop(future)
            try:
                result = future.result()
            except BrokenExecutor, CancelledError:
                lost_names.add(name)
            else:
                on_result(name, result)
    finally:
        for future in pending:
            future.cancel()
    return [name for name in tasks if name in lost_names]


def _run_remotely[Result](
    executor: Executor,
    tasks: Mapping[str, Callable[[int], Result]],
    on_result: Callable[[str, Result], None],
    if_lost: Callable[[WorkerError], Result] | None,
) -> None:
    """Dask blames a worker's death on every task that was queued there, so lost tasks are tried again, one by one."""
    remote_tasks = {name: partial(_run_in_worker, task) for name, task in tasks.items()}
    lost_names = _collect_results(executor, remote_tasks, on_result)
    for index, name in enumerate(lost_names):
        if len(tasks) == 1 or _collect_results(executor, {name: remote_tasks[name]}, on_result):
            if if_lost is None:
                raise _create_worker_error(lost_names[index:])
            on_result(name, if_lost(_create_worker_error([name])))


def run_tasks[Result](
    tasks: Mapping[str, Callable[[int], Result]],
    sizes: Mapping[str, float],
    *,
    processes: int | None = None,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
    on_lost_worker: Callable[[WorkerError], Result] | None = None,
) -> dict[str, Result]:
    """Return the results in the order of `tasks`. A task takes a thread count, and must be picklable.

    The largest by `sizes` start first. One that exceeds a core's fraction of the total runs alone, on all cores.
    A task whose
    worker dies ends the run, unless `on_lost_worker` returns a result for it.
    """
    core_count = resolve_core_count(processes)
    results = dict[str, Result]()

    def on_result(name: str, result: Result) -> None:
        results[name] = result
        if progress:
            progress(len(results), len(tasks))

    queue = {name: tasks[name] for name in sorted(tasks, key=lambda name: -sizes[name])}
    with limit_blas_threads():
        if executor is not None:
            _run_remotely(executor, queue, on_result, on_lost_worker)
        else:
            remaining_size = sum(sizes[name] for name in queue)
            while queue and (core_count == 1 or sizes[next(iter(queue))] * core_count > 1.2 * remaining_size):
                name = next(iter(queue))
                remaining_size -= sizes[name]
                on_result(name, queue.pop(name)(core_count))
            with _open_thread_pool(core_count) as pool:
                _collect_results(pool, queue, on_result)
    return {name: results[name] for name in tasks}
