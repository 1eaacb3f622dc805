"""The options of `hiclear denoise`."""

from typing import Any

import click

import hiclear
from hiclear.cli import options
from hiclear.cli.progress import run_map_analysis


@click.command()
@click.argument("contact_map", metavar="MAP")
@click.option("-o", "--output", required=True, metavar="FILE", help="The .cool, .mcool or .hic to write.")
@options.resolution
@options.region
@options.reach
@options.seed
@options.map_options
def denoise(**arguments: Any) -> None:
    """Write a denoised contact map, with a model trained on the map's own reads.

    MAP must hold raw counts. Pixels between chromosomes, beyond --reach, on masked bins, or outside --chrom or
    --region are copied unchanged.
    """
    run_map_analysis(hiclear.denoise, **arguments)
