"""The options of `hiclear compartments`."""

from typing import Any

import click

import hiclear
from hiclear.cli import options
from hiclear.cli.progress import run_map_analysis

phase_option = click.option(
    "--phase",
    metavar="TRACK",
    help="A genome FASTA, a GTF or GFF3, or a bedGraph, BED, bigWig or FILE::COLUMN that is high in A.  "
    "[default: phased from the map]",
)

trust_phase_option = click.option(
    "--trust-phase", is_flag=True, help="Follow the --phase track even where the map clearly gives the opposite sign."
)


@click.command()
@options.maps
@options.output_directory
@options.resolution
@phase_option
@trust_phase_option
@click.option("--calls", metavar="DIR", help="A result of `hiclear call`, to mark the boundaries between A and B.")
@options.pool
@options.map_options
def compartments(**arguments: Any) -> None:
    """Find A and B compartments, and their sub-compartments, in a Hi-C map.

    MAP holds raw counts at all distances; it needs no balancing. Several are replicates of one sample.
    """
    run_map_analysis(hiclear.compartments, **arguments)
