import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hiclear

TRUE_COMMUNITIES = np.arange(90) % 3


@pytest.fixture(scope="module")
def matrix():
    noise = np.random.default_rng(0).random((90, 90))
    return (TRUE_COMMUNITIES[:, None] == TRUE_COMMUNITIES) + noise + noise.T


def compute_block_fraction(ax):
    image = ax.images[0].get_array()
    return sum(image[first : first + 30, first : first + 30].sum() for first in (0, 30, 60)) / image.sum()


def test_before_and_after_are_in_community_order(matrix):
    result = hiclear.network(matrix, communities=3)
    ax = Figure().add_subplot()
    before, after, _ = hiclear.plot(matrix, calls=result, ax=ax).axes
    assert before is ax and (before.get_title("left"), after.get_title("left")) == ("Input", "Denoised")
    assert 0.45 < compute_block_fraction(before) < 0.55 and compute_block_fraction(after) > 0.9
    assert [box[2].tolist() for box in after.collections[0].get_segments()] == [[30, 30], [60, 60], [90, 90]]
    assert len(hiclear.plot(result).axes) == 2  # an array cannot be read again


@pytest.mark.parametrize("names", [np.arange(90), np.array(["<b>", "NA", "01", *range(86), "#last"])])
def test_a_result_directory_is_drawn_and_reported(matrix, cli, tmp_path, names):
    sources, targets = np.triu_indices(90, 1)
    edges = pd.DataFrame({"source": names[sources], "target": names[targets], "weight": matrix[sources, targets]})
    edges.to_csv(tmp_path / "edges.csv", index=False)
    hiclear.network(tmp_path / "edges.csv", communities=3, output=tmp_path / "out")
    before, after, _ = hiclear.plot(tmp_path / "out").axes
    assert 0.45 < compute_block_fraction(before) < 0.55 and compute_block_fraction(after) > 0.9
    np.testing.assert_allclose(before.images[0].get_array(), before.images[0].get_array().T, atol=1e-6)
    assert "no chromosomes" in cli("plot", tmp_path / "out", "--chrom", "1", "-o", tmp_path / "a.png").stderr
    (tmp_path / "edges.csv").unlink()
    assert "edges.csv is no longer there" in cli("report", tmp_path / "out").stderr
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<dt>Communities</dt><dd>3</dd>" in page and page.count("<img") == 2
    assert "3 communities among 90 nodes" in page and "<dt>network.tsv</dt>" in page and "Converged" not in page


def test_elements_are_drawn_by_region_and_reported(call_run, tmp_path, monkeypatch):
    starts = np.arange(5000, 6_000_000, 40_000)
    states = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 1000, "name": "7_Enh"})
    result = hiclear.elements(call_run.map, states=states, output=tmp_path / "out", processes=1)
    stored, in_memory = (
        hiclear.plot(source, region="1:0-2Mb").axes[0].images[0] for source in (tmp_path / "out", result)
    )
    assert stored.get_array().shape == (50, 50) and stored.get_array().max() > 1
    np.testing.assert_allclose(stored.get_array(), in_memory.get_array(), rtol=1e-4)
    assert "All 150 elements" in hiclear.report(tmp_path / "out").read_text(encoding="utf-8")
    monkeypatch.setattr("hiclear.analyses.elements.views._DEFAULT_ELEMENT_COUNT", 60)
    assert "60 of its 150 elements" in hiclear.report(tmp_path / "out").read_text(encoding="utf-8")
