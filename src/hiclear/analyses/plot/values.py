"""The numbers behind the figures of `plot`: a region's observed / expected, and each locus of a pileup."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hiclear.analyses.plot.annotations import UserAnnotations
from hiclear.analyses.plot.map_panels import DisplayOptions
from hiclear.analyses.plot.pileup import PileupPlan, iterate_chromosome_models, plan_pileup
from hiclear.analyses.plot.region import create_region_figure
from hiclear.analyses.plot.samples import Sample, SampleOptions, group_sources, open_samples
from hiclear.analyses.plot.window_selection import choose_window
from hiclear.core.arguments import PathLike, Tables
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_count, format_list
from hiclear.core.intervals import mark_covered_bins
from hiclear.core.lengths import RegionLike, format_length, parse_optional_length, parse_region
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.pileups import compute_enrichment
from hiclear.viz.scales import ColorOptions
from hiclear.viz.windows import get_intervals


@dataclass(frozen=True, repr=False)
class Pileup:
    """The observed / expected contacts around each locus of a pileup.

    Attributes
    ----------
    kind : str
        "site", "loop" or "domain". Domains are rescaled, so that each covers the middle half of its square.
    loci : DataFrame
        The `chrom`, `start` and `end` of each locus. A loop runs from the midpoint of one anchor to that of the other.
    resolution : int
        The bin size in bp. The locus is at the centre of its square.
    values : numpy.ndarray
        Of shape (loci, size, size), with NaN where nothing was measured.
    weights : numpy.ndarray
        Of the same shape: the weight of each value in an average, which is the coverage of its two bins.
    """

    kind: str
    loci: pd.DataFrame
    resolution: int
    values: np.ndarray
    weights: np.ndarray

    def __repr__(self) -> str:
        return f"<Pileup: {format_count(len(self.loci), self.kind)} at {format_length(self.resolution)}>"

    def compute_average(self, selection: Any = slice(None)) -> np.ndarray:
        """Return the square that `plot --average` draws, or that of a `selection` of `loci`: a mask or indices."""
        weights = self.weights[selection]
        observed = np.nansum(self.values[selection] * weights, axis=0, dtype=float)
        return compute_enrichment(np.array([observed, weights.sum(axis=0, dtype=float)]))


def _open_sample(source: Any, options: SampleOptions) -> Sample:
    samples = open_samples(group_sources(source, []), [], None, [], options)
    if len(samples) > 1:
        labels = format_list(sample.label for sample in samples)
        raise InputError(f"the source has {len(samples)} samples ({labels}); give the maps of one")
    return samples[0]


def compute_observed_expected(
    source: Any,
    region: RegionLike,
    *,
    resolution: int | str | None = None,
    bins: PathLike | None = None,
    format: str | None = None,
) -> pd.DataFrame:
    """Return the observed / expected contacts of a region, as `plot(..., square=True, observed_expected=True)` draws.

    The expected count is the product of the two bins' biases and the distance decay, fitted in and around the region.
    One read is added to both counts.

    Parameters
    ----------
    source : map, list of replicate maps, or a result of one sample
        As for `plot`.
    region : str or tuple
        Such as `"chr2:10Mb-14Mb"`, or a whole chromosome.
    resolution : int or str, optional
        The bin size, such as `"10kb"`. By default that of the figure, which follows the coverage.
    bins : path, optional
        The bin table of a HiC-Pro matrix.
    format : str, optional
        The format of the maps, if it cannot be detected from their content.

    Returns
    -------
    pandas.DataFrame
        A symmetric matrix whose index and columns are the starts of the bins in bp. Masked bins are NaN.

    Examples
    --------
    >>> simulated = hiclear.simulate_map(length="10Mb")
    >>> hiclear.compute_observed_expected(simulated.map, "chr1:2Mb-3Mb", resolution="50kb").shape
    (20, 20)
    """
    selection = parse_region(region)
    resolution_bp = parse_optional_length(resolution)
    sample = _open_sample(source, SampleOptions(resolution_bp, selection.chrom, bins, format))
    window = choose_window(sample, selection, selection.chrom, resolution_bp)
    options = DisplayOptions(
        resolution_bp=resolution_bp,
        max_distance_bp=None,
        square=True,
        observed_expected=True,
        balance=True,
        colors=ColorOptions(),
    )
    no_annotations = UserAnnotations([], [], None, None, None, None)
    band = create_region_figure([sample], window, no_annotations, options).maps[0].band
    indices = np.flatnonzero(mark_covered_bins(band.bin_edges, np.array([window.span])))
    distances = abs(indices[:, None] - indices)
    last_diagonal = band.values.shape[1] - 1  # variable-size bins can make the window wider than the band
    matrix = band.values[np.minimum(indices[:, None], indices), distances.clip(max=last_diagonal)]
    starts = pd.Index(band.bin_edges[indices], name="start")
    return pd.DataFrame(np.where(distances > last_diagonal, np.nan, matrix), starts, starts)


def _sum_locus(model: BandedBackgroundModel, interval_bp: np.ndarray, plan: PileupPlan) -> np.ndarray:
    """Pile up one locus on the rows around it, so that the time does not grow with the chromosome's length."""
    first_bin, last_bin = np.searchsorted(model.bin_edges, interval_bp)
    start = max(0, first_bin - plan.shape.width_bins)
    stop = last_bin + plan.shape.width_bins
    local_model = replace(
        model,
        counts=model.counts[start:stop],
        exposure=model.exposure[start:stop] if len(model.exposure) > 1 else model.exposure,
        bias=model.bias[start:stop],
        bin_edges=model.bin_edges[start : stop + 1],
    )
    return plan.pile_up(local_model, interval_bp[None]).astype(np.float32)


