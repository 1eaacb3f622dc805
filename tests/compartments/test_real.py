"""Real maps, scored by the independent yardstick."""

import runpy

import pytest

import hiclear


@pytest.fixture(scope="module")
def score_dataset(shared, tmp_path_factory):
    score = runpy.run_path(str(shared / "yardstick/score.py"))["score_compartments"]
    downsample = runpy.run_path(str(shared / "yardstick/thin.py"))["thin"]

    def call_and_score(name, downsampling_factor=1):
        source = path = shared / "data/compartments" / f"gm12878_{name}_100kb.cool"
        directory = tmp_path_factory.mktemp("real")
        if downsampling_factor > 1:
            path = directory / "downsampled.cool"
            downsample(source, downsampling_factor, path)
        hiclear.compartments(path, output=directory / "out")
        return score(source, directory / "out/compartments.tsv")

    return call_and_score


@pytest.mark.parametrize(
    ("downsampling_factor", "min_accuracy", "min_correlation"), [(1, 0.89, 0.81), (4096, 0.84, 0.7)]
)
def test_labels_and_scores_match_published_ones(score_dataset, downsampling_factor, min_accuracy, min_correlation):
    scores = score_dataset("chr9to22_cis", downsampling_factor)
    assert scores["ab"] >= min_accuracy
    assert scores["activity"] >= min_correlation
    assert scores["flipped"] == 0


def test_subcompartments_match_published_ones(score_dataset):
    assert score_dataset("chr17to22_cistrans")["sub_ari"] >= 0.55


@pytest.mark.parametrize(
    "name", ["formats/dm6_genomewide_100kb_1Mb.mcool", "pairs/hct116_chr22_50kb_washout040min.cool"]
)
def test_no_sign_is_given_where_the_rule_would_mislead(shared, name):
    assert hiclear.compartments(shared / "data" / name).bins.empty


def test_cell_types_differ_and_replicates_do_not(shared):
    first, second, other = (
        shared / f"data/pairs/{name}.cool"
        for name in ("gm12878_chr21_40kb_hic001", "gm12878_chr21_40kb_hic002", "imr90_chr21_40kb_hic050")
    )
    assert hiclear.compare_compartments(first, second).changed.empty
    assert len(hiclear.compare_compartments(first, other).changed) > 100
