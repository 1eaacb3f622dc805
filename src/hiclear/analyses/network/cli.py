"""The options of `hiclear network`."""

from typing import Any

import click

import hiclear
from hiclear.cli import options
from hiclear.cli.printing import print_summary
from hiclear.io.formats import NETWORK_FORMATS


@click.command()
@click.argument("networks", nargs=-1, required=True, metavar="FILE...")
@options.output_directory
@click.option("--links", metavar="FILE", help="An edge list of node pairs that are known to share a community.")
@click.option(
    "--format",
    type=click.Choice(NETWORK_FORMATS),
    metavar="NAME",
    help=f"The files' format: {', '.join(NETWORK_FORMATS)}.  [default: detected]",
)
@options.communities
@options.neighbours
@options.preset
@options.seed
@options.force
def network(networks: tuple[str, ...], **arguments: Any) -> None:
    """Denoise any weighted network, and find its communities.

    FILE is an edge list, a square matrix as text, .npy, SciPy .npz or Matrix Market, optionally gzipped. Several
    files are views of the same nodes, matched by name.
    """
    result = hiclear.network(networks, **arguments)
    print_summary(result, arguments["output"])
