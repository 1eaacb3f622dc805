"""`hiclear network`: denoise any weighted networks, and find their communities."""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from hiclear.analyses.network.result import NetworkResult
from hiclear.core.arguments import to_list
from hiclear.core.defaults import SEED
from hiclear.graph.communities import find_communities, validate_options
from hiclear.graph.matrices import list_upper_edges
from hiclear.io.networks.views import NetworkSource, read_node_links, read_views
from hiclear.pipeline.executors import limit_blas_threads
from hiclear.pipeline.options import OutputOptions, expand_options, validate_seed
from hiclear.pipeline.run import Run


@expand_options
def network(
    networks: NetworkSource | Sequence[NetworkSource],
    *,
    links: NetworkSource | None = None,
    format: str | None = None,
    communities: int | None = None,
    neighbours: int | None = None,
    preset: str | None = None,
    seed: int = SEED,
    **options: Unpack[OutputOptions],
) -> NetworkResult:
    """Denoise one network, or a list of views of the same nodes, and find its communities.

    Parameters
    ----------
    networks : path, array, sparse matrix or DataFrame, or a list of them
        An edge list or a square matrix of similarities. A DataFrame is square, or has the columns source, target and
        optionally weight. Several networks are views of the same nodes, which are matched by name and fused.
        A view that is unrelated to the others is dropped.
    links : path, array, sparse matrix or DataFrame, optional
        Pairs of nodes that are known to share a community, in the same formats.
    format : str, optional
        The format of the network files, such as "edges" or "dense". By default it is detected.
    communities : int, optional
        The number of communities. By default it is estimated from the data.
    neighbours : int, optional
        The approximate number of edges per node in the denoised network. By default it is estimated from the data.
    preset : {None, "paper"}
        "paper" runs the algorithm of the paper's appendix.
    seed : int
        The random seed. The same input and seed give the same result.
    **options
        The shared output options.

    Returns
    -------
    NetworkResult
        The tables `communities` and `network`, the denoised `matrix`, the view weights `alpha`, and `views`.

    Examples
    --------
    >>> import hiclear
    >>> simulated = hiclear.simulate_network(nodes=120, communities=3, noise=0.8)
    >>> hiclear.network(simulated.views)
    <NetworkResult: 3 communities among 120 nodes>
    """
    validate_seed(seed)
    validate_options(communities, neighbours, preset)
    sources = to_list(networks)
    run = Run(NetworkResult, {"networks": sources, "links": links}, options)
    views = read_views(sources, format=format)
    link_matrix = None if links is None else read_node_links(links, views)
    with limit_blas_threads():
        fit = find_communities(
            views.matrices,
            sources=views.sources,
            links=link_matrix,
            communities=communities,
            neighbours=neighbours,
            preset=preset,
            seed=seed,
        )
    has_numbered_nodes = isinstance(views.names, pd.RangeIndex)
    rows, columns, weights = list_upper_edges(fit.network)
    edges = {
        column_name: indices if has_numbered_nodes else pd.Categorical.from_codes(indices, views.names)
        for column_name, indices in (("source", rows), ("target", columns))
    }
    record = run.create_record(
        parameters={**fit.parameters, "communities_given": communities is not None, "preset": preset, "seed": seed},
        nodes=len(views.names),
        commented_rows=views.commented_count,
        numbered_nodes=has_numbered_nodes,
        **fit.status,
    )
    record["inputs"]["formats"] = list(views.formats)
    result = NetworkResult(
        record,
        communities=pd.DataFrame({"node": views.names, "community": fit.labels}),
        network=pd.DataFrame({**edges, "weight": weights}),
    )
    return run.finish(result)
