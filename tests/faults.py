"""Fault injection at a known step. Worker processes import this module."""

import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hiclear.core.errors import InputError


def read_contents(directory, *, excluded=()):
    """Return the bytes of every file under a directory, hidden ones too, with None for a directory."""
    paths = (path for path in Path(directory).rglob("*") if path.name not in excluded)
    return {str(path.relative_to(directory)): path.read_bytes() if path.is_file() else None for path in paths}


def read_tables(directory):
    return read_contents(directory, excluded=("run.json", "summary.tsv"))


def kill_process():
    os.kill(os.getpid(), signal.SIGKILL)


def raise_input_error():
    raise InputError("found on a worker")


@dataclass(frozen=True)
class FaultWhileReading:
    """Called in a worker, injects the fault into its next read of a map. With `marker_file`, only once in all."""

    name: str
    marker_file: Path | None = None
    fault: Callable[[], None] = kill_process

    def __call__(self):
        from hiclear.io.maps.cool import CoolMap

        rows = CoolMap.read_rows

        def read_with_fault(contact_map, *arguments):
            if contact_map.name.endswith(self.name) and self._claim_fault():
                self.fault()
            return rows(contact_map, *arguments)

        CoolMap.read_rows = read_with_fault

    def _claim_fault(self):
        try:
            if self.marker_file:
                self.marker_file.touch(exist_ok=False)
        except FileExistsError:
            return False
        return True
