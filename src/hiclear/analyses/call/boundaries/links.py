"""Trusted links, such as Capture-C calls, as the solver's matrix Q on a band."""

from typing import NamedTuple

import numpy as np

from hiclear.model.boxes import count_box_reads
from hiclear.model.chromosome import ChromosomeModel

_STANDARD_ERRORS = 3.0
_FULL_TRUST_EXCESS = 0.5  # observed / expected - 1
_ROUNDING_TOLERANCE = 1e-3  # the expected sum of a missing pixel is not exactly zero


class BinnedLinks(NamedTuple):
    bin1: np.ndarray
    bin2: np.ndarray
    weight: np.ndarray

    def add_to_band(self, band: np.ndarray, rows: range, reward: float) -> None:
        """Add η Q, with η = `reward`, to a full band that holds `rows`."""
        for row, column in ((self.bin1, self.bin2), (self.bin2, self.bin1)):
            inside = (row >= rows.start) & (row < rows.stop)
            band[row[inside] - rows.start, (column - row)[inside] + band.shape[1] // 2] += reward * self.weight[inside]


NO_LINKS = BinnedLinks(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


def bin_links(links: np.ndarray, model: ChromosomeModel) -> BinnedLinks:
    """Assign `links`, rows of two positions in bp and a weight, to pixels. A pixel keeps its highest weight."""
    links = links[np.argsort(-links[:, 2], kind="stable")]
    bin1, bin2 = np.sort(np.searchsorted(model.bin_edges, links[:, :2], "right") - 1, axis=1).T
    valid_bins = np.append(model.coverage > 0, False)  # positions before and after the bins both index the last entry
    in_band = (bin1 < bin2) & (bin2 - bin1 <= model.scale.solver_width_bins)
    kept = np.flatnonzero(valid_bins[bin1] & valid_bins[bin2] & in_band)
    kept = kept[np.unique(bin1[kept] * len(valid_bins) + bin2[kept], return_index=True)[1]]
    return BinnedLinks(bin1[kept], bin2[kept], links[kept, 2])


def estimate_link_trust(model: ChromosomeModel, links: BinnedLinks) -> float:
    """Return a weight from 0 to 1, from a lower confidence bound on the linked pixels' mean observed / expected."""
    if len(links.bin1) < 2:
        return 0.0
    observed, expected = count_box_reads(model, np.stack([links.bin1, links.bin1 + 1, links.bin2, links.bin2 + 1]))
    is_measured = expected > _ROUNDING_TOLERANCE * expected.max()
    excess = observed[is_measured] / expected[is_measured] - 1
    if len(excess) < 2:
        return 0.0
    lower_bound = excess.mean() - _STANDARD_ERRORS * excess.std(ddof=1) / np.sqrt(len(excess))
    return float(np.clip(lower_bound / _FULL_TRUST_EXCESS, 0, 1))
