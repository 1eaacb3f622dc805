"""The options of `hiclear simulate map`."""

from typing import Any

import click

import hiclear
from hiclear.analyses.simulate_map import defaults
from hiclear.cli import options
from hiclear.cli.printing import print_lines


@click.command("map", context_settings={"show_default": True})
@options.output_directory
@click.option("--length", default=defaults.LENGTH, metavar="LENGTH", help="The length of each chromosome.")
@click.option("-r", "--resolution", default=defaults.RESOLUTION, metavar="LENGTH", help="Bin size.")
@click.option("--chromosomes", default=1, help="The number of chromosomes.")
@click.option("--depth", default=defaults.DEPTH, help="Contacts per bin.")
@click.option(
    "--smallest",
    metavar="LENGTH",
    help=f"The smallest domain.  [default: {defaults.SMALLEST}, or more on large bins]",
)
@click.option(
    "--largest",
    metavar="LENGTH",
    help=f"The largest domain.  [default: {defaults.LARGEST}, or more on large bins]",
)
@click.option("--nested", default=defaults.NESTED, help="The fraction of domains with sub-domains.")
@click.option("--pixel-noise", default=0.0, help="Relative noise beyond counting, such as 0.1.")
@click.option("--flat", is_flag=True, help="Plant no domains.")
@click.option("--compartments", is_flag=True, help="Plant A and B compartments too.")
@click.option("--loops", default=0.0, help="The fraction of domains with a loop at their corner.")
@click.option("--stripes", default=0.0, help="The fraction of domain edges with a stripe.")
@click.option("--lost", default=0.0, help="Remove this fraction of the outer boundaries: a mutant of the same --seed.")
@click.option("--replicate", default=1, help="Another number gives other reads from the same structure.")
@options.seed
@options.force
def simulate_map(**arguments: Any) -> None:
    """Simulate a Hi-C map with nested domains, and write its ground truth."""
    result = hiclear.simulate_map(**arguments)
    print_lines(f"Wrote a map with {len(result.domains):,} domains to {arguments['output']}.")
