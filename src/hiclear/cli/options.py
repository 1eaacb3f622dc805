"""Command-line options that several commands share. Each is a decorator."""

from collections.abc import Callable
from typing import Any

import click

from hiclear.cli.printing import set_quiet
from hiclear.core import defaults
from hiclear.io.formats import MAP_FORMATS

type Decorator = Callable[[Any], Any]


def combine_options(*decorators: Decorator) -> Decorator:
    """Return one decorator that adds the options in the given order."""

    def add_options(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add_options


def create_fdr_option(default: float, findings: str) -> Decorator:
    help_text = f"The false discovery rate among {findings}."
    return click.option("--fdr", type=float, default=default, show_default=True, help=help_text)


quiet = click.option(
    "-q", "--quiet", is_flag=True, expose_value=False, callback=set_quiet, help="Print only warnings and errors."
)
maps = click.argument("maps", nargs=-1, required=True, metavar="MAP...")
output_directory = click.option("-o", "--output", required=True, metavar="DIR", help="The output directory.")
force = click.option("--force", is_flag=True, help="Replace an earlier result.")
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=defaults.SEED, show_default=True, help="The random seed."
)
resolution = click.option(
    "-r", "--resolution", metavar="LENGTH", help="Bin size, such as 10000 or 10kb.  [default: from the data]"
)
chrom = click.option("--chrom", multiple=True, metavar="NAME", help="Only this chromosome; can be repeated.")
region = click.option("--region", metavar="REGION", help="Only this region, such as chr2:10Mb-20Mb.")
blacklist = click.option("--blacklist", metavar="BED", help="Mask the bins that these intervals overlap.")
bins = click.option("--bins", metavar="BED", help="The bin table of a HiC-Pro .matrix.  [default: in its directory]")
format = click.option(
    "--format",
    type=click.Choice(MAP_FORMATS),
    metavar="NAME",
    help=f"The map's format: {', '.join(MAP_FORMATS)}.  [default: detected]",
)
processes = click.option(
    "-p", "--processes", type=click.IntRange(min=1), help="Cores to use.  [default: those available, up to 8]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
links = click.option("--links", metavar="FILE", help="Trusted links, such as Capture-C calls.")
annotate = click.option(
    "--annotate",
    multiple=True,
    metavar="FILE",
    help="Add the overlapping or nearest genes (GTF, GFF3) or peaks (BED) to the table; can be repeated.",
)
pool = click.option("--pool", is_flag=True, help="Fuse the maps even if they do not look like replicates.")
reach = click.option("--reach", metavar="LENGTH", help="The maximum contact distance.  [default: from the data]")
kernel = click.option(
    "--kernel",
    metavar="LENGTH",
    help="The finest smoothing scale for boundaries; use one value to compare samples.  [default: from the data]",
)
communities = click.option(
    "--communities", type=int, metavar="C", help="The number of communities.  [default: from the data]"
)
neighbours = click.option(
    "--neighbours", type=int, metavar="K", help="The number of edges that a node keeps.  [default: from the data]"
)
preset = click.option("--preset", type=click.Choice(defaults.PRESETS), help="Follow the paper's appendix exactly.")

# The counterparts of `InputOptions`, `ExecutionOptions` and `MapOptions` in `pipeline.options`, without `--output`.
input_options = combine_options(chrom, blacklist, bins, format)
execution_options = combine_options(processes, scheduler)
map_options = combine_options(input_options, execution_options, force)
