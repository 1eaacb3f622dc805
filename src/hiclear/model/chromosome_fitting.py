"""Fitting a `ChromosomeModel` to the bands of one chromosome, or explaining why the chromosome is skipped."""

from collections.abc import Callable, Mapping

import numpy as np

from hiclear.core.band import Band
from hiclear.core.lengths import format_length
from hiclear.core.limits import MIN_CHROMOSOME_BINS, MIN_READS_PER_BIN
from hiclear.core.skipping import ChromosomeSkippedError
from hiclear.model.agreement import have_same_reads
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.chromosome import ChromosomeModel, ReplicateModel
from hiclear.model.fitting import fit_map
from hiclear.model.scale import MAX_BIN_BP, ScaleParameters

_RECOMMENDED_READS_PER_BIN = 200


def _check_coverage(model: BandedBackgroundModel, bin_bp: int, bias_width: int) -> None:
    """Raise ChromosomeSkippedError if `model` has too few valid bins, or too few contacts per bin."""
    valid_bin_count = model.valid_bin_count
    if not valid_bin_count:
        raise ChromosomeSkippedError("empty", "no contacts near the diagonal")
    if valid_bin_count < MIN_CHROMOSOME_BINS:
        raise ChromosomeSkippedError("too thin", f"{valid_bin_count} bins have contacts")
    contacts_per_valid_bin = model.compute_reads_per_bin(bias_width) * model.variance_inflation
    if contacts_per_valid_bin < MIN_READS_PER_BIN:
        contacts_per_bin = contacts_per_valid_bin * valid_bin_count / np.ptp(np.flatnonzero(model.bias))
        required_bp = bin_bp * _RECOMMENDED_READS_PER_BIN / max(contacts_per_bin, 1e-9)
        rounded_bp = float(f"{required_bp:.0e}")  # to one significant digit
        remedy = f"bins of about {format_length(rounded_bp)}" if rounded_bp <= MAX_BIN_BP else "no bin size"
        detail = f"{contacts_per_bin:.2g} contacts per {format_length(bin_bp)} bin; that coverage supports {remedy}"
        raise ChromosomeSkippedError("too thin", detail)


def fit_chromosome_model(
    bands: Mapping[int, tuple[int, Band]],
    scale: ScaleParameters,
    blacklist: np.ndarray,
    fit_band: Callable[[Band, int, np.ndarray], BandedBackgroundModel] = fit_map,
) -> ChromosomeModel:
    """Fit each input's background model. `bands` maps the index of an input to its bin size in bp and its band.

    Duplicate inputs and inputs with too little coverage are omitted. Raises ChromosomeSkippedError if no input remains
    on the solver's bins. `fit_band` lets a `GenomeSample` supply its cached fits.
    """
    replicates: list[ReplicateModel] = []
    skip_error = ChromosomeSkippedError("empty", "only the lower-resolution maps have it")
    fine_edges = (band.bin_edges for bin_bp, band in bands.values() if bin_bp == scale.bin_bp)
    longest_edges = max(fine_edges, key=len, default=np.zeros(0))
    for map_index, (bin_bp, band) in sorted(bands.items(), key=lambda item: item[1][0]):
        if bin_bp == scale.bin_bp and len(band.bin_edges) < len(longest_edges):
            band = band.extend_to(longest_edges)  # a triplet file does not state the chromosome's length
        if any(have_same_reads(band.values, bands[replicate.map_index][1].values) for replicate in replicates):
            continue
        bias_width = max(2, scale.bias_width_bins * scale.bin_bp // bin_bp)
        model = fit_band(band, bias_width, blacklist)
        try:
            _check_coverage(model, bin_bp, bias_width)
        except ChromosomeSkippedError as error:
            if bin_bp == scale.bin_bp:
                skip_error = error
        else:
            replicates.append(ReplicateModel(map_index, model, is_coarse=bin_bp > scale.bin_bp))
    if not replicates or replicates[0].is_coarse:
        raise skip_error
    return ChromosomeModel(replicates, scale)
