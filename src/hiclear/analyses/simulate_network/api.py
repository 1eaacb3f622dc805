"""`hiclear simulate network`: block networks with known communities."""

from collections.abc import Iterable, Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from hiclear.analyses.simulate_network import defaults
from hiclear.analyses.simulate_network.generators import (
    count_pairs,
    draw_block_labels,
    draw_noisy_blocks,
    draw_pairs,
    draw_planted_partition,
)
from hiclear.analyses.simulate_network.result import SimulatedNetwork, SimulatedNetworkParameters
from hiclear.core.arguments import to_list
from hiclear.core.defaults import SEED
from hiclear.core.errors import InputError
from hiclear.core.limits import MAX_DENSE_ROWS, MAX_EDGES, MAX_NODES, check_limit
from hiclear.graph.matrices import Matrix
from hiclear.pipeline.options import OutputOptions, expand_options, validate_seed
from hiclear.pipeline.run import Run


@expand_options
def simulate_network(
    *,
    nodes: int = defaults.NODES,
    communities: int = defaults.COMMUNITIES,
    noise: float | Sequence[float] = (),
    planted: tuple[float, float] | None = None,
    noise_views: int = 0,
    links: float = 0.0,
    wrong_links: float = 0.0,
    seed: int = SEED,
    **options: Unpack[OutputOptions],
) -> SimulatedNetwork:
    """Simulate views of equal blocks: a weighted one per `noise`, an unweighted one for `planted`, then pure noise.

    Parameters
    ----------
    nodes, communities : int
        The number of nodes, and of blocks.
    noise : float or list of float
        Each value gives a view of max(0, same block + noise × N(0, 1)). The default is 2, or none with `planted`.
    planted : (float, float), optional
        The edge probabilities within and between blocks.
    noise_views : int
        The number of additional views of pure noise.
    links : float
        The fraction of the pairs within blocks that become trusted links.
    wrong_links : float
        The number of additional links between blocks, as a fraction of the pairs within blocks.
    seed : int
        The random seed. The same seed gives the same network.
    **options
        The shared output options.

    Returns
    -------
    SimulatedNetwork
        The `views`, the `links` and the table `truth`.

    Examples
    --------
    >>> import hiclear
    >>> hiclear.simulate_network(nodes=120, communities=3, noise=[1, 2])
    <SimulatedNetwork: 2 views of 120 nodes in 3 blocks>
    """
    noise_levels = [float(level) for level in to_list(noise)] or ([] if planted else [defaults.NOISE])
    parameters: SimulatedNetworkParameters = {
        "nodes": nodes,
        "communities": communities,
        "noise": noise_levels,
        "planted": planted,
        "noise_views": noise_views,
        "links": links,
        "wrong_links": wrong_links,
        "seed": seed,
    }
    _validate_parameters(parameters)
    run = Run(SimulatedNetwork, {}, options)

    rng = np.random.default_rng(seed)
    labels = draw_block_labels(nodes, communities, rng)
    within_count, between_count = count_pairs(labels)
    edge_count = np.dot(planted or (0, 0), (within_count, between_count)) + (links + wrong_links) * within_count
    check_limit(edge_count, MAX_EDGES, source="--nodes", quantity="the number of edges", remedy="use fewer nodes")
    views: list[Matrix] = [draw_noisy_blocks(labels, level, rng) for level in noise_levels]
    if planted:
        views.append(draw_planted_partition(labels, *planted, rng))
    pure_noise_level = max(noise_levels, default=0) or 1
    views += [draw_noisy_blocks(labels, pure_noise_level, rng, signal=0) for _ in range(noise_views)]
    true_link_count = round(links * within_count)
    wrong_link_count = min(round(wrong_links * within_count), between_count)
    link_matrix = None
    if true_link_count or wrong_link_count:
        link_matrix = draw_pairs(labels, true_link_count, wrong_link_count, rng)
    truth = pd.DataFrame({"node": np.arange(nodes), "community": labels})
    record = run.create_record(parameters=parameters)
    return run.finish(SimulatedNetwork(record, truth=truth, views=views, links=link_matrix))


def _validate_parameters(parameters: SimulatedNetworkParameters) -> None:
    nodes = parameters["nodes"]
    communities = parameters["communities"]
    if not 1 <= communities <= nodes or nodes < 2:
        raise InputError(
            f"{nodes:,} nodes cannot form {communities:,} communities; use more nodes or fewer communities"
        )
    validate_seed(parameters["seed"])
    _require_non_negative("noise", parameters["noise"])
    _require_non_negative("noise_views", [parameters["noise_views"]])
    _require_fractions("links", [parameters["links"]])
    _require_fractions("wrong_links", [parameters["wrong_links"]])
    _require_fractions("planted", parameters["planted"] or ())
    max_nodes = MAX_DENSE_ROWS if parameters["noise"] or parameters["noise_views"] else MAX_NODES
    check_limit(nodes, max_nodes, source="--nodes", quantity="the number", remedy="use fewer nodes, or only --planted")


def _require_non_negative(name: str, values: Iterable[float]) -> None:
    for value in values:
        if not 0 <= value < np.inf:
            raise InputError(f"{name} must be finite and 0 or more, got {value:g}")


def _require_fractions(name: str, values: Iterable[float]) -> None:
    for value in values:
        if not 0 <= value <= 1:
            raise InputError(f"{name} must be between 0 and 1, got {value:g}")
