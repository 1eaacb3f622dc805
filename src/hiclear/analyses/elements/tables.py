"""The genome-wide tables of `elements`, built from the communities of each chromosome."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from hiclear.analyses.elements.chromosome import ChromosomeCommunities
from hiclear.analyses.elements.networks import find_community_boundaries
from hiclear.analyses.elements.reading import Elements
from hiclear.graph.communities import UNASSIGNED
from hiclear.graph.matrices import list_upper_edges
from hiclear.graph.partitions import aggregate_network

_MAX_BED_SCORE = 1000


def build_tables(
    elements_by_chrom: Mapping[str, Elements], outputs: Mapping[str, ChromosomeCommunities], flank_bp: int
) -> dict[str, pd.DataFrame]:
    """Return the tables of `ElementsResult`, with the communities numbered across the genome.

    The elements of a chromosome that is not in `outputs` are unassigned. Boundaries extend `flank_bp` each way.
    """
    tables: dict[str, list[pd.DataFrame]] = {"communities": [], "network": [], "boundaries": []}
    label_offset = 0
    for chrom, (elements, states) in elements_by_chrom.items():
        if chrom in outputs:
            labels, network, _ = outputs[chrom]
        else:
            labels = np.full(len(elements), UNASSIGNED)
            network = sparse.csr_array((len(elements), len(elements)))
        genome_labels = np.where(labels == UNASSIGNED, UNASSIGNED, labels + label_offset)
        label_offset += int(labels.max()) + 1
        tables["communities"].append(
            pd.DataFrame(
                {
                    "chrom": chrom,
                    "start": elements[:, 0],
                    "end": elements[:, 1],
                    "community": genome_labels,
                    "state": states,
                }
            )
        )
        tables["network"].append(_build_edge_table(chrom, elements, network))
        tables["boundaries"].append(_build_boundary_table(chrom, elements, labels, network, flank_bp))
    return {name: pd.concat(chromosome_tables, ignore_index=True) for name, chromosome_tables in tables.items()}


def _build_edge_table(chrom: str, elements: np.ndarray, network: sparse.csr_array) -> pd.DataFrame:
    first, second, weights = list_upper_edges(network)
    first_anchor = {"chrom1": chrom, "start1": elements[first, 0], "end1": elements[first, 1]}
    second_anchor = {"chrom2": chrom, "start2": elements[second, 0], "end2": elements[second, 1]}
    return pd.DataFrame({**first_anchor, **second_anchor, "name": ".", "weight": weights})


def _build_boundary_table(
    chrom: str, elements: np.ndarray, labels: np.ndarray, network: sparse.csr_array, flank_bp: int
) -> pd.DataFrame:
    """Score each boundary by how little of the smaller community's edge weight goes to the other community."""
    positions_bp, upstream, downstream = find_community_boundaries(elements, labels)
    flanks_bp = np.minimum(flank_bp, np.minimum(positions_bp, elements[-1, 1] - positions_bp))
    aggregated = aggregate_network(network, labels + 1)[1:, 1:]  # without the unassigned elements
    volumes = aggregated.sum(axis=1)
    cut_weights = aggregated[labels[upstream], labels[downstream]] if len(upstream) else np.empty(0)
    cut_fractions = cut_weights / np.minimum(volumes[labels[upstream]], volumes[labels[downstream]]).clip(1e-9)
    return pd.DataFrame(
        {
            "chrom": chrom,
            "start": positions_bp - flanks_bp,
            "end": positions_bp + flanks_bp,
            "name": [f"{chrom}:{position_bp}" for position_bp in positions_bp],
            "score": np.rint(_MAX_BED_SCORE * (1 - cut_fractions)).astype(int),
            "strand": ".",
        }
    )
