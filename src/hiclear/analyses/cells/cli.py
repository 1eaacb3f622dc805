"""The options of `hiclear cells`."""

from typing import Any

import click

import hiclear
from hiclear.analyses.cells import defaults
from hiclear.cli import options
from hiclear.cli.printing import print_summary
from hiclear.cli.progress import show_progress


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.output_directory
@click.option("--clusters", type=int, metavar="N", help="The number of clusters.  [default: from the data]")
@click.option("--labels", metavar="FILE", help="A table of cells with batches or known types, to check the clusters.")
@click.option("--batch", metavar="LABEL", help="Remove the mean of each value of this label; each must mix the types.")
@click.option(
    "--min-contacts",
    default=defaults.MIN_CONTACTS,
    show_default=True,
    help="Leave out cells with fewer cis contacts between different bins of the embedding.",
)
@click.option(
    "-r",
    "--resolution",
    metavar="LENGTH",
    help="The bin size of the pooled maps.  [default: the input's, or 10kb for read pairs]",
)
@options.seed
@options.map_options
def cells(inputs: tuple[str, ...], **arguments: Any) -> None:
    """Cluster single cells, and pool the map of each cluster.

    INPUT is a .scool, a directory with one map per cell, a sheet with the columns cell and map, a table of all
    contacts with a cell column, or each cell's map.
    """
    with show_progress("Cells") as progress:
        result = hiclear.cells(inputs, progress=progress, **arguments)
    print_summary(result, arguments["output"])
