"""The genome sample lies in the well-covered regions."""

import cooler
import numpy as np
import pandas as pd
import pytest

import hiclear
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.map_set import open_maps
from hiclear.model import coverage_sampling, sampling
from hiclear.model.fitting import fit_map
from hiclear.model.sampling import GenomeSample

BIN_BP = 50_000
MB = 1_000_000
CHROMSIZES = {"chr1": 200 * MB, "chr2": 150 * MB, "chr3": 100 * MB, "chr4": 40 * MB}


def write_map(directory, get_coverage, chromsizes=CHROMSIZES):
    """Write a cooler in which `get_coverage(bins)` is the mean count of each row's pixel on the first diagonal."""
    bins = cooler.binnify(pd.Series(chromsizes), BIN_BP)
    rows, distances = (grid.ravel() for grid in np.mgrid[: len(bins), 1:12])
    chrom_ids = np.append(pd.factorize(bins["chrom"])[0], [-1] * 12)
    is_cis = chrom_ids[rows] == chrom_ids[rows + distances]
    mean = np.broadcast_to(get_coverage(bins), len(bins))[rows] / distances * is_cis
    pixels = {"bin1_id": rows, "bin2_id": rows + distances, "count": np.random.default_rng(0).poisson(mean)}
    path = directory / "map.cool"
    cooler.create_cooler(str(path), bins, pd.DataFrame(pixels).query("count > 0"))
    return path


def list_sampled_intervals(path, blacklist=None, **options):
    sample = GenomeSample(open_maps(path, **options), blacklist or {})
    regions = sample.read_regions(lambda _: [BandShape(BIN_BP, 10)], 64 * MB)
    return [(chrom, *bands[0][1].bin_edges[[0, -1]].tolist()) for chrom, (bands,) in regions]


def record_reads(monkeypatch, module):
    """Return a list that receives the chromosome and the shapes of each band read by `module`."""
    reads = []

    def read_and_record(contact_map, chrom, shapes, **options):
        reads.append((chrom, list(shapes)))
        return read_bands(contact_map, chrom, shapes, **options)

    monkeypatch.setattr(module, "read_bands", read_and_record)
    return reads


def test_uniform_coverage_is_sampled_genome_wide_for_any_chromosome_selection(tmp_path):
    path = write_map(tmp_path, lambda _: 200)
    intervals = list_sampled_intervals(path)
    assert len({chrom for chrom, _, _ in intervals}) >= 3
    assert 50 * MB < sum(end - start for _, start, end in intervals) < 80 * MB
    assert list_sampled_intervals(path, chrom="chr4") == intervals


@pytest.mark.parametrize("fraction", [0, 0.001, 0.01])
def test_off_target_reads_on_longer_chromosomes_are_not_sampled(tmp_path, fraction):
    path = write_map(tmp_path, lambda bins: np.where(bins["chrom"] == "chr4", 200, 200 * fraction))
    assert [(chrom, start, round(end / MB)) for chrom, start, end in list_sampled_intervals(path)] == [("chr4", 0, 40)]


def test_a_captured_region_is_sampled_although_most_reads_are_off_target(tmp_path):
    def get_coverage(bins):
        return np.where((bins["chrom"] == "chr3") & bins["start"].between(61 * MB, 63 * MB), 100, 1)

    ((chrom, start, end),) = list_sampled_intervals(write_map(tmp_path, get_coverage))
    assert chrom == "chr3" and start < 61 * MB and end > 63 * MB


def test_blacklisted_regions_are_not_sampled(tmp_path):
    blacklist = {"chr1": np.array([[0, 200 * MB]]), "chr2": np.array([[0, 150 * MB]])}
    intervals = list_sampled_intervals(write_map(tmp_path, lambda _: 200), blacklist)
    assert {chrom for chrom, _, _ in intervals} == {"chr3", "chr4"}


def test_low_coverage_contigs_are_skipped_without_being_read_individually(tmp_path, monkeypatch):
    chromsizes = {f"c{index}": 2 * MB for index in range(300)}
    path = write_map(tmp_path, lambda bins: np.where(bins["chrom"] == "c200", 200, 0.01), chromsizes)
    reads = record_reads(monkeypatch, coverage_sampling)
    assert coverage_sampling.find_low_coverage_contigs(open_maps(path), BIN_BP).keys() == chromsizes.keys() - {"c200"}
    assert [name for name, record in hiclear.call(path).run["chromosomes"].items() if "skip" not in record] == ["c200"]
    assert {chrom for chrom, _ in reads} == {"c200"}


def test_coverage_is_sampled_once_and_narrower_bands_are_not_read_again(tmp_path, monkeypatch):
    maps = open_maps(write_map(tmp_path, lambda _: 200))
    narrow_shapes = [BandShape(BIN_BP, 4)]
    expected_regions = GenomeSample(maps, {}).read_regions(lambda _: narrow_shapes, 64 * MB)
    sample = GenomeSample(maps, {})
    sample.read_regions(lambda _: [BandShape(BIN_BP, 10)], 64 * MB)

    monkeypatch.delattr(sampling, "sample_coverage")
    reads = record_reads(monkeypatch, sampling)
    regions = sample.restrict_to(maps).read_regions(lambda _: narrow_shapes, 64 * MB)
    assert not reads
    np.testing.assert_equal(regions, expected_regions)


def test_validation_and_scale_selection_share_their_fits(monkeypatch):
    contact_map = hiclear.simulate_map(length="20Mb", resolution="20kb").map
    fitted_widths = []

    def fit_and_record(band, bias_width, blacklist):
        fitted_widths.append(bias_width)
        return fit_map(band, bias_width, blacklist)

    monkeypatch.setattr(sampling, "fit_map", fit_and_record)
    reads = record_reads(monkeypatch, sampling)
    hiclear.call(contact_map)
    assert len(reads) == 1
    assert fitted_widths == [50, 25]  # validation and the default scale, then the finer scale
