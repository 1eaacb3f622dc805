"""The numbers behind the figures."""

import numpy as np
import pandas as pd
import pytest

import hiclear
from hiclear.analyses.plot import pileup as pileup_module
from hiclear.analyses.plot.values import compute_observed_expected, compute_pileup

BIN_BP = 25_000


@pytest.fixture(scope="module")
def simulated():
    return hiclear.simulate_map(length="10Mb", resolution=BIN_BP, depth=2000)


def test_observed_expected_shows_a_planted_square_and_a_masked_bin():
    indices = np.arange(400)
    bias = np.random.default_rng(0).uniform(0.5, 1.5, len(indices)) * (indices != 210)
    counts = 1e4 * np.outer(bias, bias) / (1 + abs(indices[:, None] - indices))
    counts[170:172, 190:192] *= 2
    matrix = compute_observed_expected(np.triu(counts).round(), "chr1:4Mb-6Mb", resolution=BIN_BP)
    assert matrix.index.tolist() == matrix.columns.tolist() == list(range(4_000_000, 6_000_000, BIN_BP))
    np.testing.assert_array_equal(matrix, matrix.T)
    assert matrix.loc[170 * BIN_BP, 190 * BIN_BP] == pytest.approx(2, rel=0.05)
    assert matrix[210 * BIN_BP].isna().all()
    assert np.nanmedian(matrix) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize("kind", ["site", "domain", "loop"])
def test_the_loci_of_a_pileup_average_to_the_figure(kind, simulated, monkeypatch):
    domains = simulated.domains
    anchors = {"chrom1": "chr1", "start1": domains["start"], "end1": domains["start"] + 1}
    anchors |= {"chrom2": "chr1", "start2": domains["end"], "end2": domains["end"] + 1}
    loci = {"site": simulated.boundaries[::-1], "domain": domains, "loop": pd.DataFrame(anchors)}[kind]
    drawn = []
    draw = getattr(pileup_module, f"draw_{kind}_pileups")
    monkeypatch.setattr(
        pileup_module,
        f"draw_{kind}_pileups",
        lambda pileups, *rest: drawn.extend(pileups.values()) or draw(pileups, *rest),
    )
    hiclear.plot(simulated.map, average=loci)
    pileup = compute_pileup(simulated.map, loci)
    assert pileup.kind == kind
    assert len(pileup.values) == len(pileup.loci)
    np.testing.assert_allclose(pileup.compute_average(), drawn[0], rtol=1e-4)


def test_each_square_belongs_to_its_row(simulated):
    loci = simulated.boundaries[::-1]
    pileup = compute_pileup(simulated.map, loci, flank="200kb")
    assert pileup.loci["start"].tolist() == loci["start"].tolist()
    single = compute_pileup(simulated.map, loci[3:4], flank="200kb")
    np.testing.assert_allclose(pileup.compute_average([3]), single.values[0], rtol=1e-5)


def test_several_samples_are_rejected(simulated):
    with pytest.raises(hiclear.InputError, match=r"has 2 samples \(a, b\)"):
        compute_observed_expected({"a": simulated.map, "b": simulated.map}, "chr1")
