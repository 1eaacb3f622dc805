"""The options of `hiclear demo`."""

from typing import Any

import click

import hiclear
from hiclear.cli import options
from hiclear.cli.printing import print_lines


@click.command()
@options.output_directory
@options.seed
@options.force
def demo(**arguments: Any) -> None:
    """Simulate a map, call and denoise it, and draw the result. Needs no data."""
    print_lines(*hiclear.demo(**arguments).summary())
