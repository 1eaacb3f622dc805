"""Colour scales: their colour maps, limits and colour bars."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.ticker import MaxNLocator

from hiclear.core.errors import InputError
from hiclear.viz.style import MASKED_COLOR, SMALL_TEXT_STYLE, style_axes

# The lightness falls monotonically, so the scale is readable in greyscale and with any colour vision deficiency.
CONTACT_COLORMAP = LinearSegmentedColormap.from_list(
    "contacts", ["#ffffff", "#fff0b8", "#fdb552", "#ee6a24", "#c1201c", "#7d0a18"]
).with_extremes(bad=MASKED_COLOR)
RATIO_COLORMAP = colormaps["RdBu_r"].with_extremes(bad=MASKED_COLOR)
MIN_MAP_FOLD_LIMIT = 2  # of the ratio scale of a map, so that ratios near 1 look pale
_FOLD_LIMITS = (1.1, 1.25, 1.5, 2, 2.5, 4, 5)


class ColorScale(NamedTuple):
    colormap: Colormap
    norm: Normalize
    label: str  # of the colour bar

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.norm.vmin or 0), float(self.norm.vmax or 0)

    def clip_values(self, values: np.ndarray) -> np.ndarray:
        """Clip `values` to positive limits, since a log scale would draw zero as missing."""
        return values.clip(*self.limits) if self.limits[0] > 0 else values

    def compute_ticks(self) -> list[float]:
        """Return a few round values within the limits."""
        low, high = self.limits
        if not isinstance(self.norm, LogNorm):
            candidates = np.array(MaxNLocator(4).tick_values(low, high))
        elif np.isclose(low * high, 1) or high < 5 * low:
            candidates = np.array([low, np.sqrt(low * high), high])
        else:
            powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
            multiples = [1] if high > 500 * low else [1, 3] if high > 25 * low else [1, 2, 5]
            candidates = np.outer(powers, multiples)
        return [float(tick) for tick in np.ravel(candidates) if low <= tick <= high]


def format_tick(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def create_contact_scale(band_values: np.ndarray, label: str = "") -> ColorScale:
    """Return a log scale from the contact level at the longest distance to the level next to the diagonal.

    Domains then span the whole scale. `band_values` has shape (bins, diagonals).
    """
    short_range = band_values[:, 1:3]
    long_range = band_values[:, -max(1, band_values.shape[1] // 4) :]
    high = float(np.quantile(short_range[short_range > 0], 0.9)) if (short_range > 0).any() else 1.0
    low = 0.6 * float(np.nanmean(long_range)) if (long_range > 0).any() else 0
    return ColorScale(CONTACT_COLORMAP, LogNorm(min(max(low, high / 1000), high / 5), high), label)


def create_ratio_scale(
    ratios: Iterable[np.ndarray], label: str = "Observed / expected", min_fold_limit: float = 1
) -> ColorScale:
    """Return a log scale, blue below 1 and red above, out to a round fold change that covers 98% of `ratios`."""
    log_folds = np.concatenate([np.abs(np.log(values[values > 0])) for values in ratios])
    required_fold = max(min_fold_limit, np.exp(np.quantile(log_folds, 0.98)) if len(log_folds) else 1)
    fold_limit = next((fold for fold in _FOLD_LIMITS if fold >= required_fold), _FOLD_LIMITS[-1])
    return ColorScale(RATIO_COLORMAP, LogNorm(1 / fold_limit, fold_limit), label)


@dataclass(frozen=True)
class ColorOptions:
    """The user's overrides of a colour scale. A field that is None overrides nothing."""

    cmap: str | Colormap | None = None
    vmin: float | None = None
    vmax: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.cmap, str) and self.cmap not in colormaps:
            raise InputError(f"--cmap must be a matplotlib colour map, such as Reds or viridis, got {self.cmap!r}")

    def override_scale(self, scale: ColorScale) -> ColorScale:
        """Return `scale` with the overrides. A `vmin` of 0 or less makes it linear."""
        low = scale.limits[0] if self.vmin is None else self.vmin
        high = scale.limits[1] if self.vmax is None else self.vmax
        if not -np.inf < low < high < np.inf:
            raise InputError(f"the colour scale would run from {low:.3g} to {high:.3g}; give a --vmin below --vmax")
        norm = Normalize() if self.vmin is not None and low <= 0 else copy.deepcopy(scale.norm)
        norm.vmin = low
        norm.vmax = high
        if self.cmap is None:
            return scale._replace(norm=norm)
        return ColorScale(colormaps.get_cmap(self.cmap).with_extremes(bad=MASKED_COLOR), norm, scale.label)


def draw_color_bar(scale: ColorScale, ax: Axes) -> None:
    color_bar = ax.figure.colorbar(ScalarMappable(scale.norm, scale.colormap), cax=ax)
    ticks = scale.compute_ticks()
    color_bar.set_ticks(ticks, labels=[format_tick(tick) for tick in ticks])
    color_bar.minorticks_off()
    color_bar.set_label(scale.label, **SMALL_TEXT_STYLE)
    style_axes(ax, "outline")
