"""The tasks of `loops` for one chromosome."""

from typing import NamedTuple, TypedDict

import numpy as np
from scipy.special import ndtr

from hiclear.analyses.call.exports import get_band_shape
from hiclear.analyses.loops.contrast import compute_contrast
from hiclear.analyses.loops.evidence import Evidence, collect_evidence
from hiclear.analyses.loops.geometry import MAX_RECOMMENDED_RESOLUTION_BP, LoopGeometry
from hiclear.analyses.loops.resolution import SUFFICIENT_CONTACTS_PER_BIN
from hiclear.analyses.loops.windows import SPOT, WindowSums, compute_background
from hiclear.core.lengths import format_length
from hiclear.core.skipping import ChromosomeSkippedError
from hiclear.io.maps.bands import read_bands
from hiclear.model.chromosome_fitting import fit_chromosome_model
from hiclear.pipeline.runner import ChromosomeInput


class Diagnostics(TypedDict, total=False):
    usable_bins: int
    masked_bp: int
    contacts_per_bin: float  # independent ones
    candidates: int
    null_std: float  # of the log odds ratio, beyond counting noise


class Measurements(NamedTuple):
    """One row for each listed loop. All are NaN for a loop that cannot be tested."""

    observed: np.ndarray
    background: np.ndarray
    log_odds_ratio: np.ndarray
    p_values: np.ndarray


class ChromosomeOutput(NamedTuple):
    evidence: Evidence
    measurements: Measurements
    diagnostics: Diagnostics


def _fit_windows(geometry: LoopGeometry, chromosome: ChromosomeInput) -> WindowSums:
    scale = geometry.model_scale
    bands = {}
    for index, (contact_map, chrom) in chromosome.maps.items():
        shape = get_band_shape(contact_map, scale, scale.band_width_bins)
        (band,) = read_bands(contact_map, chrom, [shape], mapper=chromosome.mapper)
        bands[index] = shape.bin_bp, band
    try:
        return WindowSums(fit_chromosome_model(bands, scale, chromosome.blacklist), geometry)
    except ChromosomeSkippedError as error:
        if error.skip["kind"] != "too thin":
            raise
        # The model's remedy, which is larger bins, is for domains.
        value_found = error.skip["detail"].partition(";")[0]
        requirement = (
            f"loops need about {SUFFICIENT_CONTACTS_PER_BIN} contacts per bin, "
            f"on bins of at most {format_length(MAX_RECOMMENDED_RESOLUTION_BP)}"
        )
        raise ChromosomeSkippedError("too thin", f"{value_found}; {requirement}") from None


def _measure_loops(windows: WindowSums, positions_bp: np.ndarray, null_std: float) -> Measurements:
    rows, columns = (np.searchsorted(windows.model.bin_edges, positions_bp, "right") - 1).T
    reads = windows.measure_pixels(rows, columns - rows)
    contrast = compute_contrast(reads)
    p_values = ndtr(-contrast.log_odds_ratio / np.sqrt(contrast.compute_variance(null_std)))
    values = (reads[0, SPOT], compute_background(reads), contrast.log_odds_ratio, p_values)
    return Measurements(*np.where(contrast.information > 0, values, np.nan))


def analyse_chromosome(
    geometry: LoopGeometry, links_bp: np.ndarray, listed_bp: np.ndarray, chromosome: ChromosomeInput
) -> ChromosomeOutput:
    """Collect the candidates' evidence, and measure the loops `listed_bp`. Both arrays have the shape (n, 2)."""
    windows = _fit_windows(geometry, chromosome)
    evidence, null_std = collect_evidence(windows, links_bp, chromosome.mapper)
    model = windows.model
    diagnostics = Diagnostics(
        usable_bins=int(np.count_nonzero(model.coverage)),
        masked_bp=int(np.diff(model.bin_edges)[model.coverage == 0].sum()),
        contacts_per_bin=round(windows.reads_per_bin, 1),
        candidates=len(evidence.score),
        null_std=round(null_std, 4),
    )
    return ChromosomeOutput(evidence, _measure_loops(windows, listed_bp, null_std), diagnostics)
