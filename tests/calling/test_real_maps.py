"""Accuracy on real maps, by an independent scorer. Each floor lies a little under today's figure."""

import runpy
from functools import cache
from types import SimpleNamespace

import cooler
import numpy as np
import pandas as pd
import pytest
from bands import compute_matched_fraction, get_boundary_positions
from scipy import sparse

import hiclear
from hiclear.analyses.call import fitted_constants

CLEAR_DOMAINS = [
    ("pairs/hepg2_chr17_20kb_rep1", 67.54, 68.62),
    ("pairs/hepg2_chr17_20kb_rep1", 68.62, 70.54),
    ("maps/imr90_chr21_40kb", 28.2, 30.4),
    ("maps/imr90_chr21_40kb", 31.25, 32.45),
    ("maps/gm12878_chr20_25kb", 47.92, 48.55),
    ("maps/gm12878_chr20_25kb", 6.08, 7.9),
]
call_cached = cache(hiclear.call)


def get_domain_intervals(result):
    return result.domains[["start", "end"]].to_numpy(float)


@pytest.fixture
def score(shared):
    return SimpleNamespace(**runpy.run_path(str(shared / "yardstick/score.py")))


@pytest.fixture
def best_peer(shared):
    peers = pd.read_csv(shared / "yardstick/peers.tsv", sep="\t")
    return peers[~peers["tool"].isin(["sketch", "evenly spaced"])].groupby("case")["f1"].max()


def test_boundaries_lead_the_best_peer(shared, score, best_peer):
    recovered = {
        case: get_boundary_positions(call_cached(shared / f"data/maps/{case}.cool")) for case in best_peer.index
    }
    f1 = pd.Series({case: score.score_boundaries(case, positions_bp)["f1"] for case, positions_bp in recovered.items()})
    assert f1.mean() >= 0.715
    assert (f1 >= best_peer - 0.02).all()


def test_domains_explain_the_maps_and_match_the_published_ones(shared, score, best_peer):
    rows = []
    for case in best_peer.index:
        result = call_cached(shared / f"data/maps/{case}.cool")
        assert score.well_formed(get_domain_intervals(result), get_boundary_positions(result))
        assert len(result.breaks) <= case.startswith("kc167")
        rows.append(
            score.score_domains(case, get_domain_intervals(result))
            | {"explained": score.explained(case, get_domain_intervals(result))}
        )
    means = pd.DataFrame(rows).mean()
    assert means["explained"] >= 0.47
    assert means["small_f1"] >= 0.52
    assert means["large_recall"] >= 0.42


@pytest.mark.parametrize(("name", "start", "end"), CLEAR_DOMAINS)
def test_a_clearly_visible_domain_is_called(shared, name, start, end):
    assert (
        abs(get_domain_intervals(call_cached(shared / f"data/{name}.cool")) - [start * 1e6, end * 1e6])
        .max(axis=1)
        .min()
        <= 120_000
    )


def test_replicates_give_the_same_domains(shared):
    first, second = (
        get_domain_intervals(call_cached(shared / f"data/pairs/hepg2_chr17_20kb_rep{k}.cool")) for k in (1, 2)
    )
    close = abs(first[:, None] - second).max(axis=2) <= 25_000
    assert 2 * min(close.any(axis=0).sum(), close.any(axis=1).sum()) / sum(close.shape) >= 0.8


@pytest.mark.parametrize(("constant", "disabled_value"), [("SOLVER_ITERATION_COUNT", 0), ("MAX_PRIOR_WEIGHT", 1)])
def test_the_solver_iteration_and_the_prior_each_improve_f1(shared, score, monkeypatch, constant, disabled_value):
    def compute_mean_f1():
        cases = "gm12878_chr20_25kb", "gm12878_chr20_25kb_1of64", "gm12878_chr21_10kb", "gm12878_chr22_50kb_primary"
        results = {case: hiclear.call(shared / f"data/maps/{case}.cool") for case in cases}
        return np.mean(
            [score.score_boundaries(case, get_boundary_positions(result))["f1"] for case, result in results.items()]
        )

    default = compute_mean_f1()
    monkeypatch.setattr(fitted_constants, constant, disabled_value)
    assert default > compute_mean_f1() + 0.005


@pytest.mark.parametrize("name", ["gm12878_chr20_25kb", "imr90_chr21_40kb", "kc167_chrX_5kb"])
@pytest.mark.parametrize("fraction", [8, 32, 128])
def test_a_downsampled_map_keeps_its_bandwidth_and_strengths_and_estimates_its_sensitivity(shared, name, fraction):
    path = shared / f"data/maps/{name}.cool"
    high_coverage = call_cached(path)
    raw = cooler.Cooler(str(path))
    counts = sparse.triu(raw.matrix(balance=False, sparse=True)[:])
    counts.data = np.random.default_rng(0).binomial(counts.data, 1 / fraction)
    downsampled = hiclear.call(counts, resolution=raw.binsize)
    assert downsampled.run["parameters"]["kernel"] == high_coverage.run["parameters"]["kernel"]
    recovered = compute_matched_fraction(
        get_boundary_positions(high_coverage), get_boundary_positions(downsampled), 2 * raw.binsize
    )
    assert downsampled.run["completeness"] == pytest.approx(recovered, abs=0.12)
    both = high_coverage.strength.merge(downsampled.strength, on="start")
    assert np.polyfit(both["strength_x"], both["strength_y"], 1)[0] == pytest.approx(1, abs=0.16)


@pytest.mark.parametrize("name", ["cattle_chr25_50kb_animal1", "cattle_chr25_50kb_animal2", "flyembryo_chrX_25kb_zld"])
def test_normal_cells_have_no_breakpoint(shared, name):
    assert call_cached(shared / f"data/pairs/{name}.cool").breaks.empty


def test_a_balanced_map_with_diverged_weights_is_called(shared):
    result = hiclear.call(shared / "data/formats/chr12_20-35Mb.matrix_sparse.txt.gz", resolution="25kb")
    assert len(result.boundaries) >= 30
