"""Timing whole processes, and the same jobs through the Python API."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

HICLEAR = Path(sys.executable).with_name("hiclear")
_POLL_SECONDS = 0.05


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str = ""

    def __str__(self):
        return f"{self.formatted_time}, {self.megabytes:,.0f} MB"

    @property
    def formatted_time(self):
        return f"{self.seconds:.{1 + (self.seconds < 10)}f} s"

    def format_ratio(self, other):
        return f"{self.seconds / other.seconds:.2f}×"


def _watch_memory(child, ended):
    peak = 0
    while not ended.wait(_POLL_SECONDS):
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(member.memory_info().rss for member in (child, *child.children(recursive=True))))
    return peak


def time_command(*command, env=None, timeout_seconds=None):
    """Return the wall time, and the peak resident memory of the process and its children."""
    with tempfile.TemporaryFile("w+") as output, ThreadPoolExecutor(1) as pool:
        start_time = time.perf_counter()
        ended = threading.Event()
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, env=env)
        peak = pool.submit(_watch_memory, psutil.Process(child.pid), ended)
        try:
            failed = child.wait(timeout_seconds)
        except subprocess.TimeoutExpired:
            failed = False
        finally:
            child.kill()
            ended.set()
        seconds = time.perf_counter() - start_time
        output.seek(0)
        if failed:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output.read()}")
        return Cost(seconds, peak.result() / 1e6, output.read())


def time_statement(statement, setup=""):
    """Time a statement in a fresh interpreter, after `setup`."""
    script = f"import time\n{setup}\nbegan = time.perf_counter()\n{statement}\nprint(time.perf_counter() - began)"
    cost = time_command(sys.executable, "-c", script)
    return cost._replace(seconds=float(cost.output.split()[-1]))


def measure_medians(repeats, *measures):
    """Alternate the measures, so that a slow period of the machine affects them alike."""
    repeats_of_all = [[measure() for measure in measures] for _ in range(repeats)]
    by_measure = zip(*repeats_of_all, strict=True)
    return [Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs)) for costs in by_measure]


class Job:
    """One hiclear command. Options are named as in the API."""

    def __init__(self, name, *inputs, **options):
        self.name = name
        self.inputs = [str(path) for path in inputs]
        self.options = {key: str(value) if isinstance(value, Path) else value for key, value in options.items()}
        if "output" in options:
            self.options["force"] = True

    def format_statement(self):
        return f"hiclear.{self.name.replace(' ', '_')}(*{self.inputs}, **{self.options})"

    def time_process(self, env=None):
        names = (f"--{key.replace('_', '-')}" for key in self.options)
        values = self.options.values()
        flags = [name if value is True else f"{name}={value}" for name, value in zip(names, values, strict=True)]
        return time_command(HICLEAR, *self.name.split(), *self.inputs, *flags, env=env)

    def time_api(self, warm_up):
        """Time the function, with the libraries and the kernels already loaded by the job `warm_up`."""
        return time_statement(self.format_statement(), f"import hiclear\n{warm_up.format_statement()}")
