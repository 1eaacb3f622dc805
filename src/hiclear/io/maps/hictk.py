"""A pool of helper processes that run hictkpy.

Importing hictkpy 1.4 starts a logging thread that occupies a core until Python exits, and no public function stops it.
The user's process therefore never imports it. A damaged file that crashes the library also ends only the helper.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

_IDLE_TIMEOUT_SECONDS = 10  # helpers are reused, since starting one takes 0.2 s


class HictkError(Exception):
    """hictkpy raised an exception, or its process exited."""


def _kill_process(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:  # closes the pipes, and waits for the exit
        process.kill()


class HelperProcess:
    """Runs the functions of `hictk_helper`. Unlike multiprocessing, it needs no `__main__` guard in a user's script."""

    def __init__(self) -> None:
        environment = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hiclear.io.maps.hictk_helper"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            start_new_session=True,  # the parent handles Ctrl-C
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._responses = cast(IO[bytes], self._process.stdout)
        self.stop = weakref.finalize(self, _kill_process, self._process)

    def call(self, function_name: str, *arguments: Any) -> Any:
        """Return the result of the named function, or raise HictkError."""
        try:
            pickle.dump((function_name, arguments), self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
            failed, result = pickle.load(self._responses)
        except BrokenPipeError, EOFError, pickle.UnpicklingError:
            raise HictkError(f"hictkpy exited with status {self._process.wait()}") from None
        if failed:
            raise HictkError(result)
        return result


# Each idle helper with the timer that will stop it, by process id, so that a forked process starts its own helpers.
_idle_helpers_by_pid: dict[int, dict[HelperProcess, threading.Timer]] = {}


def _stop_if_idle(idle_helpers: dict[HelperProcess, threading.Timer], helper: HelperProcess) -> None:
    if idle_helpers.pop(helper, None):
        helper.stop()


@contextmanager
def acquire_helper() -> Iterator[HelperProcess]:
    """Provide an idle or new helper process for the exclusive use of the calling thread."""
    idle_helpers = _idle_helpers_by_pid.setdefault(os.getpid(), {})
    try:
        helper, timer = idle_helpers.popitem()
        timer.cancel()
    except KeyError:
        helper = HelperProcess()
    try:
        yield helper
    except BaseException:
        helper.stop()  # it may be in the middle of a request
        raise
    timer = threading.Timer(_IDLE_TIMEOUT_SECONDS, _stop_if_idle, (idle_helpers, helper))
    idle_helpers[helper] = timer
    timer.daemon = True
    timer.start()
