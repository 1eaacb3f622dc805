"""Running the solver along a chromosome, and measuring each bin's directionality on the denoised network S."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.boundaries.links import NO_LINKS, BinnedLinks
from hiclear.analyses.call.boundaries.networks import BandNetwork, build_networks, compute_noise_fractions
from hiclear.core.band import Mapper, get_diagonal_offsets, get_row_pointers, split_range
from hiclear.core.band_products import sum_weighted_rows
from hiclear.model.chromosome import ChromosomeModel
from hiclear.solver.loop import Problem, Schedule, solve
from hiclear.solver.parameters import compute_link_reward, estimate_beta
from hiclear.solver.polynomial import create_polynomial_projector

CHUNK_BINS = 1024
_FIRST_LAMBDA_OVER_BETA = 0.5
_NEIGHBOUR_FRACTION = 0.75  # of a row's entries, which S keeps
_BETA_SAMPLE_COUNT = 4
_BETA_SAMPLE_BINS = 50


class Directionality(NamedTuple):
    """For each bin, the excess of its downstream over its upstream contacts, relative to those expected."""

    values: np.ndarray
    variance: np.ndarray  # of the noise
    noise_fractions: np.ndarray  # the fraction of that variance from each diagonal of a full band


@dataclass(frozen=True)
class DirectionalitySolution:
    directionality: Directionality
    schedule: Schedule
    last_step: float  # the fraction of a row's mass by which S still differs from its last undamped update


def _compute_row_asymmetry(band: np.ndarray) -> np.ndarray:
    """Return twice the downstream less the upstream sum of each row of a full band."""
    signs = np.sign(get_diagonal_offsets(band.shape[1] // 2)).astype(np.float32)
    return 2 * sum_weighted_rows(band, signs).astype(float)


def fill_masked_bins(directionality: Directionality, model: ChromosomeModel) -> Directionality:
    """Give masked bins zero directionality and the median variance, so that an edge at a gap is no easier to call."""
    valid_bins = model.coverage > 0
    variance = np.where(valid_bins, directionality.variance, np.median(directionality.variance[valid_bins]))
    return directionality._replace(values=directionality.values * valid_bins, variance=variance)


def compute_raw_directionality(model: ChromosomeModel) -> list[Directionality]:
    """Return each replicate's directionality, without running the solver."""
    by_chunk = [
        [(_compute_row_asymmetry(network.band), 4 * network.variance) for network in build_networks(model, rows)]
        for rows in split_range(len(model.coverage), CHUNK_BINS)
    ]
    by_replicate = (np.concatenate(chunks, axis=1) for chunks in zip(*by_chunk, strict=True))
    noise_fractions = compute_noise_fractions(model)
    return [
        fill_masked_bins(Directionality(values, variance, noise_fractions), model) for values, variance in by_replicate
    ]


def _compute_fused_variance(networks: list[BandNetwork], alpha: np.ndarray, model: ChromosomeModel) -> np.ndarray:
    """Independent maps add variances. A coarser map may repeat another's reads, so it adds standard deviations."""
    stds = 2 * alpha[:, None] * np.sqrt([network.variance for network in networks])
    is_coarse = np.array([replicate.is_coarse for replicate in model.replicates])
    return (np.linalg.norm(stds[~is_coarse], axis=0) + stds[is_coarse].sum(axis=0)) ** 2


def _build_problem(bands: list[np.ndarray]) -> Problem:
    """Return the solver's problem for these full bands, with self-edges forbidden."""
    prior = np.zeros_like(bands[0])
    prior[:, prior.shape[1] // 2] = -np.inf
    return Problem(get_row_pointers(prior), [band.ravel() for band in bands], prior.ravel())


def _estimate_beta(model: ChromosomeModel, alpha: np.ndarray, neighbour_count: int) -> float:
    """Estimate β from a few short runs of rows, evenly spaced over the chromosome's valid bins."""
    valid_indices = np.flatnonzero(model.coverage)
    starts = valid_indices[(2 * np.arange(_BETA_SAMPLE_COUNT) + 1) * len(valid_indices) // (2 * _BETA_SAMPLE_COUNT)]
    samples = [range(start, min(start + _BETA_SAMPLE_BINS, len(model.coverage))) for start in starts]
    by_sample = [
        [network.band[model.coverage[rows] > 0] for network in build_networks(model, rows)] for rows in samples
    ]
    problem = _build_problem([np.concatenate(bands) for bands in zip(*by_sample, strict=True)])
    return estimate_beta(problem.compute_affinity(alpha), problem.indptr, neighbour_count)


def solve_directionality(
    model: ChromosomeModel, alpha: np.ndarray, links: BinnedLinks = NO_LINKS, mapper: Mapper = map
) -> DirectionalitySolution:
    """Fuse the replicates with weights `alpha` and the `links`, in overlapping chunks of rows."""
    width_bins = model.scale.solver_width_bins
    neighbour_count = round(_NEIGHBOUR_FRACTION * 2 * width_bins)
    beta = _estimate_beta(model, alpha, neighbour_count)
    schedule = Schedule(beta, _FIRST_LAMBDA_OVER_BETA * beta, fitted_constants.SOLVER_ITERATION_COUNT)
    projector = create_polynomial_projector(width_bins, model.scale.projector_width_bins)
    halo_bins = (
        2 * model.scale.projector_width_bins * schedule.max_iterations
    )  # how far the projector propagates a chunk's end

    def solve_chunk(chunk: range) -> np.ndarray:
        rows = range(chunk.start - halo_bins, chunk.stop + halo_bins)
        networks = build_networks(model, rows)
        shape = networks[0].band.shape
        problem = _build_problem([network.band for network in networks])
        links.add_to_band(problem.prior.reshape(shape), rows, compute_link_reward(beta, neighbour_count))
        solution = solve(problem, schedule, projector, alpha=alpha)
        denoised = solution.network.reshape(shape)
        change = abs(denoised - solution.undamped.reshape(shape))
        step = sum_weighted_rows(change, np.full(2 * width_bins + 1, 0.5, np.float32))
        raw = sum(
            weight * _compute_row_asymmetry(network.band) for weight, network in zip(alpha, networks, strict=True)
        )
        variance = _compute_fused_variance(networks, alpha, model)
        return np.stack([_compute_row_asymmetry(denoised), raw, variance, step])[:, halo_bins : halo_bins + len(chunk)]

    chunks = split_range(len(model.coverage), max(CHUNK_BINS, 4 * halo_bins))
    values, raw_values, variance, step = np.concatenate(list(mapper(solve_chunk, chunks)), axis=1)
    # The solver amplifies signal and noise alike, and more so at higher coverage. Dividing by that gain restores the
    # raw map's units, in which the noise is known.
    valid_bins = model.coverage > 0
    raw_values = raw_values[valid_bins]
    gain = (values[valid_bins] @ raw_values + 1e-12) / (raw_values @ raw_values + 1e-12)
    directionality = fill_masked_bins(Directionality(values / gain, variance, compute_noise_fractions(model)), model)
    return DirectionalitySolution(directionality, schedule, float(step[valid_bins].mean()))
