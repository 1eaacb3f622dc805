"""`--annotate`: reading features, the nearest-feature search, and the columns of a stored result."""

import numpy as np
import pandas as pd
import pytest

import hiclear
from hiclear.io.annotations.features import ChromosomeFeatures, find_nearest_features, read_features
from hiclear.pipeline.annotation import annotate_table

GENE_ROW = '1\tx\tgene\t101\t900\t.\t+\t.\tgene_id "g1"; gene_name "SOX9";\n'
EXON_ROWS = "".join(
    f'1\tx\texon\t{start}\t{end}\t.\t+\t.\tgene_id "g1"; gene_name "SOX9";\n' for start, end in ((101, 200), (801, 900))
)


def test_the_search_matches_a_comparison_of_all_pairs():
    rng = np.random.default_rng(0)
    feature_starts = np.sort(rng.integers(100, 900, 40))
    feature_ends = feature_starts + rng.geometric(0.08, 40)
    features = ChromosomeFeatures(feature_starts, feature_ends, np.array([f"f{index}" for index in range(40)], object))
    starts = np.arange(1100)
    ends = starts + rng.integers(1, 9, len(starts))
    all_distances = (np.maximum(feature_starts - ends[:, None], starts[:, None] - feature_ends) + 1).clip(0)
    names, distances = find_nearest_features(features, starts, ends)
    assert distances.tolist() == all_distances.min(axis=1).tolist()
    assert names == [",".join(features.names[row == row.min()]) for row in all_distances]


@pytest.mark.parametrize(
    ("content", "expected_name"),
    [
        (GENE_ROW + EXON_ROWS, "SOX9"),
        (EXON_ROWS, "SOX9"),
        ("##gff-version 3\n1\tx\tgene\t101\t900\t.\t+\t.\tID=g1;Name=SOX9\n", "SOX9"),
        ("1\t100\t900\tSOX9\t0\t+\n", "SOX9"),
        ("1\t100\t900\t.\t0\t.\t5.1\t-1\t3.2\t40\n", "1:100-900"),
    ],
    ids=["gtf", "exons only", "gff3", "bed", "unnamed peak"],
)
def test_each_format_gives_the_same_feature(content, expected_name, tmp_path):
    (tmp_path / "features").write_text(content)
    features = read_features(tmp_path / "features", ["chr1"], map_name="map")
    assert [column.tolist() for column in features["chr1"]] == [[100], [900], [expected_name]]


def test_features_of_another_genome_are_rejected():
    with pytest.raises(hiclear.InputError, match="no chromosome in common with map"):
        read_features(pd.DataFrame({"chrom": ["2L"], "start": [0], "end": [9]}), ["chr1"], map_name="map")


def test_both_anchors_of_a_pair_are_annotated():
    features = ChromosomeFeatures(np.array([0, 500]), np.array([20, 600]), np.array(["a", "b"], object))
    loops = {"chrom": ["chr1", "chr2"], "start1": [10, 10], "end1": [30, 30], "start2": [400, 400], "end2": [450, 450]}
    columns = annotate_table(loops, ("1", "2"), {"": {"chr1": features}})
    assert {name: column.tolist() for name, column in columns.items()} == {
        "features1": ["a", "."],
        "feature_distance1": [0, -1],
        "features2": ["b", "."],
        "feature_distance2": [51, -1],
    }


def test_the_columns_are_stored_as_text_and_loaded(tmp_path):
    (tmp_path / "genes.bed").write_text("chr1\t0\t5000000\t=1+1\n")
    (tmp_path / "peaks.bed").write_text("chr1\t0\t10\n")
    files = [tmp_path / "genes.bed", tmp_path / "peaks.bed"]
    result = hiclear.call(hiclear.simulate_map(length="5Mb").map, annotate=files, output=tmp_path / "out")
    boundaries = hiclear.load(tmp_path / "out").boundary_features
    pd.testing.assert_frame_equal(boundaries, result.boundary_features)
    assert set(boundaries["features_genes"]) == {"=1+1"}
    assert boundaries["feature_distance_peaks"].tolist() == (boundaries["start"] - 9).tolist()
    assert "\t'=1+1\t0\t" in (tmp_path / "out/boundary_features.tsv").read_text()
