"""The pairs of boundaries that could enclose a domain, and the map's evidence for each."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.boundaries.scores import compute_flank_sums, compute_flank_weights
from hiclear.analyses.call.boundaries.significance import Boundaries
from hiclear.core.band import Mapper
from hiclear.core.intervals import find_runs
from hiclear.core.jit import jit_compile
from hiclear.model.boxes import BoxSums, sum_boxes
from hiclear.model.chromosome import ChromosomeModel

# Fractions of a domain's length.
_CORNER_FRACTION = 0.15
_INSULATION_WINDOW_FRACTION = 0.3  # in which its ends are compared with the boundaries inside it
_MIN_INNER_DISTANCE_FRACTION = 0.1  # a boundary closer to an end belongs to that end

_INSULATION_WINDOW_COUNT = 14
_MAX_COHESION = 0.4  # that of a domain with no boundary inside
_UNIT_STD_BANDWIDTHS = 8  # the distance at which the standard deviation of observed / expected is taken as one
_MAX_STD_BANDWIDTHS = 40  # and beyond which it is constant
_DISTANCE_OFFSET_BANDWIDTHS = 4  # closer contacts would outweigh all others, and are the least informative

type Boxes = dict[str, tuple[np.ndarray, ...]]  # by name: the top, bottom, left and right bin edges


class DomainCandidates(NamedTuple):
    anchors: np.ndarray  # bin edges: the boundaries, and the ends of gaps and breakpoints
    first: np.ndarray  # indices into `anchors`
    last: np.ndarray

    @property
    def start(self) -> np.ndarray:
        return self.anchors[self.first]

    @property
    def end(self) -> np.ndarray:
        return self.anchors[self.last]


class DomainEvidence(NamedTuple):
    """One entry per candidate. Giving all its pixels the level μ lowers the squared error by 2 μ excess - μ² weight."""

    excess: np.ndarray
    weight: np.ndarray
    features: dict[str, np.ndarray]  # those of `fitted_constants.DOMAIN_LOG_ODDS`
    cohesion: np.ndarray  # the log ratio by which its weaker end insulates more than any boundary inside it
    log_fold: np.ndarray  # from outside to inside, along its two edges


def find_candidates(boundary_edges: np.ndarray, breakpoints: np.ndarray, model: ChromosomeModel) -> DomainCandidates:
    """Return all pairs of anchors within the band that span no long gap or breakpoint (rows of two bin edges)."""
    mapped = find_runs((model.coverage > 0) | model.bridged_bins)
    gaps = np.column_stack([mapped[:-1, 1], mapped[1:, 0]])
    barriers = np.concatenate([gaps, breakpoints, [[0, mapped[0, 0]], [mapped[-1, 1], len(model.coverage)]]])
    barriers = barriers[np.argsort(barriers[:, 0], kind="stable")]
    anchors = np.unique(np.concatenate([boundary_edges, barriers.ravel()]))
    in_barrier = ((barriers[:, 0] <= anchors[:, None]) & (anchors[:, None] < barriers[:, 1])).any(axis=1)
    next_barrier = np.append(barriers[:, 0], 0)[np.searchsorted(barriers[:, 0], anchors, "right")]
    max_end = np.minimum(anchors + model.measured_width_bins, next_barrier) * ~in_barrier
    pair_counts = (np.searchsorted(anchors, max_end, "right") - np.arange(len(anchors)) - 1).clip(0)
    first = np.repeat(np.arange(len(anchors)), pair_counts)
    last = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(pair_counts) - pair_counts, pair_counts)
    return DomainCandidates(anchors, first, last)


def _build_domain_boxes(start: np.ndarray, end: np.ndarray, bandwidth_bins: float) -> Boxes:
    """Return the boxes to measure. The inside and outside strips run along the half of each edge at the corner."""
    length = end - start
    dot_radius = max(1, round(bandwidth_bins))
    corner, half = (
        np.maximum((fraction * length).round().astype(int), 1 + (length > 3)) for fraction in (_CORNER_FRACTION, 0.5)
    )
    return {
        "whole": (start, end, start, end),
        "corner": (start, start + corner, end - corner, end),
        "dot": (start - dot_radius, start + dot_radius, end - dot_radius, end + dot_radius),
        "inside_start": (start, start + corner, end - half, end),
        "outside_start": (start - corner, start, end - half, end),
        "inside_end": (start, start + half, end - corner, end),
        "outside_end": (start, start + half, end, end + corner),
    }


def _measure_boxes(
    named_boxes: Boxes, model: ChromosomeModel, mapper: Mapper
) -> tuple[dict[str, BoxSums], dict[str, np.ndarray]]:
    """Return, by name, the weighted sums that the hierarchy's fit needs, and the log enrichment."""
    bandwidth_bins = model.scale.bandwidth_bins
    reads = model.decay_reads
    distances = np.arange(len(reads)) / bandwidth_bins
    std = (distances.clip(0.5, _MAX_STD_BANDWIDTHS) / _UNIT_STD_BANDWIDTHS) ** fitted_constants.STD_EXPONENT
    # Each doubling of distance has the same weight, and a pixel counts by its area in squared bandwidths.
    pixel_weights = std / (distances + _DISTANCE_OFFSET_BANDWIDTHS) / bandwidth_bins**2
    read_weights = np.divide(pixel_weights, reads, out=np.zeros_like(std), where=reads > 0)
    by_side = zip(*named_boxes.values(), strict=True)
    boxes = np.stack([np.concatenate(edges, axis=None, dtype=np.int32) for edges in by_side])
    excess, weight = sum_boxes(model, boxes, read_weights, read_weights * std, mapper)
    # A box spans few distances, so the weights at its centre convert the sums back to reads.
    centre_distance = ((boxes[2] + boxes[3] - boxes[0] - boxes[1]) // 2).clip(1, len(reads) - 1)
    prior = fitted_constants.ENRICHMENT_PSEUDOCOUNT * read_weights[centre_distance] + 1e-3 / bandwidth_bins**2
    enrichment = np.log1p((excess / (weight / std[centre_distance] + prior)).clip(-0.99))
    offsets = np.cumsum([0, *(edges[0].size for edges in named_boxes.values())])
    slices = {name: slice(*limits) for name, limits in zip(named_boxes, pairwise(offsets), strict=True)}
    sums = {name: BoxSums(excess[rows], weight[rows]) for name, rows in slices.items()}
    return sums, {name: enrichment[rows] for name, rows in slices.items()}


@jit_compile
def _compute_cohesion(
    anchors: np.ndarray, first: np.ndarray, last: np.ndarray, windows_bins: np.ndarray, enrichment: np.ndarray
) -> np.ndarray:
    """Return `DomainEvidence.cohesion`. `enrichment` is the log enrichment across each anchor, in each window."""
    cohesion = np.full(len(first), _MAX_COHESION)
    for k in range(len(first)):
        start, end = anchors[first[k]], anchors[last[k]]
        for inner in range(first[k] + 1, last[k]):
            distance = min(anchors[inner] - start, end - anchors[inner])
            if distance >= _MIN_INNER_DISTANCE_FRACTION * (end - start):
                max_window_bins = min(distance, int(_INSULATION_WINDOW_FRACTION * (end - start)))
                window = max(0, np.searchsorted(windows_bins, max_window_bins, "right") - 1)
                weaker_end = max(enrichment[first[k], window], enrichment[last[k], window])
                cohesion[k] = min(cohesion[k], enrichment[inner, window] - weaker_end)
    return cohesion


def measure_candidates(
    candidates: DomainCandidates,
    boundaries: Boundaries,
    directionality: np.ndarray,
    model: ChromosomeModel,
    mapper: Mapper = map,
) -> DomainEvidence:
    anchors, first, last = candidates
    start, end = candidates.start, candidates.end
    scale = model.scale
    max_window_bins = max(2, _INSULATION_WINDOW_FRACTION * scale.band_width_bins)
    windows_bins = np.unique(np.geomspace(2, max_window_bins, _INSULATION_WINDOW_COUNT).round().astype(int))
    centres = anchors[:, None].repeat(len(windows_bins), axis=1)
    boxes = _build_domain_boxes(start, end, scale.bandwidth_bins)
    boxes["across"] = (centres - windows_bins, centres, centres, centres + windows_bins)
    sums, enrichment = _measure_boxes(boxes, model, mapper)
    cohesion = _compute_cohesion(anchors, first, last, windows_bins, enrichment["across"].reshape(centres.shape))
    edge_steps = [enrichment[f"inside_{edge}"] - enrichment[f"outside_{edge}"] for edge in ("start", "end")]

    # An anchor at a gap or a breakpoint counts as a boundary of median strength and significance.
    is_boundary = np.isin(anchors, boundaries.edge)
    median_strength = np.median(boundaries.strength)
    strength = np.ones(len(anchors))
    strength[is_boundary] = boundaries.strength / median_strength
    cumulative_strength = np.cumsum(strength)
    log_z = np.zeros(len(anchors))
    log_z[is_boundary] = np.log(boundaries.z / np.median(boundaries.z))
    upstream, downstream = compute_flank_sums(
        directionality, compute_flank_weights(1.2 * scale.boundary_scales_bins[0])
    )
    features = {
        "intercept": np.ones(len(first)),
        "corner": enrichment["corner"],
        "dot": enrichment["dot"],
        "edge_step": np.minimum(*edge_steps),
        "end_significance": (log_z[first] + log_z[last]) / 2,
        "inward_directionality": (downstream[start] - upstream[end]) / 2 / median_strength,
        "enclosed_strength": np.log1p(cumulative_strength[last - 1] - cumulative_strength[first]),
        "excess_length": np.log((end - start) / np.median(np.diff(anchors))).clip(0),
    }
    return DomainEvidence(sums["whole"].excess, sums["whole"].expected, features, cohesion, np.mean(edge_steps, axis=0))
