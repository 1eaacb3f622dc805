"""Training the denoiser on the genome sample, and applying it to one chromosome."""

from dataclasses import dataclass

import numpy as np

from hiclear.analyses.denoise.denoiser import Denoiser, denoise_band, train_denoiser
from hiclear.core.band import Band
from hiclear.core.errors import InputError
from hiclear.core.intervals import NO_INTERVALS, mark_covered_bins
from hiclear.core.lengths import Region, format_length
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.core.skipping import ChromosomeSkippedError
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.model.banded import BandedBackgroundModel, fit_background
from hiclear.model.noise import fit_noise, has_raw_counts
from hiclear.model.sampling import GenomeSample
from hiclear.pipeline.runner import ChromosomeInput

# Of the median coverage. It is lower than for `call`: bins that cannot support a boundary still gain from smoothing.
_MIN_COVERAGE_FRACTION = 0.04
_SAMPLE_PIXELS = 1_000_000
_MIN_SAMPLE_BINS = 2000
_MAX_SAMPLE_BINS = 6000
_MIN_TRAINING_READS = 2000
# A chromosome of so many bins, whose coverage differs from the sample's by this factor, gets a denoiser of its own.
_MIN_RETRAINING_BINS = 500
_MIN_RETRAINING_COVERAGE_RATIO = 3


@dataclass(frozen=True)
class GenomeDenoiser:
    """The denoiser that was trained on the genome sample, with the conditions of its training."""

    denoiser: Denoiser
    shape: BandShape
    seed: int
    reads_per_bin: float


def _fit_background(band: Band, blacklist: np.ndarray) -> BandedBackgroundModel | None:
    """Fit bias and decay to the whole band, or return None if too few bins are valid."""
    excluded = mark_covered_bins(band.bin_edges, blacklist)
    model = fit_background(
        band, bias_width=band.values.shape[1], excluded_bins=excluded, min_coverage_fraction=_MIN_COVERAGE_FRACTION
    )
    return model if model.valid_bin_count >= MIN_CHROMOSOME_BINS else None


def _get_sample_bins(shape: BandShape) -> int:
    return int(np.clip(_SAMPLE_PIXELS // shape.width_bins, _MIN_SAMPLE_BINS, _MAX_SAMPLE_BINS))


def _count_reads(model: BandedBackgroundModel) -> float:
    return model.compute_reads_per_bin(model.width) * model.valid_bin_count / 2


def train_on_sample(sample: GenomeSample, shape: BandShape, seed: int) -> GenomeDenoiser:
    """Train on the only map of `sample`. Raises InputError if it lacks raw counts, or has too few."""
    map_name = sample.maps.maps[0].name
    models = []
    for chrom, (bands,) in sample.read_regions(lambda _: [shape], _get_sample_bins(shape) * shape.bin_bp):
        _, band = bands[0]
        if model := _fit_background(band, sample.blacklist.get(chrom, NO_INTERVALS)):
            models.append(model)
    if 2 * sum(has_raw_counts(fit_noise(model)) for model in models) < len(models):
        raise InputError(
            f"{map_name}: holds balanced, scaled or smoothed values, but the denoiser is trained by splitting reads; "
            "give the raw counts (`hiclear call` accepts a balanced map)"
        )
    read_count = sum(map(_count_reads, models))
    if read_count < _MIN_TRAINING_READS:
        raise InputError(
            f"{map_name}: has {read_count:,.0f} contacts to train on at {format_length(shape.bin_bp)}, and needs "
            f"{_MIN_TRAINING_READS:,} on chromosomes of {MIN_CHROMOSOME_BINS} bins or more; try another resolution"
        )
    reads_per_bin = 2 * read_count / sum(model.valid_bin_count for model in models)
    return GenomeDenoiser(train_denoiser(models, seed=seed, mapper=sample.mapper), shape, seed, float(reads_per_bin))


def _select_denoiser(
    genome_denoiser: GenomeDenoiser, chromosome: ChromosomeInput, band: Band, model: BandedBackgroundModel
) -> Denoiser:
    """Retrain on the chromosome if its coverage differs much from the sample's, to avoid over- or undersmoothing."""
    coverage_ratio = model.compute_reads_per_bin(model.width) / genome_denoiser.reads_per_bin
    has_similar_coverage = 1 / _MIN_RETRAINING_COVERAGE_RATIO < coverage_ratio < _MIN_RETRAINING_COVERAGE_RATIO
    if has_similar_coverage or model.valid_bin_count < _MIN_RETRAINING_BINS:
        return genome_denoiser.denoiser
    rows = model.find_highest_coverage_rows(_get_sample_bins(genome_denoiser.shape))
    exposure = band.exposure.take(rows, axis=0, mode="clip")
    training_band = Band(band.values[rows], band.bin_edges[rows.start : rows.stop + 1], exposure)
    training_model = _fit_background(training_band, chromosome.blacklist)
    if training_model is None or _count_reads(training_model) < _MIN_TRAINING_READS:
        return genome_denoiser.denoiser
    return train_denoiser([training_model], seed=genome_denoiser.seed, mapper=chromosome.mapper)


def _clear_outside_region(estimates: np.ndarray, bin_edges: np.ndarray, region: Region) -> None:
    """Set the pixels of the upper band `estimates` that have an end outside `region` to zero."""
    region_bins = np.flatnonzero(mark_covered_bins(bin_edges, np.array([[region.start, region.end]])))
    stop = region_bins[-1] + 1
    estimates[: region_bins[0]] = estimates[stop:] = 0
    for distance in range(estimates.shape[1]):
        estimates[max(0, stop - distance) : stop, distance] = 0


def denoise_chromosome(genome_denoiser: GenomeDenoiser, region: Region, chromosome: ChromosomeInput) -> np.ndarray:
    """Return the chromosome's upper band of estimates, with zero outside `region`."""
    contact_map, name = chromosome.maps[0]
    (band,) = read_bands(contact_map, name, [genome_denoiser.shape], mapper=chromosome.mapper)
    model = _fit_background(band, chromosome.blacklist)
    if model is None:
        raise ChromosomeSkippedError("too thin", f"under {MIN_CHROMOSOME_BINS} bins have contacts; copied unchanged")
    denoiser = _select_denoiser(genome_denoiser, chromosome, band, model)
    estimates = denoise_band(model, denoiser, genome_denoiser.shape.bin_bp, chromosome.mapper)
    _clear_outside_region(estimates, band.bin_edges, region)
    return estimates
