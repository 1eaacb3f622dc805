"""Property-based tests of coarsening: every code path must equal the block sums of the dense matrix."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings, strategies as st
from scipy import sparse

from hiclear.core.coarsening import RowCoarsener, build_coarse_index, coarsen_edges
from hiclear.core.pixel_rows import PixelRows
from hiclear.core.sparse_contacts import collect_contacts
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.coarsen import coarsen_map
from hiclear.io.maps.coverage import read_bands_with_coverage
from hiclear.io.maps.opening import open_map

SETTINGS = settings(derandomize=True, database=None, deadline=None, max_examples=60)
BIN_BP = 100
FACTORS = st.integers(1, 7)
SEEDS = st.integers(0, 2**32 - 1)
BIN_COUNTS = st.lists(st.integers(1, 60), min_size=1, max_size=4)


@st.composite
def draw_upper_triangle(draw, size, *, allow_nan=False):
    """Draw counts whose sums are exact in float32. At the lowest density, the accumulator sorts instead of scanning."""
    rng = np.random.default_rng(draw(SEEDS))
    density = draw(st.sampled_from([0.02, 0.3, 1]))
    matrix = rng.integers(1, 400, (size, size)) / 4 * (rng.random((size, size)) < density)
    if allow_nan and draw(st.booleans()):
        matrix[rng.random((size, size)) < 0.02] = np.nan
    matrix[0, 0] = 1  # a map without contacts is rejected
    return np.triu(matrix)


@st.composite
def draw_blocks(draw, matrix, start, stop):
    """Split the rows `start:stop` of `matrix` into blocks at arbitrary rows."""
    cuts = sorted({start, stop} | draw(st.sets(st.integers(start, stop), max_size=8)))
    slices = [(first, sparse.csr_array(matrix[first:last])) for first, last in pairwise(cuts)]
    return [PixelRows(first, rows.indptr, rows.indices, rows.data) for first, rows in slices]


def find_group_starts(bin_counts, factor):
    offsets = np.cumsum([0, *bin_counts])
    return np.concatenate([np.arange(start, stop, factor) for start, stop in pairwise(offsets)])


def sum_dense(matrix, bin_counts, factor):
    starts = find_group_starts(bin_counts, factor)
    return np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)


def sum_blocks(blocks, size):
    dense = np.zeros((size, size))
    for block in blocks:
        assert (np.diff(block.get_row_indices() * size + block.columns) > 0).all()
        dense[block.get_row_indices(), block.columns] += block.values
    return dense


def extract_band(square, width):
    padded = np.pad(square, (0, width))
    return np.array([padded[row, row : row + width + 1] for row in range(len(square))])


@SETTINGS
@given(BIN_COUNTS, FACTORS)
def test_coarse_bins_restart_at_each_chromosome(bin_counts, factor):
    starts = find_group_starts(bin_counts, factor)
    expected = np.searchsorted(starts, np.arange(sum(bin_counts)), "right") - 1
    assert build_coarse_index(bin_counts, factor).tolist() == [*expected, len(starts)]


@SETTINGS
@given(st.lists(st.integers(1, 1000), min_size=1, max_size=40), FACTORS)
def test_coarse_edges_agree_with_the_coarse_index(bin_widths, factor):
    coarse_widths = np.bincount(build_coarse_index([len(bin_widths)], factor)[:-1], bin_widths)
    assert coarsen_edges(np.cumsum([0, *bin_widths]), factor).tolist() == [0, *np.cumsum(coarse_widths)]


@SETTINGS
@given(st.data(), BIN_COUNTS, FACTORS, st.none() | st.integers(0, 10))
def test_coarse_rows_equal_dense_sums_for_any_block_boundaries(data, bin_counts, factor, max_distance_bins):
    upper = data.draw(draw_upper_triangle(sum(bin_counts), allow_nan=True))
    coarsener = RowCoarsener(build_coarse_index(bin_counts, factor), max_distance_bins=max_distance_bins)
    blocks = [coarsener.coarsen_block(block) for block in data.draw(draw_blocks(upper, 0, len(upper)))]
    expected = sum_dense(upper, bin_counts, factor)
    if max_distance_bins is not None:
        expected = np.tril(expected, max_distance_bins)
    emitted_rows = [block.first_row + row for block in blocks for row in range(block.row_count)]
    assert emitted_rows == list(range(len(expected)))
    np.testing.assert_array_equal(sum_blocks(blocks, len(expected)), expected)


@SETTINGS
@given(st.data(), st.integers(0, 9), st.integers(1, 80), FACTORS, SEEDS)
def test_sparse_contacts_sum_only_positive_cis_pixels_of_valid_bins(data, origin, bin_count, factor, seed):
    upper = data.draw(draw_upper_triangle(origin + bin_count + 5, allow_nan=True))
    valid_bins = np.random.default_rng(seed).random(bin_count) < 0.8
    cis = slice(origin, origin + bin_count)
    contacts = collect_contacts(data.draw(draw_blocks(upper, cis.start, cis.stop)), origin, valid_bins, factor)
    expected = sum_dense(np.nan_to_num(upper[cis, cis]) * np.outer(valid_bins, valid_bins), [bin_count], factor)
    assert all((block.values > 0).all() for block in contacts.blocks)
    np.testing.assert_array_equal(sum_blocks(contacts.blocks, contacts.bin_count), expected)


@SETTINGS
@given(st.data(), st.integers(1, 60), FACTORS, st.integers(0, 12))
def test_bands_and_coverage_equal_dense_sums(data, bin_count, factor, width):
    upper = data.draw(draw_upper_triangle(bin_count, allow_nan=True))
    contact_map = open_map(upper, resolution=BIN_BP, chrom="chr1")
    contact_map.rows_per_read = data.draw(st.integers(1, 20))
    shape = BandShape(factor * BIN_BP, width)
    sums = sum_dense(np.nan_to_num(upper), [bin_count], factor)
    pixel_counts = sum_dense(np.triu(np.ones_like(upper)), [bin_count], factor)
    missing_fractions = sum_dense(np.isnan(upper).astype(float), [bin_count], factor) / np.maximum(pixel_counts, 1)
    start_bp = data.draw(st.integers(0, bin_count * BIN_BP - 1))
    end_bp = data.draw(st.integers(start_bp + 1, bin_count * BIN_BP))
    window = slice(start_bp // shape.bin_bp, -(-end_bp // shape.bin_bp))

    (band,) = read_bands(contact_map, "chr1", [shape], span_bp=(start_bp, end_bp))
    np.testing.assert_array_equal(band.values, extract_band(sums[window, window], width))
    exposure = np.broadcast_to(band.exposure, band.values.shape)
    np.testing.assert_allclose(exposure, 1 - extract_band(missing_fractions[window, window], width), atol=1e-6)

    ((_, coverage),) = read_bands_with_coverage(contact_map, "chr1", [shape])
    np.testing.assert_array_equal(coverage, (sums + np.triu(sums, 1).T).sum(axis=1))


@SETTINGS
@given(st.data(), st.integers(1, 60), FACTORS, FACTORS)
def test_coarsening_twice_equals_coarsening_by_the_product(data, bin_count, first_factor, second_factor):
    upper = data.draw(draw_upper_triangle(bin_count))
    resolution = first_factor * second_factor * BIN_BP
    coarse_map = coarsen_map(coarsen_map(open_map(upper, resolution=BIN_BP), first_factor * BIN_BP), resolution)
    expected = sum_dense(upper, [bin_count], first_factor * second_factor)
    np.testing.assert_array_equal(sum_blocks(coarse_map.read_chromosomes(resolution), len(expected)), expected)
