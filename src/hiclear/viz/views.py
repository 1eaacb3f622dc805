"""The interface through which `plot` and `report` draw the result of any analysis.

To make an analysis drawable, give its directory a `views.py` that defines `VIEWS`, an instance of a subclass of one of:

- `MapViews`, for a result that is drawn on its contact maps, such as domains or loops;
- `FigureViews`, for a result that draws a whole figure of its own, such as quality-control curves;
- `CommunityViews`, for a result whose figure is a network sorted by community;
- `CollectionViews`, for a result that consists of other results, which get a panel each.

`plot` and `report` find `VIEWS` through the registry, so neither needs a change.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from hiclear.core.lengths import Region
from hiclear.io.maps.contact_map import ContactMap
from hiclear.viz.contacts import AnnotationLayer
from hiclear.viz.network import NetworkHeatmaps, draw_networks
from hiclear.viz.page.content import ReportContent
from hiclear.viz.scales import ColorOptions
from hiclear.viz.tracks import TrackPanel
from hiclear.viz.windows import Window

MAX_COLLECTION_PANELS = 12

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReportRequest:
    """What `report` passes to `Views.create_report`."""

    replacement_inputs: Sequence[Any]  # given by the user for inputs that have moved; usually empty
    plot_command: str  # draws the result; the page appends a region
    # For `MapViews`: opens the replicates of each of `map_roles`, and raises `InputError` if they have moved.
    open_maps: Callable[[], list[list[ContactMap]]]
    # For `MapViews`: `find_default_window`, bound to the result.
    find_default_window: Callable[[Mapping[str, Window]], Window | None]


@dataclass(frozen=True)
class FigureRequest:
    """What `plot` passes to `FigureViews.draw_figure`."""

    region: Region | None  # from --region or --chrom
    replacement_inputs: Sequence[Any]  # given by the user for inputs that have moved; usually empty
    color_options: ColorOptions
    ax: Axes | None  # the axes to draw on; None asks for a new figure


class Overlay(NamedTuple):
    """What a result adds to the figure of a region."""

    tracks: Sequence[TrackPanel] = ()
    map_annotations: Sequence[AnnotationLayer] = ()
    # For a comparison of two conditions. Unless this is None, the figure gets a panel of their fold change.
    fold_change_annotations: Sequence[AnnotationLayer] | None = None


class Views[Result](ABC):
    """The figures and the report of one analysis. Subclass `MapViews`, `FigureViews` or `CommunityViews`."""

    @abstractmethod
    def create_report(self, result: Result, request: ReportRequest) -> ReportContent:
        """Return the content of the report. `report` adds the page, the list of files and the run's settings."""

    def get_run(self, result: Any) -> Mapping[str, Any]:
        """Return the record whose inputs and settings the report lists."""
        return result.run


class CollectionViews[Result](Views[Result]):
    """The views of a directory of results. Implement `list_members`, `get_run` and `create_report`."""

    @abstractmethod
    def list_members(self, result: Result) -> dict[str, Path]:
        """Return the directory of each result that `plot` draws, by its label."""


class MapViews[Result](Views[Result]):
    """The views of a result that is drawn on the contact maps that it was computed from.

    Implement `create_overlay` and `create_report`, and override the other members where their defaults do not fit.
    `plot` reads, balances and draws the maps and the user's tracks. `viz.page.browser_reading` reads the maps for a
    report. The result's `run` must hold `parameters["resolution"]`, `chromosomes`, and its maps' paths in `inputs`.
    """

    # The keys of the maps in `run["inputs"]`, each with the default label of its panel.
    map_roles: ClassVar[Mapping[str, str]] = {"maps": ""}
    # The defaults of --square and --observed-expected.
    default_square: ClassVar[bool] = False
    default_observed_expected: ClassVar[bool] = False

    def get_map_roles(self, result: Result) -> Mapping[str, str]:
        """Return `map_roles`. Override this if they depend on the result, as the conditions of a sample sheet do."""
        return self.map_roles

    def get_display_defaults(self, result: Result) -> tuple[bool, bool]:
        """Return `default_square` and `default_observed_expected`. Override this if they depend on the result."""
        return self.default_square, self.default_observed_expected

    def get_default_labels(self, result: Result) -> list[str]:
        return list(self.get_map_roles(result).values())

    @abstractmethod
    def create_overlay(self, result: Result, window: Window, label_prefix: str, map_labels: Sequence[str]) -> Overlay:
        """Return the tracks and annotations of `result` in `window`.

        Start track labels with `label_prefix`, which distinguishes several results in one figure. `map_labels` has the
        figure's label for each of `map_roles`.
        """

    def find_default_window(self, result: Result, windows: Mapping[str, Window]) -> Window | None:
        """Return the most informative part of `windows`, which are analysed windows by chromosome.

        None, the default, leaves the choice to the coverage of the map.
        """
        return None

    def get_domains(self, result: Result) -> pd.DataFrame | None:
        """Return the intervals that `plot --domains` outlines, or None if the analysis has no domains."""
        return None


class FigureViews[Result](Views[Result]):
    """The views of a result that draws a whole figure of its own. Implement `draw_figure` and `create_report`."""

    @abstractmethod
    def draw_figure(self, result: Result, request: FigureRequest) -> Axes:
        """Draw `result`, and return the axes above which a title goes. `plot` adds the title and saves the figure.

        Without `request.ax`, start from `viz.style.create_figure`, never from pyplot. Raise `InputError` for a
        `request.region` that the figure cannot honour.
        """


class CommunityViews[Result](FigureViews[Result]):
    """The views of a network with communities. Implement `create_heatmaps` and `create_report`.

    `viz.page.communities` has the parts of such a report.
    """

    @abstractmethod
    def create_heatmaps(
        self, result: Result, region: Region | None, replacement_inputs: Sequence[Any]
    ) -> NetworkHeatmaps:
        """Return the adjacency matrices and communities to draw."""

    def draw_figure(self, result: Result, request: FigureRequest) -> Axes:
        heatmaps = self.create_heatmaps(result, request.region, request.replacement_inputs)
        if heatmaps.warning:
            logger.warning("%s", heatmaps.warning)
        return draw_networks(heatmaps, request.color_options, request.ax)
