"""`hiclear qc` on generated maps whose statistics are known."""

import cooler
import numpy as np
import pandas as pd
import pytest

import hiclear
from hiclear.analyses.qc.findings import SimilarityIntervals, list_findings
from hiclear.analyses.qc.libraries import Library
from hiclear.analyses.qc.statistics import LibraryStatistics

BIN_BP = 50_000
BINS = cooler.binnify(
    pd.Series({"chr1": 30_000_000, "scaffold": 200_000, "chr2": 20_000_000, "chr3": 15_000_000}), BIN_BP
)
CHROMS = BINS["chrom"].to_numpy()
IS_CIS = CHROMS[:, None] == CHROMS
DISTANCES = abs(np.arange(len(BINS))[:, None] - np.arange(len(BINS)))


def sample_counts(cell_type=0, *, depth=100, random_fraction=0.1, seed=0):
    """Return an upper triangle with P(s) = 1 / s, the domains of `cell_type`, and random ligations."""
    domains = np.cumsum(np.random.default_rng(cell_type).random(len(BINS)) < 0.08)
    rng = np.random.default_rng([cell_type, seed])
    bias = rng.uniform(0.6, 1.4, len(BINS))
    structure = 1 if cell_type == 0 else 1 + (domains[:, None] == domains)
    cis = np.triu(depth * IS_CIS * structure * np.outer(bias, bias) / np.maximum(DISTANCES, 1))
    coverage = cis.sum(axis=0) + cis.sum(axis=1)
    noise = np.triu(np.outer(coverage, coverage))
    return rng.poisson((1 - random_fraction) * cis + random_fraction * noise * cis.sum() / noise.sum())


