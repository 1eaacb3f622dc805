"""The paper's networks of regulatory elements (enhancers and promoters) on one chromosome.

`elements` is always an array of sorted, disjoint rows of start and end in bp. A band has shape (bins, diagonals), and
holds the contact between bins i and i + d at [i, d].
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from hiclear.core.band import Band
from hiclear.core.intervals import find_overlapped_bins, mark_covered_bins
from hiclear.core.jit import jit_compile
from hiclear.graph.link_weight import compute_link_weight

_MIN_COVERAGE_FRACTION = 0.05  # of the median; dividing by less would turn a few stray reads into strong contacts
_DISTANCE_STRATA_PER_DOUBLING = 4
_TRUE_LINK_QUANTILE = 0.75  # the mean contact quantile at which links get the full weight
_UNIFORM_STD = 12**-0.5


class ElementPairs(NamedTuple):
    """All pairs of elements within the maximum distance, as the strict upper triangle of a CSR matrix."""

    indptr: np.ndarray
    first: np.ndarray  # the index of each pair's upstream element
    second: np.ndarray

    def to_matrix(self, values: np.ndarray) -> sparse.csr_array:
        """Return the upper triangular matrix that has `values`, one per pair."""
        element_count = len(self.indptr) - 1
        return sparse.csr_array((values, self.second, self.indptr), shape=(element_count, element_count))


def count_partners(elements: np.ndarray, max_distance_bp: int) -> np.ndarray:
    """Return, for each element, the number of downstream elements that start within `max_distance_bp` of its end."""
    return np.searchsorted(elements[:, 0], elements[:, 1] + max_distance_bp) - np.arange(1, len(elements) + 1)


def _expand_ranges(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges of `counts[i]` integers from `starts[i]`. Return the integers, and the i of each."""
    range_indices = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    offsets = starts - np.cumsum(counts) + counts
    return (np.arange(len(range_indices)) + offsets[range_indices]).astype(np.int32), range_indices


def list_element_pairs(elements: np.ndarray, max_distance_bp: int) -> ElementPairs:
    counts = count_partners(elements, max_distance_bp)
    second, first = _expand_ranges(np.arange(1, len(elements) + 1), counts)
    return ElementPairs(np.append(0, np.cumsum(counts)).astype(np.int32), first, second)


def normalize_sqrt_vc(band: Band, coverage: np.ndarray, blacklist: np.ndarray) -> np.ndarray:
    """Divide each contact in `band` by the square roots of its bins' `coverage`, and rescale to preserve the total.

    Bins that overlap `blacklist` or have very low coverage get zero.
    """
    bin_count = len(coverage)
    min_coverage = _MIN_COVERAGE_FRACTION * np.median(coverage[coverage > 0]) if coverage.any() else 0
    valid_bins = (coverage > min_coverage) & ~mark_covered_bins(band.bin_edges, blacklist)
    diagonal_count = band.values.shape[1]
    bin_weights = np.zeros(bin_count + diagonal_count, np.float32)
    bin_weights[:bin_count][valid_bins] = coverage[valid_bins] ** -0.5
    pixel_weights = bin_weights[:bin_count, None] * sliding_window_view(bin_weights, diagonal_count)[:bin_count]
    values = band.values * pixel_weights
    values *= band.values.sum(where=pixel_weights > 0, dtype=float) / (values.sum(dtype=float) or 1)
    if not values[:, 0].any():  # the map has no main diagonal, so elements in one bin get its largest contact
        values[:, 0] = values.max(axis=1)
        for distance in range(1, min(diagonal_count, len(values))):
            np.maximum(values[distance:, 0], values[:-distance, distance], out=values[distance:, 0])
    return values


def divide_by_sqrt_decay(band_values: np.ndarray) -> np.ndarray:
    """Divide each diagonal of `band_values` by the square root of its mean non-zero contact.

    Without this, an element's strongest contacts are simply its nearest, and communities end where elements are sparse.
    Dividing by the full distance decay would make them distant and noisy.
    """
    decay = band_values.sum(axis=0, dtype=float) / np.maximum(np.count_nonzero(band_values, axis=0), 1)
    return band_values / np.sqrt(np.where(decay > 0, decay, 1)).astype(np.float32)


