"""Running an analysis with a progress bar, which is shown on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hiclear.cli.printing import HasSummary, is_quiet, print_summary


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a callback for the number of finished tasks and their total, or None if no bar is shown."""
    if is_quiet() or not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = label, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda finished_count, total: bar.update(task, completed=finished_count, total=total)


def run_map_analysis(function: Callable[..., HasSummary], **arguments: Any) -> None:
    """Call an analysis's public function with a progress bar over the chromosomes, and print its summary."""
    with show_progress("Chromosomes") as progress:
        result = function(progress=progress, **arguments)
    print_summary(result, arguments["output"])
