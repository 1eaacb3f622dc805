"""Reading a chromosome's cis and trans contacts, in full or from a sample of its rows."""

from collections.abc import Iterator, Mapping

import numpy as np

from hiclear.analyses.compartments.chromosome import Checkerboard, find_checkerboard
from hiclear.analyses.compartments.trans import ProfileContribution, TransLayout, aggregate_trans_contacts
from hiclear.core.errors import InputError
from hiclear.core.pixel_rows import PixelRows
from hiclear.core.sparse_contacts import SparseContacts, collect_contacts
from hiclear.io.maps.coarsen import find_stored_resolution, get_bin_edges
from hiclear.io.maps.contact_map import ContactMap
from hiclear.pipeline.runner import ChromosomeInput

_SAMPLE_POSITIONS = (0.3, 0.55, 0.8)  # as fractions of the chromosome's length
_SAMPLE_LENGTH_BP = 500_000


def sample_rows(
    contact_map: ContactMap, bin_range: range, stored_resolution_bp: int, *, include_trans: bool
) -> Iterator[PixelRows]:
    """Yield the pixels of a few short runs of rows of the chromosome at `bin_range`."""
    max_distance_bins = None if include_trans else len(bin_range)
    for position in _SAMPLE_POSITIONS:
        start = bin_range[int(position * len(bin_range))]
        stop = min(start + -(-_SAMPLE_LENGTH_BP // stored_resolution_bp), bin_range.stop)
        yield from contact_map.read_rows(stored_resolution_bp, start, stop, max_distance_bins)


def _validate_counts(blocks: Iterator[PixelRows], source_name: str) -> Iterator[PixelRows]:
    for rows in blocks:
        if np.fmin.reduce(rows.values, initial=0) < 0 or np.fmax.reduce(rows.values, initial=0) == np.inf:
            raise InputError(
                f"{source_name} has negative or infinite counts; give raw or balanced contacts, not log ratios"
            )
        yield rows.normalize_dtypes()


def _read_cis_contacts(contact_map: ContactMap, chrom: str, resolution_bp: int, bin_count: int) -> SparseContacts:
    stored_resolution_bp = find_stored_resolution(contact_map, resolution_bp)
    bin_range = contact_map.get_bin_ranges(stored_resolution_bp)[chrom]
    blocks = contact_map.read_rows(stored_resolution_bp, bin_range.start, bin_range.stop, len(bin_range))
    blocks = _validate_counts(blocks, f"{contact_map.name}: {chrom}")
    contacts = collect_contacts(
        blocks, bin_range.start, np.ones(len(bin_range), bool), resolution_bp // stored_resolution_bp
    )
    return SparseContacts(bin_count, contacts.blocks)


def search_chromosome(resolution_bp: int, chromosome: ChromosomeInput, *, is_broad: bool = False) -> Checkerboard:
    """Read the cis contacts of `chromosome` and find their checkerboard."""
    sources = chromosome.maps
    bin_edges = max((get_bin_edges(*source, resolution_bp) for source in sources.values()), key=len)
    maps = {index: _read_cis_contacts(*source, resolution_bp, len(bin_edges) - 1) for index, source in sources.items()}
    return find_checkerboard(maps, bin_edges, resolution_bp, chromosome.blacklist, is_broad=is_broad)


def has_trans_contacts(contact_map: ContactMap, chroms: list[str], resolution_bp: int) -> bool:
    """Check a sample of the rows of the first of `chroms` in the file, which saves reading a cis-only map twice."""
    stored_resolution_bp = find_stored_resolution(contact_map, resolution_bp)
    bin_ranges = contact_map.get_bin_ranges(stored_resolution_bp)
    first_range = min((bin_ranges[chrom] for chrom in chroms), key=lambda bin_range: bin_range.start)
    sample = sample_rows(contact_map, first_range, stored_resolution_bp, include_trans=True)
    return any((rows.columns >= first_range.stop).any() for rows in sample)


def map_stored_bins_to_rows(
    contact_map: ContactMap, stored_names: Mapping[str, str], layout: TransLayout, resolution_bp: int
) -> np.ndarray:
    """Return the row in `layout` of each stored bin, or -1. `stored_names` gives the file's chromosome names."""
    stored_resolution_bp = find_stored_resolution(contact_map, resolution_bp)
    bin_ranges = contact_map.get_bin_ranges(stored_resolution_bp)
    factor = resolution_bp // stored_resolution_bp
    row_of_bin = np.full(max(bin_range.stop for bin_range in bin_ranges.values()), -1, np.int32)
    for chrom, rows in layout.row_of_bin.items():
        if chrom in stored_names:
            bin_range = bin_ranges[stored_names[chrom]]
            row_of_bin[bin_range.start : bin_range.stop] = rows[np.arange(len(bin_range)) // factor]
    return row_of_bin


def read_trans_contacts(
    contact_map: ContactMap,
    chrom: str,
    resolution_bp: int,
    row_of_bin: np.ndarray,
    group_of_row: np.ndarray,
    _thread_count: int,
) -> ProfileContribution:
    """Read and aggregate the contacts of `chrom` with the chromosomes that follow it in the file."""
    stored_resolution_bp = find_stored_resolution(contact_map, resolution_bp)
    bin_range = contact_map.get_bin_ranges(stored_resolution_bp)[chrom]
    blocks = (
        rows.normalize_dtypes()
        for rows in contact_map.read_rows(stored_resolution_bp, bin_range.start, bin_range.stop, None)
    )
    return aggregate_trans_contacts(blocks, bin_range, row_of_bin, group_of_row)
