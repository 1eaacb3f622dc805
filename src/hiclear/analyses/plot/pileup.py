"""`plot --average`: the pileup of each sample around a list of sites or loops, or over a list of domains."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hiclear.analyses.plot.annotations import is_link_table, read_map_intervals, read_map_loops
from hiclear.analyses.plot.samples import Sample
from hiclear.analyses.plot.window_selection import choose_window, find_common_resolution
from hiclear.core.arguments import Tables, to_list
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_count
from hiclear.core.lengths import Region, format_length
from hiclear.core.limits import MAX_PLOT_BINS, check_limit
from hiclear.io.maps.bands import BandShape
from hiclear.model import pileups
from hiclear.model.banded import BandedBackgroundModel
from hiclear.viz.map_transforms import fit_band
from hiclear.viz.pileups import (
    LOOP_FLANK_BINS,
    draw_domain_pileups,
    draw_loop_pileups,
    draw_site_pileups,
    get_default_flank_bins,
)
from hiclear.viz.reading import read_summed_bands
from hiclear.viz.scales import ColorOptions
from hiclear.viz.windows import get_intervals, get_lengths

_MAX_SITE_BINS = 4  # intervals with a greater median length are domains
_TARGET_MEDIAN_DOMAIN_BINS = 40  # finer bins would only take longer
_MAX_DOMAIN_BINS = 400
_MIN_LOOP_BINS = 3  # a shorter loop's spot merges with the diagonal
_MAX_LOOP_BINS = 1000
_MAX_DEFAULT_LOOP_RESOLUTION_BP = 10_000

type PileupFunction = Callable[[BandedBackgroundModel, np.ndarray], np.ndarray]  # of a model and its intervals

logger = logging.getLogger(__name__)


class PileupPlan(NamedTuple):
    """The loci of a pileup, the band that they need, and the function that sums them."""

    kind: str  # "site", "loop" or "domain"
    loci: pd.DataFrame
    shape: BandShape
    pile_up: PileupFunction


def iterate_chromosome_models(sample: Sample, plan: PileupPlan) -> Iterator[tuple[BandedBackgroundModel, pd.DataFrame]]:
    """Yield the model and the loci of each chromosome that has contacts. Raise InputError if none has."""
    has_contacts = False
    for chrom, rows in plan.loci.groupby("chrom", sort=False):
        for band in read_summed_bands(sample.maps, str(chrom), [plan.shape]):
            rows_in_band = rows[rows["start"] < band.bin_edges[-1]]
            if band.values[:, 1:].any() and len(rows_in_band):
                has_contacts = True
                yield fit_band(band), rows_in_band
    if not has_contacts:
        raise _create_no_contacts_error(sample)


def _create_no_contacts_error(sample: Sample) -> InputError:
    return InputError(f"{sample.maps[0].name}: has no contacts around the loci of --average; check their positions")


def _compute_average(sample: Sample, plan: PileupPlan) -> np.ndarray:
    sums = [plan.pile_up(model, get_intervals(rows)) for model, rows in iterate_chromosome_models(sample, plan)]
    if not np.any(sums):
        raise _create_no_contacts_error(sample)
    return pileups.compute_enrichment(np.sum(sums, axis=0))


def _choose_flank_bins(flank_bp: int | None, resolution_bp: int) -> int:
    if not flank_bp:
        return get_default_flank_bins(resolution_bp)
    flank_bins = round(flank_bp / resolution_bp)
    if flank_bins < 2:
        raise InputError(
            f"--flank {format_length(flank_bp)} is under two bins of {format_length(resolution_bp)}; "
            "give a longer one, or omit it"
        )
    remedy = "give a shorter --flank or a coarser -r"
    check_limit(2 * flank_bins, MAX_PLOT_BINS, source="--flank", quantity="the number of bins", remedy=remedy)
    return flank_bins


def _plan_loop_pileup(loops: pd.DataFrame, resolution_bp: int, flank_bp: int | None) -> PileupPlan:
    """Keep the `loops` whose lengths suit `resolution_bp`."""
    flank_bins = _choose_flank_bins(flank_bp, resolution_bp) if flank_bp else LOOP_FLANK_BINS
    min_bp = _MIN_LOOP_BINS * resolution_bp
    max_bp = _MAX_LOOP_BINS * resolution_bp
    is_in_range = get_lengths(loops).between(min_bp, max_bp)
    range_text = f"from {format_length(min_bp)} to {format_length(max_bp)} long"
    if not is_in_range.any():
        raise InputError(f"none of the loops of --average is {range_text}; choose another -r")
    if not is_in_range.all():
        logger.info("The pileup omits %s not %s.", format_count((~is_in_range).sum(), "loop"), range_text)
    loops = loops[is_in_range]
    shape = BandShape(resolution_bp, int(get_lengths(loops).max() // resolution_bp) + 2 * flank_bins + 1)
    return PileupPlan("loop", loops, shape, partial(pileups.pile_up_loops, flank_bins=flank_bins))


def plan_pileup(
    samples: Sequence[Sample],
    loci_source: Tables,
    region: Region | None,
    resolution_bp: int | None,
    flank_bp: int | None,
) -> PileupPlan:
    """Read the loci in `region`, and choose the bins.

    Pairs of intervals are loops. Other loci are sites at their midpoints if they are short or `flank_bp` is given, and
    otherwise domains.
    """
    first_map = samples[0].maps[0]
    are_loops = any(map(is_link_table, to_list(loci_source)))
    loci = read_map_loops(loci_source, first_map) if are_loops else read_map_intervals(loci_source, first_map, "loci")
    if region:
        loci = choose_window(samples[0], region, None, None).select_rows(loci)
    if loci.empty:
        raise InputError(f"none of the loci of --average lies in {region}; choose another region, or omit it")
    for sample in samples:
        for contact_map in sample.maps:
            if contact_map.denoised_from:
                raise InputError(
                    f"{contact_map.name}: is a denoised map, and a pileup needs no denoising; give the raw map"
                )
    if resolution_bp is None:
        resolution_bp = find_common_resolution(samples, loci["chrom"].mode()[0])
        if are_loops:  # bins finer than the anchors would spread the spot
            resolution_bp *= max(
                1, int(min(loci["anchor_bp"].median(), _MAX_DEFAULT_LOOP_RESOLUTION_BP) / resolution_bp)
            )
    if are_loops:
        return _plan_loop_pileup(loci, resolution_bp, flank_bp)
    lengths = get_lengths(loci)

    if flank_bp or lengths.median() <= _MAX_SITE_BINS * resolution_bp:
        flank_bins = _choose_flank_bins(flank_bp, resolution_bp)
        return PileupPlan(
            "site",
            loci,
            BandShape(resolution_bp, 2 * flank_bins),
            lambda model, intervals: pileups.pile_up_sites(model, intervals.mean(axis=1), flank_bins),
        )

    resolution_bp *= max(1, int(lengths.median() / resolution_bp / _TARGET_MEDIAN_DOMAIN_BINS))
    domains = loci[lengths <= max(_MAX_DOMAIN_BINS * resolution_bp, lengths.median())]
    shape = BandShape(resolution_bp, 2 * int(get_lengths(domains).max() // resolution_bp) + 4)
    return PileupPlan("domain", domains, shape, pileups.pile_up_domains)


def draw_pileups(samples: Sequence[Sample], plan: PileupPlan, color_options: ColorOptions, ax: Axes | None) -> Axes:
    """Draw each sample's pileup. For loops, also log its enrichment."""
    count_text = format_count(len(plan.loci), plan.kind)
    averages = {
        f"{sample.label}, {count_text}" if sample.label else count_text: _compute_average(sample, plan)
        for sample in samples
    }
    if plan.kind == "domain":
        return draw_domain_pileups(averages, color_options, ax)
    if plan.kind == "site":
        return draw_site_pileups(averages, plan.shape.width_bins // 2 * plan.shape.bin_bp, "site", color_options, ax)
    for label, average in averages.items():
        enrichment = pileups.compute_central_enrichment(average)
        logger.info("%s: enrichment %.2f (the central pixel over the four corners).", label, enrichment)
    return draw_loop_pileups(averages, plan.shape.bin_bp, color_options, ax)
