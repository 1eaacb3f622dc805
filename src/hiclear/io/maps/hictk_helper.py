"""The program of the helper processes in `hictk`, and the only module that imports hictkpy.

It reads pickled `(function_name, arguments)` from stdin, and writes pickled `(failed, result)` to stdout.
"""

import atexit
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np


def _import_hictkpy() -> ModuleType:
    """Import hictkpy and stop its busy-waiting logger thread, which only its `atexit` hook can do."""
    original_register = atexit.register
    hooks = []

    def register_and_record(hook: Any, /, *arguments: Any, **keywords: Any) -> Any:
        hooks.append(hook)
        return original_register(hook, *arguments, **keywords)

    atexit.register = register_and_record  # type: ignore[assignment]
    try:
        module = import_module("hictkpy")
    finally:
        atexit.register = original_register
    for hook in hooks:
        if type(hook).__module__ == "nanobind":
            hook()
    return module


hictkpy = _import_hictkpy()
_open_writers: list[Any] = []


def read_header(path: Path) -> tuple[dict[str, int], int, list[int], dict[str, Any]]:
    """Return the chromosome lengths, the id of the first real chromosome, the resolutions and the attributes."""
    file = hictkpy.MultiResFile(path)
    chromsizes = dict(file.chromosomes())
    first_chrom_id = len(file.chromosomes(include_ALL=True)) - len(chromsizes)  # the pseudo-chromosome "All" may be 0
    return chromsizes, first_chrom_id, file.resolutions().tolist(), file.attributes()


@lru_cache(maxsize=1)
def _open_cached(path: Path, resolution: int, *file_identity: int) -> Any:
    """Open a .hic file. `file_identity` only extends the cache key, so that a replaced file is reopened."""
    return hictkpy.File(path, resolution)


def fetch_pixels(
    path: Path,
    resolution: int,
    row_query: str,
    row_bins: range,
    column_queries: Sequence[str],
    diagonal_count: int | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pixels between `row_query` and each of `column_queries` as CSR indptr, columns and values.

    Queries are BED strings. `row_bins` are the genome-wide bins of `row_query`. `diagonal_count` limits the result to
    that many diagonals.
    """
    status = path.stat()
    file = _open_cached(path, resolution, status.st_ino, status.st_mtime_ns)
    # The default count type truncates to integers.
    options = {"query_type": "BED", "count_type": "float32", "diagonal_band_width": diagonal_count}
    tables = (file.fetch(row_query, column_query, **options).to_arrow() for column_query in column_queries)
    batches = [batch for table in tables for batch in table.to_batches()]

    def concatenate_column(name: str, dtype: type) -> np.ndarray:
        arrays = [np.from_dlpack(batch[name]) for batch in batches]  # `to_numpy` would import pandas
        return np.concatenate([np.zeros(0, dtype), *arrays], dtype=dtype)

    rows = concatenate_column("bin1_id", np.int32)
    columns = concatenate_column("bin2_id", np.int32)
    values = concatenate_column("count", np.float32)
    if len(column_queries) > 1:
        order = np.argsort(rows, kind="stable")
        rows, columns, values = (array[order] for array in (rows, columns, values))
    indptr = np.searchsorted(rows, np.arange(row_bins.start, row_bins.stop + 1, dtype=np.int32))
    return indptr, columns, values


def open_writer(path: Path, chromsizes: dict[str, int], resolutions: Sequence[int], assembly: str) -> None:
    # Additional threads mostly busy-wait, and higher compression levels save almost nothing.
    options = {"assembly": assembly, "tmpdir": path.parent, "compression_lvl": 1}
    _open_writers.append(hictkpy.hic.FileWriter(path, chromsizes, resolutions, **options))


def add_pixels(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    import pyarrow

    _open_writers[-1].add_pixels(pyarrow.table({"bin1_id": rows, "bin2_id": columns, "count": values}), validate=False)


def close_writer() -> None:
    _open_writers.pop().finalize()


def _serve_requests(*functions: Callable[..., Any]) -> None:
    """Answer calls of `functions` until the parent process exits, which closes both pipes."""
    function_by_name = {function.__name__: function for function in functions}
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), os.fdopen(os.dup(1), "wb") as responses:
        os.dup2(2, 1)  # anything that hictkpy prints goes to stderr, not into the responses
        while True:
            function_name, arguments = pickle.load(sys.stdin.buffer)
            try:
                response = False, function_by_name[function_name](*arguments)
            except Exception as error:  # hictkpy raises many exception types
                response = True, str(error) or type(error).__name__
            pickle.dump(response, responses, pickle.HIGHEST_PROTOCOL)
            responses.flush()
            del response, arguments  # free the arrays while idle


if __name__ == "__main__":
    _serve_requests(read_header, fetch_pixels, open_writer, add_pixels, close_writer)
