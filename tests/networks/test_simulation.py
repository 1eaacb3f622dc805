import numpy as np
import pytest
from scipy import sparse, stats

import hiclear


def get_pair_masks(simulated):
    """Return the masks of the off-diagonal pairs within blocks, and of the pairs between blocks."""
    labels = simulated.truth["community"].to_numpy()
    is_off_diagonal = ~np.eye(len(labels), dtype=bool)
    return (labels[:, None] == labels) & is_off_diagonal, labels[:, None] != labels


def test_noisy_views_have_the_mean_of_a_clipped_normal():
    simulated = hiclear.simulate_network(nodes=400, communities=4, noise=[0.5, 2], noise_views=1)
    is_within, is_between = get_pair_masks(simulated)
    assert simulated.truth["community"].value_counts().tolist() == [100] * 4
    for view, signal, noise in zip(simulated.views, (1, 1, 0), (0.5, 2, 2), strict=True):
        np.testing.assert_array_equal(view, view.T)
        assert view.min() == view.trace() == 0
        for mask, mean in ((is_within, signal), (is_between, 0)):
            clipped_mean = mean * stats.norm.cdf(mean / noise) + noise * stats.norm.pdf(mean / noise)
            assert view[mask].mean() == pytest.approx(clipped_mean, abs=0.03)


def test_planted_edges_and_links_have_the_requested_densities():
    simulated = hiclear.simulate_network(nodes=400, communities=4, planted=(0.3, 0.05), links=0.03, wrong_links=0.01)
    is_within, is_between = get_pair_masks(simulated)
    graph = simulated.views[0].toarray()
    links = simulated.links.toarray()
    assert set(np.unique(graph)) == set(np.unique(links)) == {0, 1}
    assert graph[is_within].mean() == pytest.approx(0.3, rel=0.05)
    assert graph[is_between].mean() == pytest.approx(0.05, rel=0.05)
    assert links[is_within].sum() == pytest.approx(0.03 * is_within.sum())
    assert links[is_between].sum() == pytest.approx(0.01 * is_within.sum())
    assert sparse.issparse(simulated.views[0])


def test_views_depend_on_the_seed_but_not_on_links():
    view = hiclear.simulate_network(nodes=40).views[0]
    assert np.array_equal(view, hiclear.simulate_network(nodes=40, links=0.5).views[0])
    assert not np.array_equal(view, hiclear.simulate_network(nodes=40, seed=1).views[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--nodes", 5), "cannot form 8 communities"),
        (("--noise", -1), "noise must be finite and 0 or more, got -1"),
        (("--links", 3), "links must be between 0 and 1, got 3"),
        (("--nodes", 10**6), "past the limit"),
    ],
)
def test_invalid_options_are_rejected(get_error_message, options, message):
    assert message in get_error_message("simulate", "network", *options)
