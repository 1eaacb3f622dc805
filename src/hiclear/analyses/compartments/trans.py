"""Trans contacts, aggregated so that they take little memory.

Each chromosome is cut into segments, and each segment's bins into three groups by the terciles of their score. A bin's
profile is its contacts with every group on the other chromosomes. The profile matrix has shape (rows, groups).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from hiclear.analyses.compartments.chromosome import SEARCH_RESOLUTION_BP, Checkerboard
from hiclear.core.jit import jit_compile
from hiclear.core.pixel_rows import PixelRows
from hiclear.model.background import fit_rectangular_expected
from hiclear.stats.smoothing import compute_ar1_posterior

_MIN_SEGMENT_BP = 15_000_000
_MAX_SEGMENT_COUNT = 100
_GROUPS_PER_SEGMENT = 3
_MIN_CHROMOSOME_COUNT = 3  # with fewer, no two chromosomes have a partner in common
_MIN_READS_PER_ROW = 30
_EMBEDDING_RANK = 3
_COMPLETION_ITERATION_COUNT = 12
_LOG_RATIO_VARIANCE = 0.02  # in excess of counting noise
_MAX_LOG_RATIO = 1.5  # beyond it, a translocation has joined the row and the group
_CORRELATION_LENGTH_ROWS = 3.0


@dataclass(frozen=True)
class TransLayout:
    """The rows of the profile matrix: valid bins of about 100 kb or larger, concatenated over chromosomes."""

    row_of_bin: Mapping[str, np.ndarray]  # for each bin of a checkerboard; -1 if it is masked
    chrom_of_row: np.ndarray
    group_of_row: np.ndarray
    score_of_row: np.ndarray  # centred within its segment

    @property
    def group_count(self) -> int:
        return int(self.group_of_row.max()) + 1

    @property
    def chrom_of_group(self) -> np.ndarray:
        chrom_indices = np.zeros(self.group_count, int)
        chrom_indices[self.group_of_row] = self.chrom_of_row
        return chrom_indices


@dataclass(frozen=True)
class TransSummary:
    layout: TransLayout
    z_scores: np.ndarray  # of `compute_trans_z_scores`, combined over the maps
    embeddings: Mapping[int, np.ndarray]  # for each map that has enough trans contacts


def build_trans_layout(checkerboards: Mapping[str, Checkerboard], resolution_bp: int) -> TransLayout:
    """Assign the valid bins of `checkerboards`, whose size is `resolution_bp`, to rows and groups."""
    bins_per_row = max(SEARCH_RESOLUTION_BP // resolution_bp, 1)
    genome_bp = sum(checkerboard.valid_bins.sum() for checkerboard in checkerboards.values()) * resolution_bp
    segment_bp = max(_MIN_SEGMENT_BP, genome_bp / _MAX_SEGMENT_COUNT)
    row_of_bin = {}
    chrom_indices = []
    groups: list[np.ndarray] = []
    scores = []
    row_count = 0
    for chrom_index, (chrom, checkerboard) in enumerate(checkerboards.items()):
        valid_bins = checkerboard.valid_bins
        local_rows = np.unique(np.flatnonzero(valid_bins) // bins_per_row, return_inverse=True)[1]
        row_of_bin[chrom] = np.full(len(valid_bins), -1, np.int32)
        row_of_bin[chrom][valid_bins] = row_count + local_rows
        score = np.bincount(local_rows, checkerboard.pattern.mean[valid_bins]) / np.bincount(local_rows)
        row_count += len(score)
        segment_count = max(round(len(score) * bins_per_row * resolution_bp / segment_bp), 1)
        for segment in np.array_split(score / score.std(), segment_count):
            terciles = segment.argsort().argsort() * _GROUPS_PER_SEGMENT // len(segment)
            groups.append(_GROUPS_PER_SEGMENT * len(groups) + terciles)
            scores.append(segment - segment.mean())
        chrom_indices.append(np.full(len(score), chrom_index))
    return TransLayout(row_of_bin, np.concatenate(chrom_indices), np.concatenate(groups), np.concatenate(scores))


@jit_compile
def _accumulate_profiles(
    first_bin: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, first_trans_bin: int,
    row_of_bin: np.ndarray, group_of_row: np.ndarray, row_profiles: np.ndarray, group_profiles: np.ndarray,
    first_row: int, first_group: int,
) -> None:  # fmt: skip
    """Add the trans pixels of one CSR block to the two arrays of a `ProfileContribution`."""
    for index in range(len(indptr) - 1):
        row = row_of_bin[first_bin + index]
        if row < 0:
            continue
        row_profile = row_profiles[row - first_row]
        group_profile = group_profiles[group_of_row[row] - first_group]
        for pixel in range(np.uint64(indptr[index]), np.uint64(indptr[index + 1])):
            partner_row = row_of_bin[np.uint64(columns[pixel])]
            if columns[pixel] >= first_trans_bin and partner_row >= 0 and 0 < values[pixel] < np.inf:
                row_profile[np.uint64(group_of_row[np.uint64(partner_row)])] += values[pixel]
                group_profile[np.uint64(partner_row)] += values[pixel]


@dataclass(frozen=True)
class ProfileContribution:
    """What one chromosome's part of the upper triangle adds to the profile matrix."""

    rows: slice
    groups: slice
    row_profiles: np.ndarray  # its rows by all groups
    group_profiles: np.ndarray  # its groups by all rows

    def add_to(self, profiles: np.ndarray) -> None:
        profiles[self.rows] += self.row_profiles
        profiles[:, self.groups] += self.group_profiles.T


