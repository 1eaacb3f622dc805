"""`hiclear report`."""

from typing import Any

import click

import hiclear
from hiclear.cli import options
from hiclear.cli.printing import print_lines


@click.command()
@click.argument("result_directory", metavar="DIR")
@click.option("-o", "--output", metavar="FILE", help="The page to write.  [default: DIR/report.html]")
@click.option(
    "--map", "maps", multiple=True, metavar="MAP", help="The new path of a map that has moved; can be repeated."
)
@options.force
def report(result_directory: str, **arguments: Any) -> None:
    """Summarise a result on one HTML page that works offline.

    DIR is the result directory of an analysis such as call.
    """
    print_lines(f"Wrote {hiclear.report(result_directory, **arguments)}.")
