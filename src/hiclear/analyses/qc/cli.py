"""The options of `hiclear qc`."""

from typing import Any

import click

import hiclear
from hiclear.cli import options
from hiclear.cli.progress import run_map_analysis


@click.command()
@click.argument("maps", nargs=-1, metavar="MAP...")
@click.option("--samples", metavar="SHEET", help="A table with the columns sample, map and, optionally, condition.")
@options.output_directory
@options.resolution
@options.map_options
def qc(maps: tuple[str, ...], **arguments: Any) -> None:
    """Check the quality of Hi-C maps, and how similar they are.

    Each MAP is one library. A sample sheet with a header can be given instead of the maps. With its conditions,
    swapped labels are detected too.
    """
    run_map_analysis(hiclear.qc, maps=maps or None, **arguments)
