"""The decorators that compile numerical kernels with numba."""

import hashlib
import logging
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from numbers import Number
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

# A loop whose length is a multiple of this has no scalar remainder, so no result depends on its index in the loop.
LANES = 64
UNROLL = 4  # terms that are added in one pass over a sum
# Reordering sums lets loops vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}
_MIN_CACHE_SPACE_BYTES = 2**20
_DISPATCHER_LOCK = threading.Lock()


@cache
def _has_free_space(directory: str) -> bool:
    """numba fails a call whose code it cannot store, as in a home directory over its quota."""
    with suppress(OSError), tempfile.TemporaryFile(dir=directory, buffering=0) as file:
        return file.write(bytes(_MIN_CACHE_SPACE_BYTES)) == _MIN_CACHE_SPACE_BYTES
    return False


def _serialize_dependencies(function: Any) -> Iterator[bytes]:
    """Yield the global constants and the source files of the inlined functions that become part of `function`."""
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if is_jitted(value):
            yield Path(value.py_func.__code__.co_filename).read_bytes()
            yield from _serialize_dependencies(value.py_func)
        elif isinstance(value, Number | tuple | np.generic | np.ndarray):
            yield pickle.dumps(value)


def _create_dispatcher(function: Any) -> Any:
    # numba keys its cache on a function's name and its own source file. The suffix extends the key to other modules.
    digest = hashlib.sha256(b"".join([repr(sorted(_FAST_MATH)).encode(), *_serialize_dependencies(function)]))
    function.__qualname__ += f"_{digest.hexdigest()[:8]}"
    with suppress(RuntimeError):  # neither the installation nor the home directory is writable
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
        if _has_free_space(dispatcher.stats.cache_path):
            return dispatcher
    return numba.njit(**_OPTIONS)(function)


def jit_compile[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, and cache it on disk where that is possible. Only Python may call the result."""
    dispatcher = None

    @wraps(function)
    def call_kernel(*arguments: Any, **keywords: Any) -> Any:
        nonlocal dispatcher
        if dispatcher is None:
            with _DISPATCHER_LOCK:
                dispatcher = dispatcher or _create_dispatcher(function)
        try:
            return dispatcher(*arguments, **keywords)
        except EOFError, pickle.UnpicklingError:
            # numba writes without fsync, so a crash can truncate its cache files. Without an index, it compiles again.
            for index_path in Path(dispatcher.stats.cache_path).glob(f"*.{function.__qualname__}-*.nbi"):
                index_path.unlink(missing_ok=True)
            return dispatcher(*arguments, **keywords)

    return cast(Function, call_kernel)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that other kernels call, by inlining it into each.

    With `jit_compile` it would exist twice, alone and re-optimised inside its caller, with its sums in different
    orders. The linker takes the copy that was loaded first, so a run with an empty cache would differ from later ones.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


class _CompilationNotifier(event.Listener):
    """Logs one message to explain the delay of the first compilation."""

    has_logged = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.has_logged and compilation.data["dispatcher"].py_func.__module__.startswith("hiclear."):
            self.has_logged = True
            message = "Compiling for this machine, which takes a few seconds on first use."
            logging.getLogger(__name__).info(message, extra={"delay": True})

    def on_end(self, compilation: event.Event) -> None:
        """Required by `Listener`."""


event.register("numba:compile", _CompilationNotifier())
