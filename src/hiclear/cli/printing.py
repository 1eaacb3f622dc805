"""What a command prints: the library's log messages, and a summary when it has finished."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import click

from hiclear.core.errors import InputError
from hiclear.pipeline.records import explain_empty_run

# Keys of the click context's `meta`.
_QUIET_KEY = "hiclear.quiet"
_HANDLER_KEY = "hiclear.log_handler"


class HasSummary(Protocol):
    def summary(self) -> list[str]: ...


class _BufferingHandler(logging.Handler):
    """Prints warnings at once, and info messages only after success, so that an error is the only line printed.

    An info message with the attribute `delay` explains a wait, and is also printed at once.
    """

    def __init__(self) -> None:
        super().__init__()
        self._messages: dict[str, None] = {}  # an ordered set

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > logging.INFO or hasattr(record, "delay"):
            print(record.getMessage(), file=sys.stderr)  # looked up each time, since a progress bar redirects it
        else:
            self._messages[record.getMessage()] = None

    def print_buffered(self) -> None:
        for message in self._messages:
            click.echo(message, err=True)
        self._messages.clear()


@contextmanager
def print_log_messages(context: click.Context) -> Iterator[None]:
    logger = logging.getLogger("hiclear")
    previous_level = logger.level
    handler = _BufferingHandler()
    context.meta[_HANDLER_KEY] = handler
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
        handler.print_buffered()
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


def suppress_info_messages() -> None:
    logging.getLogger("hiclear").setLevel(logging.WARNING)


def set_quiet(context: click.Context, _parameter: click.Parameter, quiet: bool) -> None:
    if quiet:
        context.meta[_QUIET_KEY] = True
        suppress_info_messages()


def is_quiet() -> bool:
    return _QUIET_KEY in click.get_current_context().meta


def print_lines(*lines: str) -> None:
    click.get_current_context().meta[_HANDLER_KEY].print_buffered()
    if not is_quiet():
        click.echo("\n".join(lines))


def print_summary(result: HasSummary, output: str) -> None:
    """Print the summary of a result that was written to `output`. A run that skipped every chromosome has failed."""
    if message := explain_empty_run(getattr(result, "run", {}).get("chromosomes", {})):
        raise InputError(f"{output}: {message}")
    print_lines(*result.summary(), f"Wrote {output}.")
