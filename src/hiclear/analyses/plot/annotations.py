"""The user's tracks, genes and domains, read for one window."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hiclear.analyses.plot.drawable import get_views, resolve_drawable_result
from hiclear.core.arguments import PathLike, Tables, get_source_name
from hiclear.core.chromosomes import match_chromosomes, require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.io.annotations.fasta import is_fasta
from hiclear.io.annotations.genes import read_genes
from hiclear.io.annotations.intervals import read_intervals
from hiclear.io.annotations.links import read_links
from hiclear.io.annotations.segments import read_segments
from hiclear.io.annotations.track_columns import split_column_selector
from hiclear.io.annotations.tracks import open_track
from hiclear.io.files import detect_format
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.text import layouts, open_table
from hiclear.io.text.recognition import detect_layout
from hiclear.pipeline.loading import is_result
from hiclear.viz.contacts import AnnotationLayer
from hiclear.viz.genes import create_gene_track
from hiclear.viz.style import TEAL, TRACK_COLORS
from hiclear.viz.tracks import TrackPanel, create_interval_track, create_link_track, create_signal_track
from hiclear.viz.views import MapViews
from hiclear.viz.windows import Window

_SIGNAL_BIN_COUNT = 1000  # across the window

logger = logging.getLogger(__name__)


def _rename_chromosomes(table: pd.DataFrame, contact_map: ContactMap, source_name: str) -> pd.DataFrame:
    """Return the rows that lie on the chromosomes of `contact_map`, with its names for them."""
    chroms = table["chrom"].unique().tolist()
    map_chroms = require_common_chromosomes(chroms, contact_map.chromsizes, source=source_name, other=contact_map.name)
    return table.assign(chrom=table["chrom"].map(map_chroms)).dropna(subset="chrom")


def read_map_intervals(source: Tables, contact_map: ContactMap, content_name: str) -> pd.DataFrame:
    """Read the intervals on the chromosomes of `contact_map`. Errors call a data frame by `content_name`."""
    return _rename_chromosomes(read_intervals(source), contact_map, get_source_name(source, content_name))


def read_map_loops(source: Tables, contact_map: ContactMap) -> pd.DataFrame:
    """Read the cis links on the chromosomes of `contact_map`, as intervals between their anchors' midpoints."""
    links = read_links(source).query("chrom1 == chrom2")
    source_name = get_source_name(source, "loops")
    if links.empty:
        raise InputError(f"{source_name}: has no pair with both anchors on one chromosome; give cis loops")
    midpoints = np.sort((links[["start1", "start2"]].to_numpy() + links[["end1", "end2"]].to_numpy()) // 2)
    loops = pd.DataFrame({"chrom": links["chrom1"], "start": midpoints[:, 0], "end": midpoints[:, 1]})
    return _rename_chromosomes(loops.assign(anchor_bp=links["end1"] - links["start1"]), contact_map, source_name)


def _read_link_track(label: str, source: Tables, window: Window, contact_map: ContactMap) -> TrackPanel:
    """Return the track of the links that have both anchors in `window`."""
    links = read_links(source)
    chroms = pd.concat([links["chrom1"], links["chrom2"]]).unique().tolist()
    source_name = get_source_name(source, "links")
    require_common_chromosomes(chroms, contact_map.chromsizes, source=source_name, other=contact_map.name)
    on_chrom = links[["chrom1", "chrom2"]].isin(list(match_chromosomes(chroms, [window.chrom]))).all(axis=1)
    links = links[on_chrom & (links["end1"] > window.start) & (links["start2"] < window.end)]
    anchors_bp = (links[["start1", "start2"]].to_numpy() + links[["end1", "end2"]].to_numpy()) / 2
    return create_link_track(label, anchors_bp, links["score"].to_numpy())


def is_link_table(source: Any) -> bool:
    if isinstance(source, pd.DataFrame):
        return "chrom2" in source
    if split_column_selector(source)[1] is not None or detect_format(source) or is_fasta(source):
        return False
    table = open_table(source)
    match = detect_layout(table, layouts.LINK_LAYOUTS)
    if match is None or "chrom2" not in match.column_indexes:
        return match is not None
    # A BED file with many numeric columns matches too, but its fourth column holds no chromosome.
    first_chroms = {row[match.column_indexes["chrom1"]] for row in table.sample}
    second_chroms = {row[match.column_indexes["chrom2"]] for row in table.sample}
    return not first_chroms.isdisjoint(second_chroms)


def _read_tracks(label: str, source: Any, color: str, window: Window, contact_map: ContactMap) -> list[TrackPanel]:
    """Return the tracks of a result, or the track of links, a signal or intervals, whichever `source` holds."""
    if is_result(source):
        result = resolve_drawable_result(source, MapViews)
        result_chroms = result.run["chromosomes"]
        require_common_chromosomes(result_chroms, contact_map.chromsizes, source=label, other=contact_map.name)
        views = get_views(result)
        label_prefix = f"{label}: " if label else ""
        return list(views.create_overlay(result, window, label_prefix, views.get_default_labels(result)).tracks)
    if is_link_table(source):
        return [_read_link_track(label, source, window, contact_map)]
    track = open_track(source, contact_map.chromsizes, map_name=contact_map.name)
    intervals = track.get_intervals(window.chrom)
    if intervals is not None:
        in_window = (intervals[:, 1] > window.start) & (intervals[:, 0] < window.end)
        colors = track.get_colors(window.chrom)
        return [
            create_interval_track(label, intervals[in_window], color if colors is None else colors[in_window].tolist())
        ]
    logger.info("Track%s: %s.", f" {label}" if label else "", track.description)
    bin_edges = np.unique(np.linspace(*window.span, _SIGNAL_BIN_COUNT + 1).astype(np.int64))
    bins = np.column_stack([bin_edges[:-1], bin_edges[1:]])
    return [create_signal_track(label, bins, track.compute_bin_means(window.chrom, bin_edges), color, color)]


def _read_domain_layer(label: str, source: Any, window: Window, contact_map: ContactMap) -> AnnotationLayer:
    if is_result(source):
        result = resolve_drawable_result(source, MapViews)
        source = get_views(result).get_domains(result)
        if source is None:
            raise InputError(
                f"--domains {label}: a result of `hiclear {result.run['command']}` has no domains; "
                "give a result or a table of domains"
            )
    source_name = get_source_name(source, "domains")
    domains = _rename_chromosomes(read_segments(source, source_name, "domains", None).rows, contact_map, source_name)
    return AnnotationLayer(label, TEAL, window.select_intervals(domains), "outline", 0.9, in_legend=False)


@dataclass(frozen=True)
class UserAnnotations:
    """The arguments of `plot` that add to the figure of a region. Tracks and domains are (label, source) pairs."""

    tracks: list[tuple[str, Any]]
    domains: list[tuple[str, Any]]
    peaks: Tables | None
    links: Tables | None
    genes: PathLike | None
    denoised: Any

    @property
    def sources(self) -> list[Any]:
        labeled_sources = [source for _, source in self.tracks + self.domains]
        sources = [*labeled_sources, self.peaks, self.links, self.genes, self.denoised]
        return [source for source in sources if source is not None]

    def read_domain_layers(self, window: Window, contact_map: ContactMap) -> list[AnnotationLayer]:
        return [_read_domain_layer(label, source, window, contact_map) for label, source in self.domains]

    def read_tracks(self, window: Window, contact_map: ContactMap, width_inches: float) -> list[TrackPanel]:
        panels = []
        for index, (label, source) in enumerate(self.tracks):
            panels += _read_tracks(label, source, TRACK_COLORS[index % len(TRACK_COLORS)], window, contact_map)
        if self.peaks is not None:
            peaks = read_map_intervals(self.peaks, contact_map, "peaks")
            panels.append(create_interval_track("Peaks", window.select_intervals(peaks)))
        if self.links is not None:
            panels.append(_read_link_track("Links", self.links, window, contact_map))
        if self.genes is not None:
            genes = read_genes(self.genes, window.chrom, window.span, contact_map.chromsizes, map_name=contact_map.name)
            panels.append(create_gene_track("Genes", genes, window.span, width_inches))
        return panels
