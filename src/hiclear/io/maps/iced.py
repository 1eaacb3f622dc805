"""Detecting off-by-one bin ids in matrices from iced, the program that balances HiC-Pro's output.

Some versions of iced number the bins one lower or higher than the bin table does.
"""

import numpy as np
import pandas as pd

from hiclear.io.maps.tiling import Bins
from hiclear.io.maps.triangle import Pixels, encode_pixel_keys

_MAX_NEAR_DISTANCE_BINS = 3


def infer_id_shift(balanced: Pixels, raw: Pixels | None, bin_index_by_id: pd.Series, bins: Bins) -> int | None:
    """Return the value to add to the ids in `balanced` to get the ids of the bin table, or None without evidence.

    `raw` is the matrix before balancing, if available. `bin_index_by_id` maps the table's ids to indices of `bins`.
    """
    balanced = balanced.take(balanced.values > 0)
    ids = np.unique(np.append(balanced.rows, balanced.columns))
    shifts = [shift for shift in (0, 1, -1) if (bin_index_by_id.index.get_indexer(ids + shift) >= 0).all()]
    if raw is not None and len(shifts) > 1:  # balancing only scales or drops raw pixels
        raw_keys = encode_pixel_keys(raw.rows, raw.columns)
        consistent_shifts = [
            shift
            for shift in shifts
            if np.isin(encode_pixel_keys(balanced.rows + shift, balanced.columns + shift), raw_keys).all()
        ]
        shifts = consistent_shifts or shifts
    if len(shifts) < 2 or 0 not in shifts:
        return shifts[0] if shifts else 0
    other_base_shift = 1 if bin_index_by_id.index[0] else -1  # from 0 where the table is from 1, or the reverse
    # A wrong shift moves a chromosome's terminal bin to the adjacent one, so its short-range pixels become trans.
    distances = np.abs(balanced.rows - balanced.columns)
    near_pixels = balanced.take((distances > 0) & (distances <= _MAX_NEAR_DISTANCE_BINS))
    if not len(near_pixels.values):
        return None if other_base_shift in shifts else 0
    chrom_by_id = pd.Series(np.searchsorted(bins.offsets, bin_index_by_id, "right"), bin_index_by_id.index)
    trans_sums = {}
    for shift in shifts:
        row_chroms = chrom_by_id[near_pixels.rows + shift].to_numpy()
        column_chroms = chrom_by_id[near_pixels.columns + shift].to_numpy()
        trans_sums[shift] = near_pixels.values[row_chroms != column_chroms].sum()
    best_shift = min(shifts, key=trans_sums.__getitem__)
    max_plausible_sum = 2 * trans_sums[best_shift] + np.median(near_pixels.values)
    plausible_shifts = [shift for shift in shifts if trans_sums[shift] <= max_plausible_sum]
    if 0 not in plausible_shifts:
        return best_shift
    return None if other_base_shift in plausible_shifts else 0