def write_cooler(path, counts):
    rows, columns = np.nonzero(counts)
    pixels = pd.DataFrame({"bin1_id": rows, "bin2_id": columns, "count": counts[rows, columns]})
    cooler.create_cooler(str(path), BINS, pixels, dtypes={"count": counts.dtype})
    return path


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three libraries of each of two cell types, at different depths."""
    directory = tmp_path_factory.mktemp("study")
    return {
        f"{name}{seed}": write_cooler(
            directory / f"{name}{seed}.cool", sample_counts(cell_type, depth=depth, seed=seed)
        )
        for cell_type, name in enumerate("ab", 1)
        for seed, depth in enumerate((40, 20, 10), 1)
    }


def write_sheet(path, study, conditions):
    sheet = pd.DataFrame({"sample": list(study), "map": list(study.values()), "condition": list(conditions)})
    sheet.to_csv(path, sep="\t", index=False)
    return path


def test_the_counts_are_exact_with_a_scaffold_a_blacklist_and_a_selection(tmp_path):
    counts = sample_counts()
    path = write_cooler(tmp_path / "map.cool", counts)
    blacklist = pd.DataFrame({"chrom": ["chr2"], "start": [0], "end": [1_000_000]})
    is_selected = (CHROMS != "chr1") & ~((CHROMS == "chr2") & (BINS["start"] < 1_000_000).to_numpy())
    for options, expected in (
        ({}, counts),
        ({"chrom": ["scaffold", "chr2", "chr3"], "blacklist": blacklist}, counts * np.outer(is_selected, is_selected)),
    ):
        library = hiclear.qc(path, **options).samples.iloc[0]
        assert library["contacts"] == expected.sum()
        assert library["cis_fraction"] == pytest.approx(expected[IS_CIS].sum() / expected.sum(), abs=1e-4)
        far_contacts = expected[IS_CIS & (DISTANCES * BIN_BP >= 10_000_000)].sum()
        assert library["fraction_over_10mb"] == pytest.approx(far_contacts / expected.sum(), abs=1e-4)
        assert library["masked_bins"] == (20 if options else 0)


def test_the_decay_matches_a_balanced_map(tmp_path):
    counts = sample_counts(random_fraction=0.002)
    path = write_cooler(tmp_path / "map.cool", counts)
    balanced = (counts + counts.T) * (DISTANCES >= 2)
    for _ in range(50):
        weights = balanced.sum(axis=1) ** -0.5
        balanced = balanced * np.outer(weights, weights)
    curve = hiclear.qc(path).contact_decay.query("400_000 <= distance <= 5_000_000")
    expected = [np.nanmean(np.diagonal(balanced, d)[np.diagonal(IS_CIS, d)]) for d in curve["distance"] // BIN_BP]
    np.testing.assert_allclose(curve["probability"], expected, rtol=0.07)
    np.testing.assert_allclose(curve["slope"], -1, atol=0.05)


@pytest.mark.parametrize("fraction", [0.05, 0.4])
def test_random_ligations_are_estimated(fraction, tmp_path):
    path = write_cooler(tmp_path / "map.cool", sample_counts(random_fraction=fraction))
    assert hiclear.qc(path).samples["random_ligation_fraction"].item() == pytest.approx(fraction, rel=0.05)


def test_the_similarity_depends_neither_on_depth_nor_on_balancing_nor_on_resolution(study, tmp_path):
    counts = sample_counts(1, depth=20, seed=5)
    weights = np.random.default_rng(0).uniform(0.05, 0.1, len(BINS))
    cooler.coarsen_cooler(str(study["a2"]), str(tmp_path / "coarse.cool"), 2, 10**6)
    result = hiclear.qc(
        {
            "reference": study["a1"],
            "low": write_cooler(tmp_path / "low.cool", sample_counts(1, depth=3, seed=4)),
            "balanced": write_cooler(tmp_path / "balanced.cool", counts * np.outer(weights, weights)),
            "coarse": tmp_path / "coarse.cool",
            "other": study["b1"],
        }
    )
    matrix = result.similarity_matrix
    assert (matrix.loc["reference", ["low", "balanced", "coarse"]] > 0.93).all()
    np.testing.assert_allclose(matrix["other"].iloc[1:-1], matrix.loc["other", "reference"], atol=0.1)
    assert result.similarity.eval("lower <= similarity <= upper").all()
    assert result.similarity.query("sample_b == 'other'")["upper"].max() < 0.5
    assert result.samples["contacts"][2] == pytest.approx(counts.sum(), rel=0.1)
    assert result.samples["resolution"].tolist() == [50_000, 50_000, 50_000, 100_000, 50_000]


def test_the_resolutions_of_an_mcool_are_not_mixed(study, tmp_path):
    cooler.zoomify_cooler(str(study["a1"]), str(tmp_path / "map.mcool"), [50_000, 100_000, 200_000], 10**6)
    pd.testing.assert_frame_equal(
        hiclear.qc({"a": tmp_path / "map.mcool"}, resolution="100kb").samples,
        hiclear.qc({"a": study["a1"]}, resolution="100kb").samples,
    )


def test_more_reads_support_finer_resolutions(tmp_path):
    maps = [write_cooler(tmp_path / f"{depth}.cool", sample_counts(1, depth=depth)) for depth in (30, 300)]
    result = hiclear.qc(maps)
    low, high = result.samples[["boundary_resolution", "compartment_resolution"]].to_numpy()
    assert (high > 0).all()
    assert (5 * high <= low).all()
    assert result.samples["loop_resolution"].tolist() == [0, 20_000]
    assert result.findings[["sample", "kind"]].to_numpy().tolist() == [["30", "low depth"]]


@pytest.mark.parametrize(("conditions", "expected"), [("aaabbb", []), ("aabbba", ["a3", "b3"])])
def test_swapped_labels_are_named(conditions, expected, study, tmp_path):
    findings = hiclear.qc(write_sheet(tmp_path / "sheet.tsv", study, conditions)).findings
    assert findings["sample"].tolist() == expected
    assert set(findings["kind"]) <= {"swapped label"}


def test_an_outlier_and_a_noisy_library_are_named_without_a_sheet(study, tmp_path):
    noisy = write_cooler(tmp_path / "noisy.cool", sample_counts(1, depth=20, random_fraction=0.4, seed=7))
    findings = hiclear.qc([study["a1"], study["a2"], noisy, study["b1"]]).findings
    assert findings[["sample", "kind"]].to_numpy().tolist() == [["b1", "outlier"], ["noisy", "random ligations"]]


def list_named_samples(conditions, positions, margin):
    """Return the findings for libraries whose similarity is one minus the distance between their `positions`."""
    values = 1 - abs(np.subtract.outer(positions, positions))
    libraries = [Library(str(index), None, condition) for index, condition in enumerate(conditions)]
    statistics = [LibraryStatistics(1000 + index, *[1] * 12, "genome", "counts") for index in range(len(libraries))]
    findings = list_findings(libraries, statistics, SimilarityIntervals(values, values - margin, values + margin))
    return [(finding.sample, finding.kind) for finding in findings]


@pytest.mark.parametrize(
    ("conditions", "positions", "margin", "expected"),
    [
        ("aabb", [0, 0.3, 0.3, 0.3], 0.01, [("1", "swapped label")]),
        ("aabb", [0, 0.3, 0.3, 0.3], 0.2, []),
        ("aabb", [0, 0.02, 0.001, 0.021], 0.001, []),
        ("aa", [0, 0.3], 0.01, [("0", "outlier"), ("1", "outlier")]),
        ("abcd", [0, 0.01, 0.02, 0.4], 0.01, []),
        ([""] * 4, [0, 0.1, 0.2, 0.3], 0.01, []),
    ],
    ids=["one wrong label", "too noisy", "equal conditions", "two that differ", "no replicates", "time course"],
)
def test_only_clear_differences_are_findings(conditions, positions, margin, expected):
    assert list_named_samples(conditions, positions, margin) == expected


def test_a_map_that_is_given_twice_is_named(study):
    findings = hiclear.qc({"first": study["a1"], "replicate": study["a2"], "copy": study["a1"]}).findings
    assert findings[["sample", "kind"]].to_numpy().tolist() == [["copy", "duplicate"]]


def test_a_band_and_an_empty_library_are_named(study, tmp_path):
    counts = sample_counts(1, depth=20)
    band = write_cooler(tmp_path / "band.cool", counts * IS_CIS * (DISTANCES <= 40))
    empty = write_cooler(tmp_path / "empty.cool", counts * 0)
    result = hiclear.qc([study["a1"], band, empty], output=tmp_path / "out")
    assert result.findings["kind"].tolist() == ["only a band", "empty"]
    assert result.contact_decay.query("sample == 'band'")["distance"].max() == 40 * BIN_BP
    assert result.similarity["similarity"].isna().tolist() == [False, True, True]
    assert "holds only a band" in hiclear.report(tmp_path / "out").read_text()


def test_maps_of_a_few_bins_are_counted_and_reported(tmp_path):
    result = hiclear.qc([np.ones((5, 5), int), 3 * np.eye(5, dtype=int)], resolution=BIN_BP)
    assert result.samples["contacts"].tolist() == [15, 15]
    assert result.contact_decay.empty
    assert "data:image/png" in hiclear.report(result, output=tmp_path / "page.html").read_text()


def test_names_stay_text_and_findings_come_first_in_the_report(study, tmp_path):
    names = ["=1+1", "<b>$\\x$", "NA", "_b", "_b", "b 3"]
    sheet = pd.DataFrame({"sample": names, "map": list(study.values()), "condition": list("aabbba")})
    result = hiclear.qc(sheet, output=tmp_path / "out")
    assert result.samples["sample"].tolist() == ["=1+1", "<b>$\\x$", "NA", "_b.1", "_b.2", "b 3"]
    assert "\n'=1+1\t" in (tmp_path / "out/samples.tsv").read_text()
    pd.testing.assert_frame_equal(hiclear.load(tmp_path / "out").samples, result.samples)
    page = hiclear.report(tmp_path / "out").read_text()
    assert "<b>$" not in page
    assert page.index("NA is labelled b, but resembles") < page.index("Contacts: ") < page.index("<img")


def test_a_missing_map_is_reported_with_its_row(study, tmp_path, cli):
    sheet = write_sheet(tmp_path / "sheet.tsv", study | {"b1": tmp_path / "absent.cool"}, "aaabbb")
    (line,) = cli("qc", sheet, "-o", tmp_path / "out").output.splitlines()
    assert "row 4 (b1)" in line
    assert "absent.cool" in line
