"""The "blocks" and "diffuse" regimes, for networks whose communities show only in the sum of many edges.

The labels are inferred first, and then constrain the denoised network S.
"""

import numpy as np
from scipy import sparse

from hiclear.graph.blocks import BlockModelFit, adjust_community_count
from hiclear.graph.diffuse_search import MAX_WEAK_COMMUNITIES, DiffuseSearch
from hiclear.graph.gibbs_sampling import Posterior
from hiclear.graph.matrices import compute_degrees
from hiclear.graph.projectors import NormalizedProjector
from hiclear.graph.records import Regime
from hiclear.graph.regime_fit import RegimeFit
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.weight_quantiles import QuantizedWeights, quantize_weights
from hiclear.solver.loop import Problem, Schedule, solve
from hiclear.solver.parameters import compute_link_reward, estimate_beta

_ITERATION_COUNT = 2
_INITIAL_LAMBDA_FACTOR = 8.0
_HIGH_CONFIDENCE = 0.95
_MIN_BLOCK_MODEL_GAIN = 0.5  # nats per node
_LINK_SCORE = 8.0  # the score of five average edges


def fit_diffuse(
    pattern: SparsityPattern,
    weights: np.ndarray,
    links: np.ndarray | None,
    community_count: int | None,
    neighbour_count: int | None,
    rng: np.random.Generator,
    block_fit: BlockModelFit | None = None,
) -> RegimeFit:
    """Infer the labels, and run the solver from the edges that they support.

    `weights` and `links` are flat arrays on `pattern`. The labels are those of `block_fit` if its gain is high.
    Otherwise weaker communities are sought from eigenvectors. A count of None is estimated from the data.
    """
    quantized, scores, scores_with_links = _score_entries(pattern, weights, links, rng)
    degrees = compute_degrees(pattern.to_matrix(scores))
    search = DiffuseSearch(pattern, quantized, pattern.to_matrix(scores_with_links), degrees, rng)
    regime, posterior = _infer_labels(search, block_fit, community_count)
    entry_indices, internal_probabilities = _select_candidate_entries(pattern, posterior, links)
    # Damping leaves every candidate pair a small weight. In a noisy dense matrix nearly all pairs are candidates.
    use_damped = neighbour_count is None and (regime == "blocks" or not pattern.is_dense)
    pattern = pattern.select_entries(entry_indices)
    scores = scores[entry_indices]
    initial_network = pattern.normalize_rows(scores_with_links[entry_indices] * internal_probabilities)

    mean_size = pattern.node_count / (posterior.labels.max() + 1)
    neighbour_count = neighbour_count or max(1, round(min(mean_size, len(entry_indices) / pattern.node_count)))
    beta = estimate_beta(scores, pattern.indptr, neighbour_count)
    prior = (
        np.zeros_like(scores) if links is None else compute_link_reward(beta, neighbour_count) * links[entry_indices]
    )
    # Within a community an entry of F Fᵀ is about 1 / mean_size, and an entry of S about 1 / k.
    schedule = Schedule(beta, float(_INITIAL_LAMBDA_FACTOR * beta * mean_size / neighbour_count), _ITERATION_COUNT)
    projector = NormalizedProjector(pattern, posterior.labels, rng, use_indicators=regime == "blocks")
    solution = solve(Problem(pattern.indptr, [scores], prior), schedule, projector, initial_network=initial_network)
    network = pattern.to_symmetric_matrix(solution.network if use_damped else solution.undamped)
    return RegimeFit(posterior.labels, network, regime, neighbour_count, projector.basis, schedule, solution)


def _score_entries(
    pattern: SparsityPattern, weights: np.ndarray, links: np.ndarray | None, rng: np.random.Generator
) -> tuple[QuantizedWeights, np.ndarray, np.ndarray]:
    """Return the quantised weights, and the score of each entry without and with the links."""
    quantized = quantize_weights(pattern, weights, rng)
    scores = quantized.scores[quantized.levels]
    if links is None:
        return quantized, scores, scores
    # Links get a level of their own, whose likelihood ratio the sampler estimates.
    quantized.levels[links > 0] = len(quantized.scores)
    return quantized._replace(scores=np.append(quantized.scores, 0)), scores, scores + _LINK_SCORE * links


def _infer_labels(
    search: DiffuseSearch, block_fit: BlockModelFit | None, community_count: int | None
) -> tuple[Regime, Posterior]:
    if block_fit is not None:
        block_labels = block_fit.posterior.labels
        block_count = int(block_labels.max()) + 1
        target_count = community_count or block_count
        is_sufficient = block_fit.gain > _MIN_BLOCK_MODEL_GAIN and block_count >= target_count
        if is_sufficient or target_count > MAX_WEAK_COMMUNITIES:
            if target_count == block_count:
                return "blocks", block_fit.posterior
            labels = adjust_community_count(sparse.csr_array(search.network), block_labels, target_count, search.rng)
            return "blocks", Posterior.from_labels(labels)
    if community_count is not None:
        return "diffuse", search.fit_given_count(community_count)
    posterior = search.fit_automatic_count()
    if posterior.labels.max() or block_fit is None or not block_fit.posterior.labels.max():
        return "diffuse", posterior
    # The block model found some communities, so the rest of the network may have weaker ones.
    posterior = search.fit_louvain_count()
    return ("diffuse", posterior) if posterior.labels.max() else ("blocks", block_fit.posterior)


def _select_candidate_entries(
    pattern: SparsityPattern, posterior: Posterior, links: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the entries that are linked or may lie within a community, and the probability of that."""
    labels = posterior.labels.astype(np.int32)
    confidence = np.where(np.bincount(labels)[labels] > 1, posterior.confidence, 0).astype(np.float32)
    is_candidate = pattern.apply_pairwise(np.equal, labels)
    if confidence.min() < _HIGH_CONFIDENCE:
        is_candidate |= pattern.apply_pairwise(np.logical_or, confidence < _HIGH_CONFIDENCE)
    if links is not None:
        is_candidate |= links > 0
    if pattern.is_dense:
        is_candidate[:: pattern.node_count + 1] = False  # the diagonal
    entry_indices = np.flatnonzero(is_candidate)
    candidates = pattern.select_entries(entry_indices)
    pair_confidence = candidates.apply_pairwise(np.multiply, confidence)
    is_internal = candidates.apply_pairwise(np.equal, labels)
    return entry_indices, pair_confidence * is_internal + (1 - pair_confidence) / np.float32(labels.max() + 1)
