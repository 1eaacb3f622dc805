"""What `cells` finds in simulated cells, and the parts of its algorithm."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import hiclear
from hiclear.analyses.cells import embedding, extraction
from hiclear.analyses.cells.clustering import find_modes, score_valley
from hiclear.analyses.cells.features import DECAY_VIEW, PixelIndex, fit_feature_model
from hiclear.analyses.cells.mixture import fit_mixture


def cluster_simulation(simulation_options, **options):
    simulated = hiclear.simulate_cells(**{"resolution": "1Mb", "chromosomes": 3, "contacts": 3000} | simulation_options)
    result = hiclear.cells(simulated.maps, labels=simulated.labels, processes=1, **options)
    return result, adjusted_rand_score(simulated.labels["type"], result.cells["cluster"])


@pytest.mark.parametrize(
    "options",
    [
        {"cell_counts": (30,) * 6},
        {"cell_counts": (100, 40, 10), "contacts": 8000},
        {"depth_ratio": 50},
        {"compaction_std": 0.25},
        {"resolution": "100kb", "cell_counts": (30, 30)},
        {"cell_counts": (12, 12), "contacts": 40_000, "chromosomes": 1, "switched_fraction": 0.3},
    ],
    ids=["six types", "rare type", "uneven depth", "compaction gradient", "fine bins", "few deep cells"],
)
def test_types_and_their_number_are_recovered(options):
    result, score = cluster_simulation(options)
    assert score > 0.95
    assert result.run["cluster_sizes"] == sorted(result.run["cluster_sizes"], reverse=True)
    assert not any("technical" in line for line in result.summary())


@pytest.mark.parametrize("compaction_std", [0, 0.25])
def test_one_population_is_one_cluster(compaction_std):
    result, _ = cluster_simulation({"cell_counts": (120,), "depth_ratio": 30, "compaction_std": compaction_std})
    assert result.run["cluster_sizes"] == [120]
    assert "no significant gap" in result.summary()[2]


@pytest.mark.parametrize("cluster_count", [1, 5, 12])
def test_a_given_number_of_clusters_is_returned(cluster_count):
    result, _ = cluster_simulation({"cell_counts": (6, 6)}, clusters=cluster_count)
    assert result.cells["cluster"].nunique() == cluster_count


def test_a_batch_effect_is_reported_and_can_be_removed():
    result, _ = cluster_simulation({"batch_effect": 0.4, "cell_counts": (50, 50)})
    assert any(line.startswith("The label 'batch' explains") for line in result.summary())
    corrected, score = cluster_simulation({"batch_effect": 0.4, "cell_counts": (50, 50)}, batch="batch")
    assert score > 0.95
    assert not any("technical" in line for line in corrected.summary())


def test_clusters_that_differ_in_depth_are_reported():
    maps = {}
    for seed, contacts in enumerate([1000, 8000]):
        simulated = hiclear.simulate_cells(
            cell_counts=(30,), contacts=contacts, depth_ratio=2, resolution="1Mb", seed=seed
        )
        maps |= {f"{name}_{seed}": contact_map for name, contact_map in simulated.maps.items()}
    assert any(line.startswith("Depth explains the clusters") for line in hiclear.cells(maps).summary())


def test_the_path_for_many_cells_finds_the_same_types(monkeypatch):
    monkeypatch.setattr(embedding, "_SAMPLE_CELL_COUNT", 100)
    monkeypatch.setattr(extraction, "_REFERENCE_CELL_COUNT", 100)
    result, score = cluster_simulation({"cell_counts": (250, 150, 100), "chromosomes": 2})
    assert len(result.run["cluster_sizes"]) == 3
    assert score > 0.95


def test_the_operator_has_the_spectrum_of_the_dense_similarity():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(600, 3)) @ rng.normal(size=(3, 900)) * 0.2 + rng.normal(size=(600, 900))).astype("f4")
    similarity = features @ features.T
    np.fill_diagonal(similarity, 0)
    expected_values, expected_vectors = embedding._compute_spectrum(similarity, rng)
    values, vectors = embedding._compute_spectrum(embedding._create_similarity_operator(features), rng)
    np.testing.assert_allclose(values, expected_values, rtol=0.01)
    np.testing.assert_allclose(vectors[:, :3], expected_vectors[:, :3], atol=1e-3)
    assert embedding.count_significant_values(values) == 3


def test_features_match_the_matrix_product_and_ignore_the_distance_decay():
    rng = np.random.default_rng(0)
    pixel_index = PixelIndex((40, 25))
    pooled = rng.poisson(500 / pixel_index.distances).astype(float)
    model = fit_feature_model(pixel_index, pooled)
    indices = np.arange(len(pooled), dtype=np.int32)

    counts = rng.poisson(1, len(pooled)).astype(np.float32)
    sums = counts @ model.summation
    expected = model.filters @ sums - sums[: len(model.expected_sums)] @ model.expected_sums
    np.testing.assert_allclose(model.compute_features(indices, counts), expected, atol=1e-4)

    features = model.compute_features(indices, (pooled * 0.8**pixel_index.strata).astype(np.float32))
    for name, columns in model.view_slices.items():
        assert (np.abs(features[columns]).max() > 0.01) == (name == DECAY_VIEW)


@pytest.mark.parametrize("distribution", ["normal", "uniform", "exponential"])
def test_a_unimodal_cloud_has_one_mode(distribution):
    rng = np.random.default_rng(0)
    assert not find_modes(getattr(rng, distribution)(size=(300, 2)), rng).any()


def test_a_valley_grows_with_the_separation():
    first, second = np.random.default_rng(0).normal(size=(2, 100, 1))
    assert score_valley(first, second + 1.5) < 3 < 5 < score_valley(first, second + 6)
    assert score_valley(first, first) == 0


def test_the_mixture_prefers_a_small_cluster_to_half_of_a_large_one():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [300, 10])
    points = rng.normal(size=(310, 2)) * [3, 1] + np.outer(labels, [0, 8])
    assert adjusted_rand_score(labels, fit_mixture(points, np.ones(310), 2, rng)) == 1
