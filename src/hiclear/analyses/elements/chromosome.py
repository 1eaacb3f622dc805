"""The task for one chromosome: build the networks of its elements, and find their communities."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hiclear.analyses.elements.networks import estimate_link_weight_by_distance, map_links_to_pairs
from hiclear.analyses.elements.reading import ContactView, read_element_contacts
from hiclear.core.skipping import ChromosomeSkippedError
from hiclear.graph.communities import find_communities
from hiclear.graph.local import ChainPrior
from hiclear.io.maps.map_set import CisLinks
from hiclear.pipeline.runner import ChromosomeInput
from hiclear.solver.links import normalize_link_scores

# Elements in one bin have the same contacts, so k must well exceed their number. Without a fixed scale, the size of
# communities would grow with the length of the chromosome.
_CHAIN_PRIOR = ChainPrior(neighbour_count=30, scale_nodes=400)


@dataclass(frozen=True)
class ElementsSettings:
    resolutions_bp: list[list[int]]  # for each input map
    max_distance_bp: int
    community_count: int | None
    neighbour_count: int | None
    preset: str | None
    seed: int


class ChromosomeCommunities(NamedTuple):
    labels: np.ndarray  # per element; from 0 within the chromosome, or UNASSIGNED
    network: sparse.csr_array  # the denoised network, symmetric
    diagnostics: dict[str, Any]  # keys of `ElementsChromosomeRecord`


def find_element_communities(
    settings: ElementsSettings, elements: np.ndarray, links: CisLinks | None, chromosome: ChromosomeInput
) -> ChromosomeCommunities:
    """Find the communities of `elements`. Raise ChromosomeSkippedError if too few of them have contacts."""
    start_time = time.perf_counter()
    views = [
        ContactView(contact_map, chrom, resolution_bp)
        for map_index, (contact_map, chrom) in chromosome.maps.items()
        for resolution_bp in settings.resolutions_bp[map_index]
    ]
    pairs, contacts = read_element_contacts(
        views, elements, settings.max_distance_bp, chromosome.blacklist, correct_decay=settings.preset is None
    )
    total_contacts = sum(contacts[1:], contacts[0])
    has_contact = total_contacts > 0
    connected_count = len(np.union1d(pairs.first[has_contact], pairs.second[has_contact]))
    if not connected_count:
        raise ChromosomeSkippedError("too thin", "no contact between its elements")
    if connected_count < (settings.community_count or 0):
        raise ChromosomeSkippedError("too thin", "fewer elements with contacts than communities")

    diagnostics: dict[str, Any] = {}
    link_matrix = link_weight = None
    if links is not None:
        scores, linked_indices = map_links_to_pairs(elements, pairs, links.anchors, normalize_link_scores(links.scores))
        link_matrix = pairs.to_matrix(scores)
        link_weight = estimate_link_weight_by_distance(elements, pairs, total_contacts, linked_indices)
        diagnostics["linked_pairs"] = int(np.count_nonzero(scores))
    fit = find_communities(
        [pairs.to_matrix(values) for values in contacts],
        sources=[view.contact_map.name for view in views],
        links=link_matrix,
        communities=settings.community_count,
        neighbours=settings.neighbour_count,
        preset=settings.preset,
        seed=settings.seed,
        chain_prior=_CHAIN_PRIOR,
        link_weight=link_weight,
    )
    diagnostics["views"] = [{"map": view.contact_map.name, "resolution": view.resolution_bp} for view in views]
    diagnostics |= {**fit.parameters, **fit.status, "seconds": round(time.perf_counter() - start_time, 3)}
    return ChromosomeCommunities(fit.labels, fit.network, diagnostics)
