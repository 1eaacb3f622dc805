"""Maps that cannot be modeled are rejected with the cause, and all others are accepted."""

import cooler
import h5py
import numpy as np
import pytest
from bands import BIN_BP, call_bands, convert_band_to_dense, convert_band_to_sparse
from sampled_bands import balance_counts, compute_expected_counts, create_domain_folds, sample_counts
from scipy import ndimage, sparse

import hiclear
from hiclear.io.maps.map_set import open_maps
from hiclear.model.sampling import GenomeSample
from hiclear.model.validation import validate_maps


def validate_inputs(*inputs, **options):
    """Validate upper bands, or paths."""
    if isinstance(inputs[0], np.ndarray):
        maps = open_maps([convert_band_to_sparse(band) for band in inputs], resolution=BIN_BP, chrom="chr1")
    else:
        maps = open_maps(list(inputs))
    validate_maps(GenomeSample(maps, {}), **options)


def downsample_reads(counts, fraction):
    return np.random.default_rng(5).binomial(counts, fraction)


@pytest.mark.parametrize(
    "transform",
    [lambda x: x / x.mean(axis=0), lambda x: (100 * x / x.mean(axis=0)).round(), np.log1p],
    ids=["observed over expected", "the same, rounded", "logarithms"],
)
@pytest.mark.parametrize("coverage", [300, 5000])
def test_transformed_values_are_rejected(transform, coverage):
    with pytest.raises(hiclear.InputError, match="observed / expected"):
        call_bands(transform(sample_counts(coverage, create_domain_folds())))


@pytest.mark.parametrize("smooth", [lambda x: ndimage.gaussian_filter(x, 1), lambda x: ndimage.uniform_filter(x, 5)])
def test_a_smoothed_map_is_rejected(smooth):
    matrix = convert_band_to_dense(sample_counts(300, create_domain_folds())[:800].astype(float))
    with pytest.raises(hiclear.InputError, match="smoothed"):
        hiclear.call(np.triu(smooth(matrix + np.triu(matrix, 1).T)).clip(0), resolution=BIN_BP, chrom="chr1")


def test_a_denoised_map_is_detected_without_its_metadata(tmp_path):
    source = convert_band_to_sparse(sample_counts(100, create_domain_folds()))
    hiclear.denoise(source, resolution=BIN_BP, chrom="chr1", reach="500kb", output=tmp_path / "denoised.cool")
    cooler.coarsen_cooler(str(tmp_path / "denoised.cool"), str(tmp_path / "coarse.cool"), 4, chunksize=10**7)
    with h5py.File(tmp_path / "coarse.cool", "r+") as file:
        file.attrs["metadata"] = "{}"  # cooler before 0.12 dropped it when coarsening
    with pytest.raises(hiclear.InputError, match="made from a denoised map"):
        hiclear.call(tmp_path / "coarse.cool")


@pytest.mark.parametrize(
    "create_band",
    [
        lambda: sample_counts(1e6),
        lambda: balance_counts(sample_counts(1e6, create_domain_folds())),
        lambda: balance_counts(sample_counts(50, create_domain_folds())),
        lambda: sample_counts(300) * 3 * 2.0**-12,
        lambda: compute_expected_counts(300, create_domain_folds()),
    ],
    ids=["high coverage", "high coverage, balanced", "low coverage, balanced", "scaled", "noise-free"],
)
def test_valid_maps_are_accepted(create_band):
    assert validate_inputs(create_band()) is None


@pytest.mark.parametrize(
    "derive_map",
    [
        lambda x: downsample_reads(x, 0.9),
        lambda x: downsample_reads(x, 0.25),
        balance_counts,
        lambda x: balance_counts(downsample_reads(x, 0.8)),
    ],
    ids=["filtered", "one of its four replicates", "balanced", "filtered and balanced"],
)
@pytest.mark.parametrize("coverage", [100, 5000])
def test_shared_reads_are_rejected_even_with_pool(derive_map, coverage):
    counts = sample_counts(coverage, create_domain_folds())
    with pytest.raises(hiclear.InputError, match="share reads"):
        validate_inputs(counts, derive_map(counts), pool=True)


@pytest.mark.parametrize("coverages", [(20, 20), (20, 5000), (5000, 5000)])
def test_replicates_are_accepted_at_any_coverage(coverages):
    first, second = (sample_counts(coverage, create_domain_folds(), seed) for seed, coverage in enumerate(coverages))
    assert validate_inputs(first, second) is validate_inputs(first, balance_counts(second)) is None


def test_different_domains_are_rejected_unless_pooled_or_in_separate_groups():
    first = sample_counts(500, create_domain_folds())
    second = sample_counts(500, create_domain_folds(shift=20), seed=1)
    with pytest.raises(hiclear.InputError, match=r"do not look like replicates.*--pool"):
        call_bands(first, second)
    assert len(call_bands(first, second, pool=True).boundaries) > 50
    assert validate_inputs(first, second, replicates=[[0], [1]]) is None


@pytest.mark.parametrize("pattern", ["hepg2*", "gm12878*hic00?*", "lcl*19238*", "lcl*00512*", "lcl*", "cattle*"])
def test_real_replicates_are_accepted(shared, pattern):
    assert validate_inputs(*sorted((shared / "data/pairs").glob(pattern))) is None


def test_real_cell_types_are_rejected(shared):
    names = "gm12878_chr21_40kb_hic001", "imr90_chr21_40kb_hic050"
    with pytest.raises(hiclear.InputError, match="do not look like replicates"):
        validate_inputs(*(shared / f"data/pairs/{name}.cool" for name in names))


def test_every_real_map_is_accepted(shared):
    paths = sorted((shared / "data").glob("*/*cool"))
    assert len(paths) > 30
    for path in paths:
        validate_inputs(path)


def test_square_roots_of_a_high_coverage_map_are_rejected():
    with pytest.raises(hiclear.InputError, match="observed / expected"):
        validate_inputs(np.sqrt(sample_counts(1e5, create_domain_folds())))


@pytest.mark.parametrize("factor", [2, 3, 5, 10])
def test_a_real_high_coverage_map_in_large_bins_is_accepted(shared, factor):
    source = cooler.Cooler(str(shared / "data/compartments/gm12878_chr9to22_cis_100kb.cool"))
    pixels = sparse.triu(source.matrix(balance=False, sparse=True).fetch("chr18"))
    coarse = sparse.coo_array((pixels.data, (pixels.row // factor, pixels.col // factor))).tocsr()
    assert validate_maps(GenomeSample(open_maps([coarse], resolution=factor * source.binsize), {})) is None
