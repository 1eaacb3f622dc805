"""The options of `hiclear compare`."""

from typing import Any

import click

import hiclear
from hiclear.analyses.compare import defaults
from hiclear.analyses.compartments.cli import phase_option, trust_phase_option
from hiclear.cli import options
from hiclear.cli.progress import run_map_analysis
from hiclear.core.errors import InputError

_FUNCTION_NAMES = {"boundaries": "compare", "compartments": "compare_compartments", "loops": "compare_loops"}


@click.command()
@click.option("--a", multiple=True, metavar="MAP", help="The first condition; repeat for replicates.")
@click.option("--b", multiple=True, metavar="MAP", help="The second condition; repeat for replicates.")
@click.option(
    "--samples", metavar="SHEET", help="Instead of --a and --b, a table of sample, map, condition and optionally time."
)
@options.output_directory
@options.resolution
@options.region
@options.kernel
@click.option("--domains", metavar="FILE", help="Test these domains and their ends, instead of the called ones.")
@options.create_fdr_option(defaults.FDR, "changes")
@click.option("--compartments", is_flag=True, help="Compare A and B compartments instead of boundaries and domains.")
@click.option("--loops", is_flag=True, help="Compare loops instead of boundaries and domains.")
@phase_option
@trust_phase_option
@options.annotate
@options.map_options
def compare(
    a: tuple[str, ...], b: tuple[str, ...], samples: str | None, compartments: bool, loops: bool, **arguments: Any
) -> None:
    """Find the boundaries, domains, compartments or loops that differ between conditions.

    Changes are from a to b: a boundary that only b has is gained. The maps may differ in sequencing depth.
    """
    if compartments and loops:
        raise InputError("--compartments and --loops are separate comparisons; give one of the two in each run")
    feature = "compartments" if compartments else "loops" if loops else "boundaries"
    arguments = defaults.select_feature_options(feature, arguments)
    if samples is not None:
        if a or b:
            raise InputError("--samples lists all the maps; leave out --a and --b, or leave out --samples")
        run_map_analysis(hiclear.compare_samples, samples=samples, feature=feature, **arguments)
    elif a and b:
        run_map_analysis(getattr(hiclear, _FUNCTION_NAMES[feature]), a=a, b=b, **arguments)
    else:
        raise click.UsageError(f"Missing option '{'--b' if a else '--a'}': give --a and --b, or --samples.")
