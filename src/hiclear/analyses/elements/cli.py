"""The options of `hiclear elements`."""

from typing import Any

import click

import hiclear
from hiclear.analyses.elements import defaults
from hiclear.cli import options
from hiclear.cli.progress import run_map_analysis


@click.command()
@options.maps
@click.option("--states", required=True, metavar="BED", help="Chromatin states, or the elements themselves.")
@options.output_directory
@click.option(
    "--element-states",
    default=defaults.ELEMENT_STATES,
    show_default=True,
    metavar="REGEX",
    help="The states that define elements.",
)
@click.option(
    "-r",
    "--resolution",
    multiple=True,
    metavar="LENGTH",
    help="The bin size of a network; can be repeated.  [default: up to three, from 5kb to 50kb]",
)
@options.region
@options.links
@click.option(
    "--reach", default=defaults.REACH, show_default=True, metavar="LENGTH", help="The maximum contact distance."
)
@options.communities
@options.neighbours
@options.preset
@options.seed
@options.map_options
def elements(**arguments: Any) -> None:
    """Find communities of enhancers and promoters in a Hi-C map.

    Each MAP and each resolution gives one network of the elements. The networks are fused for each chromosome, and
    --communities is the number per chromosome.
    """
    run_map_analysis(hiclear.elements, **arguments)
