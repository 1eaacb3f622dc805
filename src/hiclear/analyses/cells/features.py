"""The feature vector of a cell: Pearson residuals against the pooled map, scaled by the cell's own distance decay.

Every feature is linear in the counts, so its expected value for an average cell is 0 at any depth.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from hiclear.core.jit import jit_compile

DECAY_VIEW = "distance decay"
COVERAGE_VIEW = "coverage"
_STRATA_PER_OCTAVE = 3
_MIN_RELATIVE_COVERAGE = 0.2  # of the median bin; residuals of unmappable bins would have heavy tails
_MIN_EXPECTED_COUNT = 3  # of a feature in the pooled map; below it, the variance is mostly estimation error
_PIXEL_DISPERSION = 0.1  # squared coefficient of variation of a pooled pixel, beyond counting noise
_BAND_WIDTH_BINS = 3
_BLOCK_SIZE_BINS = 4
# Differences between cell types extend over neighbouring bins, and counting noise does not. Profiles are therefore
# filtered with a narrow plus a wide Gaussian, after which every second bin suffices.
_FILTER_WEIGHT_BY_SIGMA_BINS = {1.0: 1.0, 4.0: 0.7}
_PROFILE_STEP_BINS = 2
# The view and the amplitude of each function in `_evaluate_profile_functions`. Higher orders hold less signal.
_PROFILES = (
    (COVERAGE_VIEW, 1.0),
    ("contact range", 1.0),
    ("direction", 1.0),
    ("compartments", 1.0),
    ("contact range", 0.7),
    ("direction", 0.7),
    ("compartments", 0.7),
    ("compartments", 0.5),
    ("contact range", 0.5),
    ("direction", 0.5),
)
_PIXEL_VIEW = "pixels"


@dataclass(frozen=True)
class PixelIndex:
    """Numbers the cis pixels above the diagonal of chromosomes with `bin_counts` bins, in row-major order."""

    bin_counts: tuple[int, ...]

    @cached_property
    def row_offsets(self) -> np.ndarray:
        """The index of each bin's first pixel, and then the number of pixels."""
        return np.cumsum(np.concatenate([[0], *(np.arange(count)[::-1] for count in self.bin_counts)]))

    @cached_property
    def distances(self) -> np.ndarray:
        """Each pixel's distance from the diagonal, in bins."""
        return np.arange(self.row_offsets[-1]) - np.repeat(self.row_offsets[:-1], np.diff(self.row_offsets)) + 1

    @cached_property
    def strata(self) -> np.ndarray:
        """Each pixel's distance stratum. Strata are logarithmic, and numbered from 0 without gaps."""
        return np.unique(np.floor(np.log2(self.distances) * _STRATA_PER_OCTAVE), return_inverse=True)[1]

    def list_chromosome_slices(self) -> list[slice]:
        edges = self.row_offsets[list(accumulate(self.bin_counts, initial=0))]
        return [slice(start, stop) for start, stop in pairwise(edges)]


@jit_compile
def _add_matrix_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    output: np.ndarray,
) -> None:
    """Add `counts` times the `rows` of a CSR matrix to `output`. `indptr` and `indices` are unsigned, for speed."""
    for index in range(len(rows)):
        count = counts[index]
        for entry in range(indptr[rows[index]], indptr[rows[index] + 1]):
            output[indices[entry]] += count * weights[entry]


@dataclass(frozen=True)
class FeatureModel:
    """The linear map from a cell's pixels to its features."""

    summation: sparse.csr_array  # pixels by sums; the first sums are the counts of the distance strata
    expected_sums: np.ndarray  # strata by features: the expected features for one contact in each stratum
    filters: sparse.csr_array  # features by sums
    view_slices: dict[str, slice]  # the features of each view

    @property
    def feature_count(self) -> int:
        return self.filters.shape[0]

    def compute_features(self, pixel_indices: np.ndarray, counts: np.ndarray) -> np.ndarray:
        sums = np.zeros(self.summation.shape[1], np.float32)
        indptr = self.summation.indptr.view(np.uint32)
        _add_matrix_rows(
            indptr, self.summation.indices.view(np.uint32), self.summation.data, pixel_indices, counts, sums
        )
        return self.filters @ sums - sums[: len(self.expected_sums)] @ self.expected_sums


