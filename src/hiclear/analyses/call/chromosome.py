"""Calling the boundaries and domains of one chromosome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from hiclear.analyses.call.boundaries.breakpoints import Breakpoints, find_breakpoints, mask_across_breakpoints
from hiclear.analyses.call.boundaries.calibration import Calibration
from hiclear.analyses.call.boundaries.copy_number import mark_copy_number_steps
from hiclear.analyses.call.boundaries.directionality import solve_directionality
from hiclear.analyses.call.boundaries.link_relevance import estimate_link_relevance
from hiclear.analyses.call.boundaries.links import bin_links, estimate_link_trust
from hiclear.analyses.call.boundaries.long_range import compute_long_range_directionality
from hiclear.analyses.call.boundaries.prior import compute_prior_weights
from hiclear.analyses.call.boundaries.refinement import refine_positions
from hiclear.analyses.call.boundaries.scores import compute_boundary_scores
from hiclear.analyses.call.boundaries.sensitivity import compute_local_signal_to_noise, compute_signal_to_noise
from hiclear.analyses.call.boundaries.significance import rank_boundaries
from hiclear.analyses.call.domains.hierarchy import call_domains
from hiclear.core.band import Band, Mapper
from hiclear.core.intervals import find_runs
from hiclear.model.chromosome import ChromosomeModel

_CONVERGED_STEP = 0.05
_BREAKPOINT_MARGIN_BANDWIDTHS = 2  # a peak this close to a breakpoint is the breakpoint itself


class ViewRecord(TypedDict):
    map: int  # the input index
    resolution: int


class Diagnostics(TypedDict, total=False):
    """What `run.json` records for a called chromosome. docs/outputs.md explains the keys."""

    views: list[ViewRecord]
    alpha: list[float]
    beta: float
    rounds: int
    converged: bool
    last_step: float
    usable_bins: int
    contacts_per_bin: float
    reads_per_count: float
    pixel_noise: float
    signal_to_noise: float
    links: int
    link_trust: float
    copy_number_steps: int


@dataclass(frozen=True)
class ChromosomeCalls:
    """Positions are in bp, and intervals are rows of start and end."""

    boundaries: np.ndarray
    strength: np.ndarray
    q_value: np.ndarray
    domains: np.ndarray
    domain_log_fold: np.ndarray
    breakpoints: Breakpoints
    masked: np.ndarray
    bin_edges: np.ndarray  # of the solver's bins
    strength_track: np.ndarray  # one value for each of those bins; NaN where masked
    signal_to_noise: np.ndarray  # the same; see `compute_local_signal_to_noise`
    diagnostics: Diagnostics


def call_chromosome(
    model: ChromosomeModel,
    calibration: Calibration,
    *,
    fdr: float,
    links: np.ndarray,
    blacklist: np.ndarray,
    fine_bands: Sequence[Band] = (),
    mapper: Mapper = map,
) -> ChromosomeCalls:
    """Find breakpoints, then the boundaries with a q-value of at most `fdr`, then the domains between them.

    `links` are rows of two positions in bp and a weight. `fine_bands`, on smaller bins than the model's, refine the
    boundaries' positions.
    """
    breakpoints = find_breakpoints(model, mapper)
    model = mask_across_breakpoints(model, breakpoints)
    scale = model.scale
    valid_bins = model.coverage > 0
    alpha = calibration.get_replicate_weights(model)

    binned_links = bin_links(links, model)
    # Links substitute for reads. At high coverage they would only displace boundaries.
    link_trust = estimate_link_trust(model, binned_links) * calibration.noise_fraction
    if link_trust:
        link_trust *= estimate_link_relevance(model, alpha, binned_links)
    solution = solve_directionality(
        model, alpha, binned_links._replace(weight=link_trust * binned_links.weight), mapper
    )
    by_scale = solution.directionality, solution.directionality, compute_long_range_directionality(model, mapper)
    scores = [
        compute_boundary_scores(directionality, model, width_bins)
        for directionality, width_bins in zip(by_scale, scale.boundary_scales_bins, strict=True)
    ]

    peaks = rank_boundaries(scores, compute_prior_weights(scores[0], model, calibration.prior_slopes), model)
    margin_bins = max(1, _BREAKPOINT_MARGIN_BANDWIDTHS * scale.bandwidth_bins)
    starts, ends = breakpoints.intervals.T[:, :, None]
    at_breakpoint = ((starts - margin_bins <= peaks.edge) & (peaks.edge <= ends + margin_bins)).any(axis=0)
    boundaries = peaks.select((peaks.q_value <= fdr) & ~at_breakpoint)
    at_copy_number_step = mark_copy_number_steps(boundaries.edge, scores[0], model)
    boundaries = boundaries.select(~at_copy_number_step)
    domains = call_domains(boundaries, breakpoints.intervals, solution.directionality.values, model, mapper)

    finest_scores = scores[0].values
    positions_bp = model.bin_edges.copy()
    if fine_bands and len(boundaries.edge):
        positions_bp[boundaries.edge] = refine_positions(boundaries.edge, finest_scores, model, fine_bands, blacklist)
    # A bin has the score of the edge at its start. A refined boundary, or one in a short gap, sets that of its bin.
    strength_track = np.where(valid_bins, finest_scores[:-1], np.nan)
    strength_track[np.searchsorted(model.bin_edges, positions_bp[boundaries.edge], "right") - 1] = boundaries.strength
    first_background = model.replicates[0].background
    return ChromosomeCalls(
        boundaries=positions_bp[boundaries.edge],
        strength=boundaries.strength,
        q_value=boundaries.q_value,
        domains=positions_bp[domains.intervals],
        domain_log_fold=domains.log_fold,
        breakpoints=breakpoints._replace(intervals=model.bin_edges[breakpoints.intervals]),
        masked=model.bin_edges[find_runs(~valid_bins)],
        bin_edges=model.bin_edges,
        strength_track=strength_track,
        signal_to_noise=compute_local_signal_to_noise(scores[1], model, blacklist),
        diagnostics={
            "views": [
                {"map": replicate.map_index, "resolution": int(np.median(np.diff(replicate.background.bin_edges)))}
                for replicate in model.replicates
            ],
            "alpha": alpha.tolist(),
            "beta": solution.schedule.beta,
            "rounds": solution.schedule.max_iterations,
            "converged": solution.last_step < _CONVERGED_STEP,
            "last_step": solution.last_step,
            "usable_bins": int(valid_bins.sum()),
            "contacts_per_bin": model.contacts_per_bin,
            "reads_per_count": first_background.reads_per_count,
            "pixel_noise": first_background.dispersion**0.5,
            "signal_to_noise": compute_signal_to_noise(scores[1], model),
            "links": len(binned_links.weight),
            "link_trust": link_trust,
            "copy_number_steps": int(at_copy_number_step.sum()),
        },
    )
