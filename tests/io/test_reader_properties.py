"""Property-based tests of the map readers and the cooler writer, with cooler as the reference implementation."""

from unittest.mock import patch

import cooler
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from text_maps import read_dense_upper, write_bg2, write_cool, write_hic, write_hicpro, write_topdom

from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.coarsen import coarsen_map, get_bin_edges
from hiclear.io.maps.opening import open_map
from hiclear.io.maps.writing import write_map

SETTINGS = settings(derandomize=True, database=None, deadline=None, max_examples=12)
CHROM_NAMES = ["chr1", "chr10", "2L", "01", "NA", "strain#1#chrX"]


@st.composite
def draw_map(draw):
    """Draw a resolution, uniform bins with short last bins, and an upper triangle with a positive diagonal."""
    resolution = draw(st.sampled_from([100, 5000]))
    chroms = draw(st.lists(st.sampled_from(CHROM_NAMES), min_size=1, max_size=3, unique=True))
    # cooler infers the resolution from the bins, so the first chromosome has several at every coarsening factor.
    min_sizes = [6 * resolution, *[1] * (len(chroms) - 1)]
    sizes = [draw(st.integers(min_size, 15 * resolution)) for min_size in min_sizes]
    bins = cooler.binnify(pd.Series(sizes, chroms), resolution).astype({"chrom": str})
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    mean_count = draw(st.sampled_from([0.1, 3]))
    upper = np.triu(rng.poisson(mean_count, (len(bins), len(bins)))) + np.eye(len(bins), dtype=int)
    return resolution, bins, upper / 8 if draw(st.booleans()) else upper


def assert_matches_cooler(contact_map, reference):
    """Assert that `contact_map` has the chromosomes, bins and pixels of the Cooler `reference`."""
    assert list(contact_map.chromsizes.items()) == list(reference.chromsizes.items())
    assert contact_map.resolutions == (reference.binsize,)
    for chrom, chrom_bins in contact_map.get_bin_ranges(reference.binsize).items():
        expected_bins = reference.bins().fetch(chrom)
        expected_edges = [*expected_bins["start"], expected_bins["end"].iloc[-1]]
        assert list(chrom_bins) == expected_bins.index.tolist()
        assert get_bin_edges(contact_map, chrom, reference.binsize).tolist() == expected_edges
    np.testing.assert_array_equal(read_dense_upper(contact_map), np.triu(reference.matrix(balance=False)[:]))


@pytest.mark.parametrize("write", [write_cool, write_hic, write_hicpro, write_bg2, write_topdom])
@SETTINGS
@given(test_map=draw_map(), pixels_per_block=st.integers(1, 200))
def test_each_reader_matches_cooler(tmp_path_factory, write, test_map, pixels_per_block):
    _, bins, upper = test_map
    directory = tmp_path_factory.mktemp("map")
    reference = cooler.Cooler(str(write_cool(directory, upper, bins, "reference.cool")))
    with (
        patch("hiclear.io.maps.hdf5_map.PIXELS_PER_BLOCK", pixels_per_block),
        patch("hiclear.io.maps.hic.PIXELS_PER_BLOCK", pixels_per_block),
        patch("hiclear.io.maps.memory.PIXELS_PER_BLOCK", pixels_per_block),
    ):
        assert_matches_cooler(open_map(write(directory, upper, bins)), reference)


@SETTINGS
@given(data=st.data(), test_map=draw_map(), factor=st.integers(2, 5), width=st.integers(0, 6))
def test_coarsened_maps_and_bands_match_cooler(tmp_path_factory, data, test_map, factor, width):
    resolution, bins, upper = test_map
    path = write_cool(tmp_path_factory.mktemp("map"), upper, bins)
    coarse_path = str(path.with_name("coarse.cool"))
    cooler.coarsen_cooler(str(path), coarse_path, factor, chunksize=10**6)
    reference = cooler.Cooler(coarse_path)
    contact_map = open_map(path)
    assert_matches_cooler(coarsen_map(contact_map, factor * resolution), reference)

    chrom = data.draw(st.sampled_from(reference.chromnames))
    start_bp = data.draw(st.integers(0, contact_map.chromsizes[chrom] - 1))
    end_bp = data.draw(st.integers(start_bp + 1, contact_map.chromsizes[chrom]))
    (band,) = read_bands(contact_map, chrom, [BandShape(factor * resolution, width)], span_bp=(start_bp, end_bp))
    square = reference.matrix(balance=False).fetch((chrom, start_bp, end_bp))
    padded = np.pad(square, (0, width))
    np.testing.assert_array_equal(band.values, [padded[row, row : row + width + 1] for row in range(len(square))])


@SETTINGS
@given(test_map=draw_map(), factor=st.integers(2, 5))
def test_cooler_reads_each_resolution_of_a_written_mcool(tmp_path_factory, test_map, factor):
    resolution, bins, upper = test_map
    directory = tmp_path_factory.mktemp("map")
    contact_map = open_map(write_cool(directory, upper, bins))
    resolutions = [resolution, factor * resolution]
    output = directory / "written.mcool"
    write_map(
        output, contact_map, resolutions, contact_map.read_chromosomes(resolution), count_type=np.float32, metadata={}
    )
    for written_resolution in resolutions:
        written = cooler.Cooler(f"{output}::resolutions/{written_resolution}")
        assert_matches_cooler(coarsen_map(contact_map, written_resolution), written)
