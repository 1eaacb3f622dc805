"""The `hiclear` command. Its subcommands come from the registry."""

import atexit
import gc
import signal
import sys
from functools import cache
from typing import NoReturn

import click

from hiclear.cli import options
from hiclear.cli.printing import print_log_messages
from hiclear.core.errors import HiclearError
from hiclear.pipeline.registry import ANALYSES, ANALYSIS_BY_COMMAND
from hiclear.version import __version__

_ALLOCATIONS_PER_COLLECTION = 500_000


@cache
def _load_command(name: str) -> click.Command:
    analysis = ANALYSIS_BY_COMMAND[name]
    return options.quiet(getattr(analysis.import_module("cli"), analysis.function_name))


class _RegistryGroup(click.Group):
    """Offers each registered command that consists of `prefix` and one more word."""

    prefix = ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (analysis.command for analysis in ANALYSES if analysis.command.startswith(self.prefix))
        words = (name.removeprefix(self.prefix) for name in names)
        return [word for word in words if " " not in word] + super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands or cmd_name not in self.list_commands(ctx):
            return super().get_command(ctx, cmd_name)
        return _load_command(self.prefix + cmd_name)


class _SimulateGroup(_RegistryGroup):
    prefix = "simulate "


class _MainGroup(_RegistryGroup):
    def invoke(self, ctx: click.Context) -> None:
        """Turn every error that a user can act on into one line and an exit code."""
        try:
            with print_log_messages(ctx):
                super().invoke(ctx)
        except HiclearError as error:
            _exit_with_error(str(error), 1)
        except MemoryError:
            _exit_with_error("out of memory; use a coarser resolution, a shorter --reach or fewer cores", 1)
        except KeyboardInterrupt:
            _exit_with_error("interrupted; no unfinished result was kept", 130)


def _exit_with_error(message: str, exit_code: int) -> NoReturn:
    click.echo(f"hiclear: {' '.join(message.splitlines())}", err=True)
    sys.exit(exit_code)


@click.group(cls=_MainGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="hiclear")
def hiclear() -> None:
    """Denoise Hi-C maps and other noisy networks, and find their structure."""


@hiclear.group(cls=_SimulateGroup)
def simulate() -> None:
    """Simulate maps and networks with known ground truth."""


def main() -> None:
    # A cluster's time limit and a closed terminal clean up as Ctrl-C does. Under nohup, SIGHUP stays ignored.
    for signal_number in signal.Signals:
        if signal_number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, signal.default_int_handler)
    # Traversing the libraries' objects, during import and again at exit, only slows a short run.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    hiclear(prog_name="hiclear")
