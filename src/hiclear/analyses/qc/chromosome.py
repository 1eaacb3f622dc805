"""Measuring each library on one chromosome, and counting its contacts on the contigs that are not modeled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiclear.analyses.qc.decay import DecaySums, fit_decay_sums
from hiclear.analyses.qc.scan import CONTIG_GROUP, select_resolution, sum_contacts
from hiclear.analyses.qc.settings import MapSettings
from hiclear.core.intervals import find_runs
from hiclear.io.maps.bands import BandBuilder
from hiclear.io.maps.contact_map import ContactMap
from hiclear.model.fitting import fit_map
from hiclear.model.similarity import compute_block_profile
from hiclear.pipeline.runner import ChromosomeInput


class ContactCounts(NamedTuple):
    trans: np.ndarray  # with each later chromosome, by its group
    diagonals: np.ndarray


class ChromosomeMeasurement(NamedTuple):
    """One library on one chromosome."""

    counts: ContactCounts
    decay: DecaySums
    profile: np.ndarray  # for the similarity
    bin_count: int  # of the background model
    valid_bin_count: int
    band_total: float  # the sum of the values near the diagonal
    band_reads: float  # the independent reads that those values are equivalent to
    has_integer_counts: bool


def measure_chromosome(
    settings_by_map: Sequence[MapSettings],
    bin_groups: Sequence[np.ndarray],
    block_edges_bp: np.ndarray,
    chromosome: ChromosomeInput,
) -> dict[int, ChromosomeMeasurement]:
    """Return the measurement of each library that has the chromosome. `bin_groups` has an array for each library."""

    def measure_library(index: int) -> ChromosomeMeasurement:
        settings = settings_by_map[index]
        stored_map, chrom = chromosome.maps[index]
        contact_map = select_resolution(stored_map, settings.resolution_bp)
        builder = BandBuilder(contact_map, chrom, settings.band_shape, (0, contact_map.chromsizes[chrom]))
        span = contact_map.get_bin_ranges(settings.resolution_bp)[chrom]
        sums = sum_contacts(contact_map, settings.resolution_bp, span, bin_groups[index], builder.add_block)
        band = builder.build_band()
        model = fit_map(band, settings.bias_width_bins, chromosome.blacklist)
        return ChromosomeMeasurement(
            counts=ContactCounts(sums.trans, sums.diagonals),
            decay=fit_decay_sums(sums.coverage, sums.diagonals),
            profile=compute_block_profile(model, block_edges_bp),
            bin_count=len(model.bias),
            valid_bin_count=model.valid_bin_count,
            band_total=float(band.values.sum(dtype=float)),
            band_reads=float(model.counts.sum(dtype=float)) * model.reads_per_count * model.variance_inflation,
            has_integer_counts=np.array_equal(band.values, np.rint(band.values)),
        )

    return dict(zip(chromosome.maps, chromosome.mapper(measure_library, chromosome.maps), strict=True))


def count_contig_contacts(stored_map: ContactMap, resolution_bp: int, groups: np.ndarray) -> list[ContactCounts]:
    """Count the rows of the selected chromosomes that are not profiled, reading each run of adjacent ones at once."""
    contact_map = select_resolution(stored_map, resolution_bp)
    offsets = np.array([*(bins.start for bins in contact_map.get_bin_ranges(resolution_bp).values()), len(groups)])
    is_contig = np.logical_or.reduceat(groups == CONTIG_GROUP, offsets[:-1])
    spans = (range(*bounds) for bounds in offsets[find_runs(is_contig)].tolist())
    all_sums = (sum_contacts(contact_map, resolution_bp, span, groups) for span in spans)
    return [ContactCounts(sums.trans, np.trim_zeros(sums.diagonals, "b")) for sums in all_sums]
