"""One library's genome-wide statistics, from its measurements on each chromosome."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hiclear.analyses.qc import ligation
from hiclear.analyses.qc.chromosome import ChromosomeMeasurement, ContactCounts
from hiclear.analyses.qc.decay import DecayCurve, add_padded, combine_chromosomes, smooth_decay
from hiclear.analyses.qc.resolution import find_supported_resolutions
from hiclear.analyses.qc.scan import CONTIG_GROUP, IGNORED_DIAGONALS
from hiclear.analyses.qc.settings import MapSettings
from hiclear.model.masking import find_measured_width

_DISTANCE_EDGES_BP = (20_000, 1_000_000, 10_000_000)
_MAX_BAND_FRACTION = 0.25  # of the longest distance between valid bins; a whole map has contacts beyond it


class LibraryStatistics(NamedTuple):
    """The columns of `samples.tsv` that are measured, which docs/qc.md defines."""

    contacts: int
    cis_fraction: float
    fraction_under_20kb: float
    fraction_20kb_to_1mb: float
    fraction_1mb_to_10mb: float
    fraction_over_10mb: float
    random_ligation_fraction: float
    masked_bins: int
    masked_fraction: float
    boundary_resolution: int
    loop_resolution: int
    compartment_resolution: int
    resolution: int
    content: str  # "genome", "cis", "band" or "empty"
    values: str  # "counts" or "normalized"


def _sum_chromosome_pairs(
    chromosomes: Mapping[int, ChromosomeMeasurement], contigs: Sequence[ContactCounts]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the trans contacts between the groups of bins, counted once, and each group's cis contacts."""
    trans = np.zeros((CONTIG_GROUP + 1, CONTIG_GROUP + 1))
    cis = np.zeros(CONTIG_GROUP + 1)
    counts_by_group = [(group, measurement.counts) for group, measurement in chromosomes.items()]
    for group, counts in counts_by_group + [(CONTIG_GROUP, counts) for counts in contigs]:
        trans[group] += counts.trans
        cis[group] += counts.diagonals.sum()
    return trans, cis


def _sum_decay(chromosomes: Mapping[int, ChromosomeMeasurement], trans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    trans_ends = trans.sum(axis=0) + trans.sum(axis=1)
    cis_ends = {
        group: 2 * chromosome.counts.diagonals[IGNORED_DIAGONALS:].sum() for group, chromosome in chromosomes.items()
    }
    cis_fractions = [ends / (ends + trans_ends[group]) if ends else 0.0 for group, ends in cis_ends.items()]
    return combine_chromosomes([chromosome.decay for chromosome in chromosomes.values()], cis_fractions)


def _classify_content(trans: np.ndarray, diagonals: np.ndarray, exposure: np.ndarray) -> str:
    if not (trans.any() or diagonals.any()):
        return "empty"
    if np.flatnonzero(diagonals).max(initial=0) < _MAX_BAND_FRACTION * np.flatnonzero(exposure).max(initial=0):
        return "band"
    return "genome" if trans.any() else "cis"


def summarize_library(
    chromosomes: Mapping[int, ChromosomeMeasurement], contigs: Sequence[ContactCounts], settings: MapSettings
) -> tuple[LibraryStatistics, DecayCurve]:
    """Return the statistics and P(s). `chromosomes` is keyed by the index in `QcSettings.profiled_chroms`."""
    measurements = list(chromosomes.values())
    trans, cis = _sum_chromosome_pairs(chromosomes, contigs)
    total = float(trans.sum() + cis.sum()) or np.nan
    profiled_diagonals = add_padded([measurement.counts.diagonals for measurement in measurements])
    diagonals = add_padded([profiled_diagonals, *(counts.diagonals for counts in contigs)])
    distance_classes = np.digitize(np.arange(len(diagonals)) * settings.resolution_bp, _DISTANCE_EDGES_BP)
    under_20kb, to_1mb, to_10mb, over_10mb = np.bincount(distance_classes, diagonals, 4) / total

    balanced, exposure = _sum_decay(chromosomes, trans)
    content = _classify_content(trans, diagonals, exposure)
    if content == "band":
        balanced = balanced[: find_measured_width(balanced / np.maximum(exposure, 1e-30)) + 1]
    curve = smooth_decay(balanced, exposure)
    random_fraction = np.nan
    if content == "genome" and np.triu(trans + trans.T, 1).any():
        random_fraction = ligation.estimate_from_trans(trans + np.diag(cis))
    elif content == "cis" and len(curve.distances_bins):
        random_fraction = ligation.estimate_from_cis(curve, balanced, exposure)
        random_fraction *= diagonals[IGNORED_DIAGONALS:].sum() / total

    # A chromosome without any contact is absent from the file, and not masked.
    present = [measurement for measurement in measurements if measurement.counts.diagonals.any()]
    bin_count = sum(measurement.bin_count for measurement in present)
    valid_bin_count = sum(measurement.valid_bin_count for measurement in present)
    band_total = sum(measurement.band_total for measurement in present)
    reads_per_value = sum(measurement.band_reads for measurement in present) / band_total if band_total else 1.0
    has_counts = all(measurement.has_integer_counts for measurement in present)
    valid_bp = valid_bin_count * settings.band_shape.bin_bp or np.inf
    supported = find_supported_resolutions(profiled_diagonals * reads_per_value / valid_bp, settings.resolution_bp)
    statistics = LibraryStatistics(
        contacts=round(np.nan_to_num(total) * (1 if has_counts else reads_per_value)),
        cis_fraction=cis.sum() / total,
        fraction_under_20kb=under_20kb,
        fraction_20kb_to_1mb=to_1mb,
        fraction_1mb_to_10mb=to_10mb,
        fraction_over_10mb=over_10mb,
        random_ligation_fraction=random_fraction,
        masked_bins=(bin_count - valid_bin_count) * settings.band_shape.bin_bp // settings.resolution_bp,
        masked_fraction=1 - valid_bin_count / (bin_count or np.nan),
        boundary_resolution=supported.boundaries_bp,
        loop_resolution=supported.loops_bp,
        compartment_resolution=supported.compartments_bp,
        resolution=settings.resolution_bp,
        content=content,
        values="counts" if has_counts else "normalized",
    )
    return statistics, curve
