"""`compare` on the real maps in ../shared."""

import runpy

import numpy as np
import pytest

import hiclear


@pytest.fixture
def get_map_path(shared):
    return lambda name: shared / f"data/pairs/{name}.cool"


@pytest.fixture
def gm12878_replicates(get_map_path):
    return [get_map_path("gm12878_chr21_40kb_hic001"), get_map_path("gm12878_chr21_40kb_hic002")]


def test_replicates_show_only_the_planted_changes(shared, gm12878_replicates, tmp_path):
    assert hiclear.compare(*gm12878_replicates).surest.empty
    yardstick = runpy.run_path(str(shared / "yardstick/changes.py"))
    yardstick["plant"](*gm12878_replicates, tmp_path, drop=0.2)
    hiclear.compare(tmp_path / "a.cool", tmp_path / "b.cool", output=tmp_path / "out")
    assert yardstick["score"](tmp_path, yardstick["read_changes"](tmp_path / "out/changes.tsv"))["f1"] > 0.8


def test_two_cell_types_differ(gm12878_replicates, get_map_path):
    assert len(hiclear.compare(gm12878_replicates, get_map_path("imr90_chr21_40kb_hic050")).surest) >= 25


def test_the_ratio_interval_of_two_libraries_includes_1(get_map_path):
    result = hiclear.compare(*(get_map_path(f"lcl_chr22_40kb_hg00512_rep{number}") for number in "12"))
    assert result.strength_ratio_interval[0] < 1 < result.strength_ratio_interval[1]


def test_boundaries_strengthen_as_cohesin_returns(get_map_path):
    first, *later = (get_map_path(f"hct116_chr22_50kb_washout{minutes:03}min") for minutes in (20, 40, 60, 180))
    ratios = [hiclear.compare(first, path).strength_ratio for path in later]
    assert (np.diff([1, *ratios]) > 0).all()
    assert ratios[-1] > 1.15