@jit_compile
def _fill_max_contacts(
    band_values: np.ndarray,
    start_bins: np.ndarray,
    end_bins: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    contacts: np.ndarray,
) -> None:
    for pair in range(len(contacts)):
        for i in range(start_bins[first[pair]], end_bins[first[pair]]):
            for j in range(max(i, start_bins[second[pair]]), min(end_bins[second[pair]], i + band_values.shape[1])):
                contacts[pair] = max(contacts[pair], band_values[i, j - i])


def compute_pair_contacts(
    band_values: np.ndarray, bin_edges: np.ndarray, elements: np.ndarray, pairs: ElementPairs
) -> np.ndarray:
    """Return, for each of `pairs`, the maximum of `band_values` over the pixels that its two elements overlap."""
    contacts = np.zeros(len(pairs.first), np.float32)
    _fill_max_contacts(band_values, *find_overlapped_bins(bin_edges, elements), pairs.first, pairs.second, contacts)
    return contacts


def map_links_to_pairs(
    elements: np.ndarray, pairs: ElementPairs, anchors: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's maximum link score, and the indices of one representative pair per link that joins any.

    `anchors` has one row of start1, end1, start2 and end2 in bp for each of `scores`.
    """

    def find_overlaps(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the element index and the interval index of each overlap."""
        first_elements = np.searchsorted(elements[:, 1], starts, "right")
        return _expand_ranges(first_elements, np.maximum(np.searchsorted(elements[:, 0], ends) - first_elements, 0))

    elements1, link_indices = find_overlaps(anchors[:, 0], anchors[:, 1])
    elements2, overlap_indices = find_overlaps(anchors[link_indices, 2], anchors[link_indices, 3])
    elements1 = elements1[overlap_indices]
    link_indices = link_indices[overlap_indices]
    first = np.minimum(elements1, elements2)
    second = np.maximum(elements1, elements2)
    pair_indices = pairs.indptr[first] + second - first - 1
    is_listed = (first < second) & (pair_indices < pairs.indptr[first + 1])
    pair_indices = pair_indices[is_listed]
    link_indices = link_indices[is_listed]
    pair_scores = np.zeros(len(pairs.first), np.float32)
    np.maximum.at(pair_scores, pair_indices, scores[link_indices])
    _, first_occurrences = np.unique(link_indices, return_index=True)
    return pair_scores, np.unique(pair_indices[first_occurrences])


def estimate_link_weight_by_distance(
    elements: np.ndarray, pairs: ElementPairs, contacts: np.ndarray, linked_indices: np.ndarray
) -> float:
    """Estimate the link weight from how the `contacts` at `linked_indices` rank among equally distant pairs."""
    midpoints = elements.mean(axis=1, dtype=np.float32)
    distances = np.maximum(midpoints[pairs.second] - midpoints[pairs.first], 1)
    strata = (_DISTANCE_STRATA_PER_DOUBLING * np.log2(distances)).astype(np.uint8)
    quantiles = np.empty(len(linked_indices))
    for stratum in np.unique(strata[linked_indices]):
        background = np.sort(contacts[strata == stratum])
        in_stratum = strata[linked_indices] == stratum
        linked_contacts = contacts[linked_indices[in_stratum]]
        min_ranks = np.searchsorted(background, linked_contacts, "left")
        max_ranks = np.searchsorted(background, linked_contacts, "right")
        quantiles[in_stratum] = (min_ranks + max_ranks) / (2 * len(background))
    return compute_link_weight(quantiles - 0.5, _UNIFORM_STD, _TRUE_LINK_QUANTILE - 0.5)


def find_community_boundaries(elements: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the midpoints between consecutive elements that have different `labels`, ignoring negative labels.

    Return their positions in bp, and the indices of the upstream and downstream elements.
    """
    assigned = np.flatnonzero(labels >= 0)
    changes = np.flatnonzero(np.diff(labels[assigned]))
    upstream = assigned[changes]
    downstream = assigned[changes + 1]
    return (elements[upstream, 1] + elements[downstream, 0]) // 2, upstream, downstream
