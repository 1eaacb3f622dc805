"""`hiclear plot`: a region with its calls and tracks, a pileup, or the figure that an analysis draws itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from hiclear.analyses.plot.annotations import UserAnnotations
from hiclear.analyses.plot.drawable import expand_collection, get_views, resolve_drawable_result
from hiclear.analyses.plot.map_panels import DisplayOptions
from hiclear.analyses.plot.pileup import draw_pileups, plan_pileup
from hiclear.analyses.plot.region import create_region_figure
from hiclear.analyses.plot.samples import SampleOptions, group_sources, open_samples
from hiclear.analyses.plot.window_selection import choose_window
from hiclear.core.arguments import PathLike, Table, Tables, to_list
from hiclear.core.errors import InputError, OutputError
from hiclear.core.lengths import Region, RegionLike, parse_optional_length, parse_region
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.opening import MapSource
from hiclear.io.output.atomic import check_output_file, stage_file
from hiclear.pipeline.inputs import list_input_files
from hiclear.pipeline.loading import is_result
from hiclear.viz.labels import label_sources
from hiclear.viz.region import draw_region
from hiclear.viz.scales import ColorOptions
from hiclear.viz.style import IMAGE_FORMATS, add_title, get_root_figure, is_saved_figure, save_figure
from hiclear.viz.views import FigureRequest, FigureViews

type LabeledTables = Table | Sequence[Table | tuple[str, Table]] | Mapping[str, Any]


class MapResult(Protocol):
    """A result that holds a map, as that of `denoise` does."""

    @property
    def map(self) -> ContactMap: ...


def _get_image_format(output: PathLike) -> str:
    image_format = Path(output).suffix[1:].lower()
    if image_format not in IMAGE_FORMATS:
        raise OutputError(f"{output}: is not an image format that hiclear writes; end it in .png, .svg or .pdf")
    return image_format


def _parse_selection(region: RegionLike | None, chrom: str | None) -> Region | None:
    """Return `region`, or the whole of `chrom`, whichever is given."""
    if region and chrom:
        raise InputError(f"--region {region} and --chrom {chrom} are mutually exclusive; give one of the two")
    if region:
        return parse_region(region)
    return Region(str(chrom)) if chrom else None


def plot(
    source: Any,
    *,
    labels: str | Sequence[str] | None = None,
    region: RegionLike | None = None,
    chrom: str | None = None,
    calls: Any = None,
    denoised: MapSource | MapResult | None = None,
    tracks: LabeledTables | None = None,
    genes: PathLike | None = None,
    domains: LabeledTables | None = None,
    links: Tables | None = None,
    peaks: Tables | None = None,
    average: Tables | None = None,
    flank: int | str | None = None,
    square: bool | None = None,
    observed_expected: bool | None = None,
    balance: bool = True,
    title: str | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    resolution: int | str | None = None,
    reach: int | str | None = None,
    maps: MapSource | Sequence[MapSource] | None = None,
    bins: PathLike | None = None,
    format: str | None = None,
    ax: Axes | None = None,
    output: PathLike | None = None,
    force: bool = False,
) -> Figure:
    """Draw a region of one or more maps with calls and tracks, a pileup, or a network sorted by community.

    Parameters
    ----------
    source : map, result, list or dict
        A map (a path, a `cooler.Cooler` or a square matrix), or a result or its directory. A dict of either, by
        label, gives a panel for each, and so does a batch. A list of maps is summed as replicates, unless `labels`
        is given.
    labels : list of str, optional
        One for each map, or for conditions a and b of a comparison. Maps with the same label are summed.
    region : str or tuple, optional
        Such as `"chr2:10Mb-14Mb"` or `("chr2", 10_000_000, 14_000_000)`. By default a region with clear domains
        or high coverage, the most significant change of a comparison, or the longest chromosome for compartments.
    chrom : str, optional
        Choose that default region on this chromosome.
    calls : result or its directory, optional
        A result to draw on the maps, or on the network, in `source`.
    denoised : map or result of `denoise`, optional
        A denoised map, to show under the raw one.
    tracks : path, frame, result, list or dict, optional
        Signals (bigWig, bedGraph), intervals (BED), links (BEDPE), or results whose tracks to show. A dict gives
        their labels; otherwise those are the files' names.
    genes : path, optional
        Gene models as GTF, GFF3 or BED12.
    domains : path, frame, result, list or dict, optional
        Other tools' domains. Each set is outlined on its own copy of the map.
    links, peaks : path, frame or list, optional
        Links to draw as arcs, and intervals to draw as ticks. The files of a list are pooled.
    average : path, frame or list, optional
        Draw the pileup around these sites or loops (BEDPE), or over these domains, instead of a region.
    flank : int or str, optional
        How far a pileup extends to each side of the midpoints. By default about 400 kb, or 10 bins for loops.
    square : bool, optional
        A square instead of a triangle. By default only for compartments.
    observed_expected : bool, optional
        Divide each pixel by the mean at its distance. By default only for compartments.
    balance : bool
        Divide out the bias of the bins, and scale all samples to the depth of the first.
    title : str, optional
        Written above the figure.
    cmap : str or Colormap, optional
        A matplotlib colour map.
    vmin, vmax : float, optional
        The limits of the colour scale, which is logarithmic unless `vmin` is 0.
    resolution : int or str, optional
        The bin size, such as `"10kb"`. By default the result's or the map's, coarsened to at most 1,000 bins.
    reach : int or str, optional
        The maximum distance that a triangle shows.
    maps : map or list, optional
        Replacements for the maps of a result that have moved, or that were not files.
    bins : path, optional
        The bin table of a HiC-Pro matrix.
    format : str, optional
        The format of the maps, if it cannot be detected from their content.
    ax : Axes, optional
        Draw here; all panels take their space from these axes. By default a new figure is made.
    output : path, optional
        Also save the figure, as `.png`, `.svg` or `.pdf`.
    force : bool
        Replace a figure that hiclear wrote earlier.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> simulated = hiclear.simulate_map(length="10Mb")
    >>> figure = hiclear.plot(simulated.map, region="chr1:2Mb-5Mb", domains={"Planted": simulated.domains})
    >>> figure.axes[0].get_xlabel()
    'Position on chr1 (Mb)'
    """
    label_list = [] if labels is None else to_list(labels)
    replacement_maps = [] if maps is None else to_list(maps)
    groups = group_sources(expand_collection(source, label_list), label_list)
    sources = [item for group in groups.values() for item in group]
    selection = _parse_selection(region, chrom)
    color_options = ColorOptions(cmap, vmin, vmax)
    annotations = UserAnnotations(
        label_sources(tracks, "Track"), label_sources(domains, "Domains"), peaks, links, genes, denoised
    )
    input_files = list_input_files(*sources, *replacement_maps, *annotations.sources, average, bins)
    if output is not None:
        _get_image_format(output)
        check_output_file(output, force=force, is_own_file=is_saved_figure, inputs=input_files)
    if flank is not None and average is None:
        raise InputError(f"--flank {flank} applies only to a pileup; add --average, or omit --flank")

    result = None
    source_is_result = len(sources) == 1 and is_result(sources[0])
    if source_is_result:
        result = resolve_drawable_result(sources[0])
        groups = {label: [result] for label in groups}
    if calls is not None:
        calls = result = resolve_drawable_result(calls)

    if result is not None and isinstance(views := get_views(result), FigureViews):
        if annotations.sources or average is not None:
            raise InputError(
                f"a result of `hiclear {result.run['command']}` is drawn without tracks, other maps or pileups; "
                "omit those options"
            )
        replacement_inputs = replacement_maps if source_is_result else sources
        ax = views.draw_figure(result, FigureRequest(selection, replacement_inputs, color_options, ax))
    else:
        resolution_bp = parse_optional_length(resolution)
        map_options = SampleOptions(resolution_bp, selection.chrom if selection else None, bins, format)
        samples = open_samples(groups, label_list, calls, replacement_maps, map_options)
        if average is None:
            window = choose_window(samples[0], selection if region else None, map_options.chrom, resolution_bp)
            display_options = DisplayOptions(
                resolution_bp=resolution_bp,
                max_distance_bp=parse_optional_length(reach),
                square=square,
                observed_expected=observed_expected,
                balance=balance,
                colors=color_options,
            )
            ax = draw_region(create_region_figure(samples, window, annotations, display_options), ax)
        elif annotations.sources:
            raise InputError("a pileup (--average) is drawn without tracks, domains or --denoised; omit those options")
        else:
            plan = plan_pileup(samples, average, selection, resolution_bp, parse_optional_length(flank))
            ax = draw_pileups(samples, plan, color_options, ax)

    if title:
        add_title(ax, title)
    figure = get_root_figure(ax)
    if output is not None:
        with stage_file(output, force=force, is_own_file=is_saved_figure, inputs=input_files) as staged_path:
            save_figure(figure, staged_path, _get_image_format(output))
    return figure
