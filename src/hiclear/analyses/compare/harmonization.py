"""Making the maps of one chromosome comparable: the same distances, and the same bin coordinates."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hiclear.core.errors import InputError
from hiclear.core.lengths import format_length
from hiclear.model.banded import BandedBackgroundModel, refit_background
from hiclear.model.masking import find_measured_width

_MAX_OFFSET_BINS = 10
_PROFILE_WIDTH_BINS = 5
_MIN_OFFSET_Z = 6
# Of the peak correlation. An offset of one bin of a finer resolution is a fraction of a bin here.
_MIN_OFFSET_ASYMMETRY = 0.2
_MAX_PROFILE_DEVIATIONS = 4  # in median absolute deviations, so that no single bin decides


def restrict_to_common_distances(
    models: Mapping[int, BandedBackgroundModel], bias_width: int
) -> dict[int, BandedBackgroundModel]:
    """Refit `models` without the diagonals that any of them lacks, as does a file that stores only a band."""
    is_stored = np.array([model.decay > 0 for model in models.values()])
    distances = np.arange(is_stored.shape[1])
    is_common = is_stored.all(axis=0) & (
        distances <= min(find_measured_width(model.decay) for model in models.values())
    )
    is_excluded = is_stored.any(axis=0) & ~is_common
    if not is_excluded.any() or not is_common.any():
        return dict(models)
    if not is_excluded[: bias_width + 1].any():
        return {index: replace(model, decay=model.decay * is_common) for index, model in models.items()}
    return {
        index: refit_background(model, model.counts * is_common, model.exposure * is_common, bias_width)
        for index, model in models.items()
    }


def _standardize(values: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    if not is_valid.any():
        return np.zeros(len(values))
    centered = (values - np.median(values[is_valid])) * is_valid
    limit = _MAX_PROFILE_DEVIATIONS * np.median(abs(centered[is_valid]))
    clipped = centered.clip(-limit, limit)
    return clipped / (np.linalg.norm(clipped) or 1)


def _compute_position_profiles(model: BandedBackgroundModel) -> np.ndarray:
    """Return two rows that vary from bin to bin, and that libraries share: bin bias, and the contacts' direction."""
    observed, expected = model.sum_flank_reads(1, _PROFILE_WIDTH_BINS + 1) + 1
    downstream, upstream = np.log(observed / expected)
    log_bias = np.log(np.where(model.bias > 0, model.bias, 1))
    is_valid = (model.bias[1:] > 0) & (model.bias[:-1] > 0)
    return np.array([_standardize(np.diff(profile), is_valid) for profile in (log_bias, downstream - upstream)])


def _find_offset(reference: np.ndarray, profiles: np.ndarray) -> int:
    """Return the bins by which `profiles` lie downstream of `reference`, or 0 if their correlation is symmetric."""
    length = min(reference.shape[1], profiles.shape[1])
    padded = np.pad(profiles[:, :length], ((0, 0), (_MAX_OFFSET_BINS, _MAX_OFFSET_BINS)))
    products = np.array(
        [reference[:, :length] * padded[:, lag:][:, :length] for lag in range(2 * _MAX_OFFSET_BINS + 1)]
    )
    # The profile that agrees best decides, so that boundaries which really moved are not taken for an offset.
    products = products[:, products.sum(axis=2).max(axis=0).argmax()]
    correlations = products.sum(axis=1)
    asymmetry = products - products[::-1]
    is_asymmetric = asymmetry.sum(axis=1) > np.maximum(
        _MIN_OFFSET_Z * np.linalg.norm(asymmetry, axis=1), _MIN_OFFSET_ASYMMETRY * correlations.max()
    )
    is_near_peak = abs(np.arange(len(products)) - correlations.argmax()) <= 1
    candidates = np.flatnonzero(is_asymmetric & is_near_peak)
    return int(candidates[correlations[candidates].argmax()]) - _MAX_OFFSET_BINS if len(candidates) else 0


def reject_offset_maps(models: Mapping[int, BandedBackgroundModel], names: Mapping[int, str], chrom: str) -> None:
    """Raise InputError if a map's bins on `chrom` are shifted against those of the map with the highest coverage."""
    profiles = {index: _compute_position_profiles(model) for index, model in models.items()}
    reference = max(models, key=lambda index: models[index].decay_reads.sum())
    for index in models:
        if offset_bins := _find_offset(profiles[reference], profiles[index]):
            first, second = sorted([reference, index])
            direction = "downstream" if (offset_bins > 0) == (index == second) else "upstream"
            offset_bp = abs(offset_bins) * int(np.median(np.diff(models[index].bin_edges)))
            raise InputError(
                f"{names[second]}: on chromosome {chrom} its contacts lie up to {format_length(offset_bp)} "
                f"{direction} of those in {names[first]}, as when bins are numbered from 0 in one file and from 1 in "
                "the other; bin both maps with one tool, on one assembly"
            )
