"""Reading rows of two genomic loci and a count: bedGraph2, Fit-Hi-C's counts, sparse tables and scored pairs."""

import numpy as np
import pandas as pd

from hiclear.core.errors import InputError
from hiclear.io.maps.binning import PairBinner
from hiclear.io.maps.bins import build_bins_from_table, infer_bin_size
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.triangle import Pixels, concatenate_pixels, normalize_count_dtype, to_upper_triangle
from hiclear.io.text import TextTable, create_line_formatter
from hiclear.io.text.recognition import LayoutMatch


def _factorize_loci(loci: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each row's index among the distinct rows of `loci`, and those rows in order of first appearance."""
    codes = loci.groupby(list(loci), sort=False, observed=True).ngroup().to_numpy(np.int32)
    is_first_appearance = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    return codes, loci[is_first_appearance]


def _read_loci(table: TextTable, match: LayoutMatch) -> tuple[pd.DataFrame, Pixels, list[pd.Index]]:
    """Return the distinct loci, the pixels as indices into them, and the line numbers of each chunk of pixels.

    The loci have the columns chrom and pos, or chrom, start and end. Each is labelled with a line that contains it.
    """
    fields = [column.removesuffix("1") for column in match.column_indexes if column.endswith("1")]
    loci_by_end: dict[int, list[pd.DataFrame]] = {1: [], 2: []}
    locus_counts = {1: 0, 2: 0}
    pixel_chunks = []
    line_numbers = []
    for chunk in table.iter_chunks(match.columns):
        indices = {}
        for end in (1, 2):
            codes, loci = _factorize_loci(chunk[[f"{field}{end}" for field in fields]].set_axis(fields, axis=1))
            loci_by_end[end].append(loci.astype({"chrom": str}))
            indices[end] = codes + locus_counts[end]
            locus_counts[end] += len(loci)
        pixel_chunks.append(Pixels(indices[1], indices[2], normalize_count_dtype(chunk["count"].to_numpy())))
        line_numbers.append(chunk.index)
    # First ends come first, because their order of appearance is the order of the chromosomes.
    codes, loci = _factorize_loci(pd.concat([*loci_by_end[1], *loci_by_end[2]]))
    first_end_codes, second_end_codes = np.split(codes, [locus_counts[1]])
    rows, columns, values = concatenate_pixels(pixel_chunks)
    return loci, Pixels(first_end_codes[rows], second_end_codes[columns], values), line_numbers


def _infer_intervals(loci: pd.DataFrame) -> pd.DataFrame | None:
    """Add start and end if the positions are the midpoints or starts of uniform bins, and otherwise return None."""
    positions = loci["pos"]
    is_inner = positions < loci.groupby("chrom")["pos"].transform("max")  # a chromosome's last bin may be shorter
    bin_size = infer_bin_size(positions[is_inner].to_numpy())
    if bin_size is None:
        return None
    starts = positions - positions % bin_size
    return loci.assign(start=starts, end=starts + bin_size)


def _bin_as_read_pairs(table: TextTable, match: LayoutMatch, resolution: int | None) -> MemoryMap:
    binner = PairBinner(table.path, resolution, {})
    for chunk in table.iter_chunks(match.columns):
        is_valid = chunk["count"].between(0, np.finfo(np.float32).max)
        table.reject_rows(~is_valid, "the count is negative, missing or too large; correct it")
        binner.add_pairs(chunk, table.reject_rows)
    return binner.build_map(match.layout.format)


def read_bedgraph2_map(table: TextTable, match: LayoutMatch, resolution: int | None) -> MemoryMap:
    """Read `table`, whose columns are given by `match`.

    Irregular positions, such as the midpoints of restriction fragments, are binned at `resolution` like read pairs.
    """
    loci, pixels, line_numbers = _read_loci(table, match)
    intervals = loci if "end" in loci else _infer_intervals(loci)
    if intervals is None:
        if loci.sort_values("pos").groupby("chrom")["pos"].diff().median() == 1:
            raise InputError(f"{table.path}: its positions are bin indices; multiply them by the bin size in bp")
        return _bin_as_read_pairs(table, match, resolution)
    bins, bin_indices = build_bins_from_table(table.path, intervals, table.reject_rows)
    upper = to_upper_triangle(
        pixels.reindex(bin_indices), source=table.path, locate_pixel=create_line_formatter(line_numbers)
    )
    return MemoryMap(table.path, bins, upper, format=match.layout.format)


def read_sparse_table_map(table: TextTable, match: LayoutMatch, resolution: int | None) -> MemoryMap:
    """Read cis pixels whose chromosome is written once, as multiHiCcompare and HiCDOC do."""
    indexes = match.column_indexes
    if "count" not in indexes:
        raise InputError(
            f"{table.path}: has {table.width - len(indexes)} columns besides the chromosome and the two positions, "
            "and none named count; keep the counts of one sample as the fourth column"
        )
    pair_indexes = {"chrom1": indexes["chrom"], "chrom2": indexes["chrom"]}
    pair_indexes |= {role: indexes[role] for role in ("pos1", "pos2", "count")}
    return read_bedgraph2_map(table, match._replace(column_indexes=pair_indexes), resolution)