def compute_pileup(
    source: Any,
    loci: Tables,
    *,
    region: RegionLike | None = None,
    flank: int | str | None = None,
    resolution: int | str | None = None,
    bins: PathLike | None = None,
    format: str | None = None,
) -> Pileup:
    """Return the observed / expected contacts around each locus that `plot(..., average=loci)` averages.

    Parameters
    ----------
    source : map, list of replicate maps, or a result of one sample
        As for `plot`.
    loci : path, frame or list
        Sites, domains or loops. Those on chromosomes without contacts are omitted.
    region : str or tuple, optional
        Use only the loci in this region.
    flank : int or str, optional
        How far a square extends to each side. By default about 400 kb around a site.
    resolution : int or str, optional
        The bin size, such as `"10kb"`. By default the map's.
    bins : path, optional
        The bin table of a HiC-Pro matrix.
    format : str, optional
        The format of the maps, if it cannot be detected from their content.

    Returns
    -------
    Pileup
        The `loci` in their input order, the `values` of each, and `compute_average`.

    Examples
    --------
    >>> simulated = hiclear.simulate_map(length="10Mb")
    >>> pileup = hiclear.compute_pileup(simulated.map, simulated.boundaries, flank="100kb")
    >>> pileup.values.shape[1:]
    (20, 20)
    """
    selection = None if region is None else parse_region(region)
    resolution_bp = parse_optional_length(resolution)
    sample = _open_sample(source, SampleOptions(resolution_bp, selection.chrom if selection else None, bins, format))
    plan = plan_pileup([sample], loci, selection, resolution_bp, parse_optional_length(flank))
    sums_by_row = {
        row: _sum_locus(model, interval_bp, plan)
        for model, rows in iterate_chromosome_models(sample, plan)
        for row, interval_bp in zip(rows.index, get_intervals(rows), strict=True)
    }
    kept_loci = plan.loci.loc[sorted(sums_by_row)]
    sums = np.stack([sums_by_row.pop(row) for row in kept_loci.index], axis=1)
    return Pileup(plan.kind, kept_loci.reset_index(drop=True), plan.shape.bin_bp, compute_enrichment(sums), sums[1])
