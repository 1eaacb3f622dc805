"""The options of `hiclear call`."""

from typing import Any

import click

import hiclear
from hiclear.analyses.call import defaults
from hiclear.cli import options
from hiclear.cli.progress import run_map_analysis

method_options = options.combine_options(
    options.annotate,
    options.kernel,
    options.reach,
    click.option("--window", metavar="LENGTH", help="The window of the insulation score.  [default: 4 × --kernel]"),
    options.create_fdr_option(defaults.FDR, "boundaries"),
    options.pool,
)


@click.command()
@options.maps
@options.output_directory
@options.resolution
@options.region
@options.links
@method_options
@options.map_options
def call(**arguments: Any) -> None:
    """Find boundaries, TADs and their sub-domains in a Hi-C map.

    MAP is a .cool, .mcool, .hic, .pairs, HiC-Pro or text matrix. Several are fused as replicates or resolutions of
    one sample.
    """
    run_map_analysis(hiclear.call, **arguments)
