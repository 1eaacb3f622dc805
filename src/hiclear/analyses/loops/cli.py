"""The options of `hiclear loops`."""

from typing import Any

import click

import hiclear
from hiclear.analyses.loops import defaults
from hiclear.cli import options
from hiclear.cli.progress import run_map_analysis


@click.command()
@options.maps
@options.output_directory
@options.resolution
@options.region
@options.links
@click.option("--list", "loop_list", metavar="BEDPE", help="Measure these loops instead of calling loops.")
@click.option("--calls", metavar="DIR", help="A result of `hiclear call`: name the domain that each loop closes.")
@options.annotate
@options.reach
@options.create_fdr_option(defaults.FDR, "loops")
@options.pool
@options.map_options
def loops(**arguments: Any) -> None:
    """Find chromatin loops in a Hi-C or Micro-C map.

    MAP is a .cool, .mcool, .hic, .pairs, HiC-Pro or text matrix. Several are fused as replicates of one sample.
    """
    run_map_analysis(hiclear.loops, **arguments)