def aggregate_trans_contacts(
    blocks: Iterable[PixelRows], bin_range: range, row_of_bin: np.ndarray, group_of_row: np.ndarray
) -> ProfileContribution:
    """Aggregate the pixel `blocks` of the chromosome at `bin_range`. `row_of_bin` covers all the bins of the file."""
    chrom_rows = row_of_bin[bin_range.start : bin_range.stop]
    rows = slice(int(chrom_rows[chrom_rows >= 0].min()), int(chrom_rows.max()) + 1)
    groups = slice(int(group_of_row[rows].min()), int(group_of_row[rows].max()) + 1)
    row_profiles = np.zeros((rows.stop - rows.start, group_of_row.max() + 1), np.float32)
    group_profiles = np.zeros((groups.stop - groups.start, len(group_of_row)), np.float32)
    for block in blocks:
        _accumulate_profiles(
            *block, bin_range.stop, row_of_bin, group_of_row, row_profiles, group_profiles, rows.start, groups.start
        )
    return ProfileContribution(rows, groups, row_profiles, group_profiles)


def compute_trans_z_scores(layout: TransLayout, profiles: np.ndarray) -> np.ndarray:
    """Return, for each pair of chromosomes, the z-score of the enrichment between their high-scoring bins.

    This is a linear-by-linear association test between a row's score and a group's tercile.
    """
    chrom_count = len(layout.row_of_bin)
    memberships = (layout.chrom_of_group[:, None] == np.arange(chrom_count)).astype(np.float32)
    tercile = (np.arange(layout.group_count) % _GROUPS_PER_SEGMENT - (_GROUPS_PER_SEGMENT - 1) / 2).astype(np.float32)
    z_scores = np.zeros((chrom_count, chrom_count))
    for chrom_index in range(chrom_count):
        is_on_chrom = layout.chrom_of_row == chrom_index
        block = profiles[is_on_chrom]
        score = layout.score_of_row[is_on_chrom, None]
        row_reads = (block @ memberships).astype(float)  # with each chromosome
        group_reads = block.sum(axis=0)
        totals = np.maximum(row_reads.sum(axis=0), 1e-9)
        centered_tercile = tercile - memberships @ (group_reads * tercile @ memberships / totals)
        centered_score = score - (score * row_reads).sum(axis=0) / totals
        score_squares = (centered_score**2 * row_reads).sum(axis=0)
        variance = score_squares * (group_reads * centered_tercile**2 @ memberships) / totals
        covariance = (score[:, 0] @ block) * centered_tercile @ memberships
        z_scores[chrom_index] = covariance / np.sqrt(np.maximum(variance, 1e-9))
    return (z_scores + z_scores.T) / 2


def _solve_weighted_least_squares(weights: np.ndarray, weighted_values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return the ridge regression coefficients of each row on the columns of `basis`, under that row's `weights`."""
    rank = basis.shape[1]
    outer_products = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    gram_matrices = (weights @ outer_products).reshape(-1, rank, rank).astype(float)
    ridge = 0.01 * np.trace(gram_matrices.mean(axis=0)) / rank * np.eye(rank)
    return np.linalg.solve(gram_matrices + ridge, (weighted_values @ basis)[..., None])[..., 0].astype(np.float32)


def embed_profiles(layout: TransLayout, profiles: np.ndarray) -> np.ndarray | None:
    """Return a low-dimensional embedding of the rows of `profiles`, or None if there are too few contacts.

    The matrix of log(observed / expected) is completed at low rank by alternating least squares, with each row's own
    chromosome as missing.
    """
    row_totals = profiles.sum(axis=1)
    if len(layout.row_of_bin) < _MIN_CHROMOSOME_COUNT or np.median(row_totals) < _MIN_READS_PER_ROW:
        return None
    is_trans = (layout.chrom_of_row[:, None] != layout.chrom_of_group).astype(np.float32)
    expected = fit_rectangular_expected(profiles, is_trans)
    log_ratios = np.log((profiles + 1) / (expected + 1)).clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)
    weights = expected / (1 + _LOG_RATIO_VARIANCE * expected)
    loadings = np.linalg.eigh(log_ratios.T @ log_ratios)[1][:, : -_EMBEDDING_RANK - 1 : -1]
    weighted_ratios = np.multiply(log_ratios, weights, out=log_ratios)
    for _ in range(_COMPLETION_ITERATION_COUNT):
        coordinates = _solve_weighted_least_squares(weights, weighted_ratios, loadings)
        loadings = np.linalg.qr(_solve_weighted_least_squares(weights.T, weighted_ratios.T, coordinates))[0]
    coordinates = _solve_weighted_least_squares(weights, weighted_ratios, loadings).astype(float)
    coordinates -= coordinates.mean(axis=0)

    precision = (weights @ loadings**2).mean(axis=1).astype(float)
    principal_axes = np.linalg.eigh(coordinates.T @ coordinates)[1][:, ::-1]
    smoothed_components = []
    for component in principal_axes.T @ coordinates.T:
        variance = max(component.var() - 1 / np.median(precision), 0.01 * component.var(), 1e-12)
        smoothed = compute_ar1_posterior(component, precision, variance, _CORRELATION_LENGTH_ROWS)[0]
        # Minor components reflect a chromosome's nuclear position more than its state, so they are down-weighted.
        smoothed_components.append(np.sqrt(variance) * smoothed)
    return np.transpose(smoothed_components)
