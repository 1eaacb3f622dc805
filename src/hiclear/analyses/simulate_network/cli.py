"""The options of `hiclear simulate network`."""

from typing import Any

import click

import hiclear
from hiclear.analyses.simulate_network import defaults
from hiclear.cli import options
from hiclear.cli.printing import print_lines
from hiclear.core.formatting import format_count


@click.command("network")
@options.output_directory
@click.option("--nodes", default=defaults.NODES, show_default=True, help="The number of nodes.")
@click.option("--communities", default=defaults.COMMUNITIES, show_default=True, help="The number of equal blocks.")
@click.option(
    "--noise",
    type=float,
    multiple=True,
    metavar="SIGMA",
    help=f"A view of max(0, same block + SIGMA × N(0, 1)); can be repeated.  [default: {defaults.NOISE:g}]",
)
@click.option(
    "--planted",
    type=(float, float),
    metavar="WITHIN BETWEEN",
    help="An unweighted view, with these edge probabilities.",
)
@click.option("--noise-views", default=0, metavar="COUNT", help="Additional views of pure noise.")
@click.option("--links", default=0.0, metavar="FRACTION", help="Link this fraction of the pairs within blocks.")
@click.option("--wrong-links", default=0.0, metavar="FRACTION", help="As many links as for --links, between blocks.")
@options.seed
@options.force
def simulate_network(**arguments: Any) -> None:
    """Simulate noisy views of a block network with known communities."""
    view_count = len(hiclear.simulate_network(**arguments).views)
    print_lines(f"Wrote {format_count(view_count, 'view')} and truth.tsv to {arguments['output']}.")
