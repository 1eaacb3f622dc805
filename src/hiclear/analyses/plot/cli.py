"""`hiclear plot`."""

from pathlib import Path
from typing import Any

import click

import hiclear
from hiclear.cli import options
from hiclear.cli.printing import print_lines


def _parse_labeled_paths(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[Any]:
    """Split each `LABEL=FILE` into a pair, unless it is the name of an existing file."""
    return [value if "=" not in value or Path(value).exists() else tuple(value.split("=", 1)) for value in values]


@click.command()
@click.argument("sources", metavar="MAP_OR_DIR...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE", help="The image to write: .png, .svg or .pdf.")
@click.option(
    "--region", metavar="REGION", help="Such as chr2:10Mb-14Mb.  [default: chosen from the result or the map]"
)
@click.option("--chrom", metavar="NAME", help="Choose the region on this chromosome.")
@click.option(
    "--label", "labels", multiple=True, metavar="TEXT", help="One for each map. Maps with equal labels are summed."
)
@click.option("--calls", metavar="DIR", help="Draw this result on the maps or the network.")
@click.option("--denoised", metavar="MAP", help="Show this map under the raw one.")
@click.option(
    "--domains",
    multiple=True,
    metavar="[LABEL=]FILE",
    callback=_parse_labeled_paths,
    help="Another tool's domains; can be repeated.",
)
@click.option(
    "--track",
    "tracks",
    multiple=True,
    metavar="[LABEL=]FILE",
    callback=_parse_labeled_paths,
    help="A bigWig, bedGraph, BED, BEDPE, FILE::COLUMN or result directory; can be repeated.",
)
@click.option("--genes", metavar="FILE", help="Genes as GTF, GFF3 or BED12.")
@click.option("--links", metavar="FILE", help="Links to draw as arcs.")
@click.option("--peaks", metavar="BED", help="Intervals to draw as ticks, such as CTCF peaks.")
@click.option("--average", metavar="FILE", help="Draw the pileup of these sites or domains (BED), or loops (BEDPE).")
@click.option(
    "--flank",
    metavar="LENGTH",
    help="The pileup's radius.  [default: about 400kb; loops: 10 bins]",
)
@click.option("--square/--triangle", default=None, help="The map's shape.  [default: a square for compartments]")
@click.option(
    "--observed-expected/--contacts",
    default=None,
    help="Divide by the mean at each distance.  [default: for compartments]",
)
@click.option("--balance/--no-balance", default=True, show_default=True, help="Correct for bin bias and depth.")
@click.option("--title", metavar="TEXT", help="Written above the figure.")
@click.option("--cmap", metavar="NAME", help="A matplotlib colour map, such as Reds or viridis.")
@click.option("--vmin", type=float, help="The lower limit of the colour scale; 0 makes it linear.")
@click.option("--vmax", type=float, help="The upper limit of the colour scale.")
@click.option("--reach", metavar="LENGTH", help="The maximum distance in a triangle.  [default: from the region]")
@options.resolution
@click.option("--map", "maps", multiple=True, metavar="MAP", help="The new path of a result's map; can be repeated.")
@options.bins
@options.format
@options.force
def plot(sources: tuple[str, ...], labels: tuple[str, ...], **arguments: Any) -> None:
    """Draw a region of maps, a pileup, or a network.

    MAP_OR_DIR is a contact map, or the result directory of an analysis such as call. Several maps or directories
    get a panel each.
    """
    from hiclear.viz.labels import derive_labels  # deferred, so that --help stays fast

    panel_labels = labels or (derive_labels(sources, "Map") if len(sources) > 1 else None)
    hiclear.plot(list(sources), labels=panel_labels, **arguments)
    print_lines(f"Wrote {arguments['output']}.")