def _compute_compartment_vectors(pooled: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Return the three leading eigenvectors of a chromosome's residuals against coverage times distance decay."""
    coverage = pooled.sum(axis=1) * is_valid
    distances = np.abs(np.subtract.outer(np.arange(len(pooled)), np.arange(len(pooled))))
    strata = np.floor(np.log2(np.maximum(distances, 1)) * _STRATA_PER_OCTAVE).astype(int)
    exposure = np.outer(coverage, coverage) * (distances > 1)
    observed = pooled * (exposure > 0)
    decay = np.bincount(strata.ravel(), observed.ravel()) / np.bincount(strata.ravel(), exposure.ravel()).clip(1e-12)
    expected = exposure * decay[strata]
    residuals = (observed - expected) / np.sqrt(expected * (1 + _PIXEL_DISPERSION * expected)).clip(1e-6)
    return np.linalg.eigh(residuals).eigenvectors[:, :-4:-1].T * np.sqrt(len(pooled))


def _evaluate_profile_functions(pooled: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Return, for each entry of `_PROFILES`, the weight of a contact with bin j in the profile at bin i.

    At each bin the functions are orthonormal under the pooled counts, so their sums have independent, equal noise.
    """
    offsets = np.subtract.outer(np.arange(len(pooled)), np.arange(len(pooled)))
    log_distance = np.log(np.maximum(np.abs(offsets), 1))
    sign = np.sign(offsets)
    first, second, third = _compute_compartment_vectors(pooled, is_valid)
    functions: list[np.ndarray] = [
        np.ones(1),
        log_distance,
        sign,
        first,
        log_distance**2,
        sign * log_distance,
        second,
        third,
    ]
    functions += [log_distance**3, sign * log_distance**2]
    basis = np.stack(np.broadcast_arrays(*functions), axis=1)  # bins i, functions, bins j
    moments = (basis * pooled[:, None, :]) @ basis.transpose(0, 2, 1)
    # The ridge is the moment of one contact. It damps functions that a bin's few contacts cannot distinguish.
    whitening = np.linalg.inv(np.linalg.cholesky(moments + np.eye(len(functions))))
    return (whitening @ basis * is_valid[:, None, None]).transpose(1, 0, 2)


def _build_profile_filter(bin_count: int) -> sparse.csr_array:
    offsets = np.subtract.outer(np.arange(0, bin_count, _PROFILE_STEP_BINS), np.arange(bin_count))
    weights = sum(
        weight / sigma * np.exp(-0.5 * (offsets / sigma) ** 2) * (np.abs(offsets) <= 3 * sigma)
        for sigma, weight in _FILTER_WEIGHT_BY_SIGMA_BINS.items()
    )
    return sparse.csr_array(weights)


def _build_indicator(groups: np.ndarray) -> sparse.csr_array:
    """Return the matrix of pixels by groups that sums each group."""
    return sparse.csr_array((np.ones(len(groups), np.float32), groups, np.arange(len(groups) + 1)))


def _build_chromosome_sums(
    pooled_pixels: np.ndarray, is_valid: np.ndarray
) -> tuple[sparse.csr_array, sparse.csr_array, list[str]]:
    """Return one chromosome's blocks of `FeatureModel.summation` and `.filters`, and the view of each feature."""
    bin_count = len(is_valid)
    rows, columns = np.triu_indices(bin_count, 1)
    pooled = np.zeros((bin_count, bin_count))
    pooled[rows, columns] = pooled[columns, rows] = pooled_pixels
    functions = _evaluate_profile_functions(pooled, is_valid)

    # Pixels near the diagonal are features by themselves, and the others are summed in square blocks.
    block_keys = rows // _BLOCK_SIZE_BINS * bin_count + columns // _BLOCK_SIZE_BINS
    keys = np.where(columns - rows <= _BAND_WIDTH_BINS, -1 - np.arange(len(rows)), block_keys)
    groups = np.unique(keys, return_inverse=True)[1]
    group_counts = np.bincount(groups, pooled_pixels)
    group_filter = sparse.diags_array(group_counts.clip(_MIN_EXPECTED_COUNT) ** -0.5)

    profile_offsets = np.arange(len(functions)) * bin_count
    indices = np.c_[rows[:, None] + profile_offsets, columns[:, None] + profile_offsets]
    indices = np.c_[indices, groups + len(functions) * bin_count]
    weights = np.c_[functions[:, rows, columns].T, functions[:, columns, rows].T, np.ones(len(rows))]
    indptr = np.arange(len(rows) + 1) * indices.shape[1]
    summation = sparse.csr_array((weights.astype(np.float32).ravel(), indices.astype(np.int32).ravel(), indptr))
    profile_filter = _build_profile_filter(bin_count)
    filters = sparse.block_diag([*(amplitude * profile_filter for _, amplitude in _PROFILES), group_filter], "csr")
    views = [view for view, _ in _PROFILES for _ in range(profile_filter.shape[0])]
    return summation, filters, views + [_PIXEL_VIEW] * len(group_counts)


def fit_feature_model(pixel_index: PixelIndex, pooled: np.ndarray) -> FeatureModel:
    """Return the feature model for the counts `pooled`, which has one element per pixel of `pixel_index`."""
    rows = np.repeat(np.arange(sum(pixel_index.bin_counts)), np.diff(pixel_index.row_offsets))
    coverage = np.bincount(np.append(rows, rows + pixel_index.distances), np.tile(pooled, 2))
    is_valid = coverage > _MIN_RELATIVE_COVERAGE * np.median(coverage[coverage > 0])
    masks = np.split(is_valid, np.cumsum(pixel_index.bin_counts)[:-1])
    summations, filter_blocks, view_lists = zip(
        *map(
            _build_chromosome_sums,
            (pooled[pixels] for pixels in pixel_index.list_chromosome_slices()),
            masks,
            strict=True,
        ),
        strict=True,
    )
    strata = _build_indicator(pixel_index.strata)
    stratum_counts = (pooled @ strata).clip(_MIN_EXPECTED_COUNT)
    summation = sparse.hstack([strata, sparse.block_diag(summations, "csr")], "csr")
    filters = sparse.block_diag([sparse.diags_array(stratum_counts**-0.5), *filter_blocks], "csr", np.float32)

    view_names, view_codes = np.unique(
        np.concatenate([[DECAY_VIEW] * len(stratum_counts), *view_lists]), return_inverse=True
    )
    filters = filters[np.argsort(view_codes, kind="stable")]
    view_edges = pairwise(accumulate(np.bincount(view_codes).tolist(), initial=0))
    view_slices = {name: slice(*edges) for name, edges in zip(view_names.tolist(), view_edges, strict=True)}

    contact_distributions = (strata * (pooled / stratum_counts[pixel_index.strata])[:, None]).T.tocsr()
    expected_sums = (contact_distributions @ summation).toarray()
    # The decay view is compared with the pooled decay, since it would cancel against the cell's own.
    expected_sums[:, : len(stratum_counts)] = stratum_counts / stratum_counts.sum()
    summation.indices, summation.indptr = sparse.safely_cast_index_arrays(summation, np.int32)
    return FeatureModel(summation, (filters @ expected_sums.T).T.astype(np.float32, order="C"), filters, view_slices)
