"""One map gives the same boundaries and domains in every input format."""

import cooler
import numpy as np
import pytest
from scipy import sparse
from text_maps import (
    GENOME_WIDE_WRITERS,
    SINGLE_CHROMOSOME_WRITERS,
    assert_same_calls,
    make_bin_table,
    make_planted_upper,
    symmetrize_upper,
    write_cool,
    write_hic,
    write_hicpro,
    write_mcool,
)

import hiclear

RESOLUTION = 20_000
UPPER = make_planted_upper(300, contacts=150_000)
BINS = make_bin_table({"chr5": len(UPPER)}, RESOLUTION)


def write_square_cool(directory, upper, bins):
    return write_cool(directory, symmetrize_upper(upper), bins, symmetric_upper=False, triucheck=False)


def write_mcool_group(directory, upper, bins):
    return f"{write_mcool(directory, upper, bins)}::/resolutions/{RESOLUTION}"


def make_cooler_object(directory, upper, bins):
    return cooler.Cooler(str(write_cool(directory, upper, bins)))


def make_dense_array(directory, upper, bins):
    return symmetrize_upper(upper)


def make_sparse_matrix(directory, upper, bins):
    return sparse.coo_matrix(upper)


BINARY_WRITERS = [
    write_square_cool,
    write_mcool,
    write_mcool_group,
    write_hic,
    make_cooler_object,
    make_dense_array,
    make_sparse_matrix,
]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    result = hiclear.call(write_cool(tmp_path_factory.mktemp("cool"), UPPER, BINS), processes=1)
    assert len(result.boundaries) > 8 and len(result.domains) > 8
    return result


@pytest.mark.parametrize("write", BINARY_WRITERS + SINGLE_CHROMOSOME_WRITERS + GENOME_WIDE_WRITERS)
def test_every_format_gives_the_same_calls(tmp_path, expected, write):
    actual = hiclear.call(write(tmp_path, UPPER, BINS), resolution=RESOLUTION, chrom="chr5", processes=1)
    assert_same_calls(actual, expected)


@pytest.mark.parametrize("write", SINGLE_CHROMOSOME_WRITERS)
def test_formats_without_a_length_agree_when_the_last_bins_are_empty(tmp_path, write):
    upper = np.pad(UPPER, (7, 30))
    bins = make_bin_table({"chr5": len(UPPER) + 37}, RESOLUTION)
    expected = hiclear.call(write_cool(tmp_path, upper, bins), processes=1)
    assert_same_calls(hiclear.call(write(tmp_path, upper, bins), processes=1), expected)


@pytest.mark.parametrize("write", [write_cool, write_hicpro])
def test_thousands_of_scaffolds_do_not_change_the_calls(tmp_path, expected, write):
    scaffolds = [{f"scaffold{index}": 1 for index in range(start, start + 1500)} for start in (0, 1500)]
    bins = make_bin_table(scaffolds[0] | {"chr5": len(UPPER)} | scaffolds[1], RESOLUTION)
    upper = np.pad(UPPER.astype(np.int16), 1500)
    upper[np.diag_indices(1500)] = 3
    assert_same_calls(hiclear.call(write(tmp_path, upper, bins), processes=1), expected)
