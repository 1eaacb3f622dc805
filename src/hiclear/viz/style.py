"""The colours, fonts, axis styles and file output that all figures share."""

import warnings
from pathlib import Path
from typing import IO, Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patheffects import AbstractPathEffect, withStroke
from matplotlib.ticker import Formatter, FuncFormatter, MaxNLocator

# No figure depends on distinguishing red from green.
BLACK = "#1a1a1a"
GRAY = "#7b8794"
MASKED_COLOR = "#d9d9d9"
BLUE = "#0b5cad"
BRIGHT_BLUE = "#0a6fe0"
PALE_BLUE = "#a9c9e8"
PURPLE = "#7a3b8f"
RED = "#b2182b"
TEAL = "#00796b"
TRACK_COLORS = ("#3b4a5a", TEAL, "#b35900", PURPLE, BLUE, RED)

IMAGE_FORMATS = ("png", "svg", "pdf")
FIGURE_WIDTH_INCHES = 7.2  # two columns of a journal
DEFAULT_DPI = 300
_CREATOR = "hiclear plot"

# Users' labels are never parsed as formulas.
TEXT_STYLE: dict[str, Any] = {"fontsize": 8, "parse_math": False, "usetex": False}
SMALL_TEXT_STYLE: dict[str, Any] = TEXT_STYLE | {"fontsize": 7}


def create_figure(width_inches: float, height_inches: float) -> Figure:
    return Figure((width_inches, height_inches), facecolor="white")


def get_root_figure(ax: Axes) -> Figure:
    """Return the outermost figure, also when `ax` is on a subfigure."""
    return ax.figure.figure


def style_axes(ax: Axes, *visible_spines: str) -> None:
    """Give `ax` thin lines and small ticks, and hide all but `visible_spines`."""
    for name, spine in ax.spines.items():
        spine.set(visible=name in visible_spines, linewidth=0.6)
    ax.tick_params(which="both", labelsize=7, width=0.6, length=2.5, pad=2)
    ax.grid(False)


def set_genomic_ticks(axis: Axis, max_position_bp: float, max_tick_count: int = 8) -> str:
    """Put ticks at round positions, all in one unit, and return that unit: "Mb", "kb" or "bp"."""
    unit, unit_bp = ("Mb", 1e6) if max_position_bp >= 1e6 else ("kb", 1e3) if max_position_bp >= 1e3 else ("bp", 1)
    axis.set_major_locator(MaxNLocator(max_tick_count, steps=[1, 2, 5, 10], integer=True))
    axis.set_major_formatter(FuncFormatter(lambda position_bp, _: Formatter.fix_minus(f"{position_bp / unit_bp:,.9g}")))
    return unit


def create_halo(line_width: float) -> list[AbstractPathEffect]:
    """Return a white stroke around a line, which keeps it visible on the darkest part of a map."""
    return [withStroke(linewidth=line_width + 0.8, foreground="white", alpha=0.85)]


def add_title(ax: Axes, title: str) -> None:
    """Write `title` above `ax`, and above its legend if it has one."""
    legend = ax.get_legend()
    text_style: dict[str, Any] = TEXT_STYLE | {"fontsize": 10, "fontweight": "bold", "va": "bottom"}
    coordinates = ("axes fraction", legend or "axes fraction")
    offset_points = (0, 5 if legend else 15)
    ax.annotate(title, (0, 1), offset_points, coordinates, "offset points", annotation_clip=False, **text_style)


def is_saved_figure(path: Path) -> bool:
    """Return whether `save_figure` wrote the file at `path`."""
    return _CREATOR.encode() in path.read_bytes()


def save_figure(figure: Figure, target: Path | IO[bytes], image_format: str, dpi: int = DEFAULT_DPI) -> None:
    """Write `figure` with editable text and without a date, so that the same figure gives the same bytes."""
    omitted_date = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(image_format, {})
    metadata = omitted_date | {"Creator": _CREATOR}
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hiclear", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the glyph is drawn as a box
        figure.savefig(target, format=image_format, dpi=dpi, metadata=metadata, bbox_inches="tight", pad_inches=0.06)
