"""Adjacency matrices as heatmaps, with the nodes sorted by community."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1 import make_axes_locatable
from scipy import sparse

from hiclear.viz.scales import CONTACT_COLORMAP, ColorOptions, ColorScale, draw_color_bar
from hiclear.viz.style import BRIGHT_BLUE, FIGURE_WIDTH_INCHES, TEXT_STYLE, create_figure, create_halo, style_axes

_MIN_POOLED_PIXELS = 100
_MAX_PIXELS = 900
_MIN_EDGES_PER_PIXEL = 0.05  # a sparser heatmap would look blank, so its nodes are pooled


class NetworkHeatmaps(NamedTuple):
    """The data of a network figure."""

    matrices: Mapping[str, Any]  # dense or sparse adjacency matrices on the same nodes, by panel title
    communities: np.ndarray  # of each node; negative for none
    node_name: str  # what the axis calls the nodes, such as "Elements"
    locus: str = ""  # of the nodes, if they lie on a chromosome
    warning: str = ""  # why an input is missing from `matrices`


def _pool_matrix(matrix: Any, node_ranks: np.ndarray, pixel_count: int) -> np.ndarray:
    """Return the mean weights between `pixel_count` runs of consecutive ranks, relative to the mean of all pairs.

    Self-loops are excluded.
    """
    node_count = len(node_ranks)
    pixels = node_ranks * pixel_count // node_count
    pooling = sparse.csr_array((np.ones(node_count), (pixels, np.arange(node_count))), (pixel_count, node_count))
    sums = pooling @ matrix @ pooling.T
    sums = (sums.toarray() if sparse.issparse(sums) else sums) - np.diag(pooling @ matrix.diagonal())
    nodes_per_pixel = pooling.sum(axis=1)
    return sums / np.outer(nodes_per_pixel, nodes_per_pixel) * node_count**2 / (sums.sum() or 1)


def _list_community_boxes(sorted_communities: np.ndarray) -> list[list[tuple[int, int]]]:
    limits = np.flatnonzero(np.diff(sorted_communities, prepend=np.nan, append=np.nan)).tolist()
    return [
        [(start, start), (end, start), (end, end), (start, end), (start, start)]
        for start, end in pairwise(limits)
        if sorted_communities[start] >= 0
    ]


def draw_networks(heatmaps: NetworkHeatmaps, color_options: ColorOptions, ax: Axes | None = None) -> Axes:
    """Draw a panel for each matrix with the communities outlined, and return the first."""
    matrices = heatmaps.matrices
    communities = heatmaps.communities
    node_count = len(communities)
    if ax is None:
        ax = create_figure(FIGURE_WIDTH_INCHES * (0.5 * len(matrices)), FIGURE_WIDTH_INCHES * 0.5).add_subplot()
        ax.figure.subplots_adjust(left=0.08, right=0.93)
    node_order = np.lexsort((communities, communities < 0))
    edge_count = min(matrix.nnz if sparse.issparse(matrix) else matrix.size for matrix in matrices.values())
    filled_pixel_count = max(_MIN_POOLED_PIXELS, (edge_count / _MIN_EDGES_PER_PIXEL) ** 0.5)
    pixel_count = int(min(node_count, _MAX_PIXELS, filled_pixel_count))
    images = [_pool_matrix(matrix, np.argsort(node_order), pixel_count) for matrix in matrices.values()]
    high = np.mean([np.quantile(image[image > 0], 0.95) if image.max() > 0 else 1 for image in images])
    default_scale = ColorScale(CONTACT_COLORMAP, PowerNorm(0.5, 0, high), "Weight over the mean weight")
    scale = color_options.override_scale(default_scale)

    boxes = _list_community_boxes(communities[node_order])
    extent = (0, node_count, node_count, 0)
    divider = make_axes_locatable(ax)
    panels = [ax, *(divider.append_axes("right", "100%", pad=0.25, sharey=ax) for _ in images[1:])]
    for panel, title, image in zip(panels, matrices, images, strict=True):
        panel.imshow(image, scale.colormap, scale.norm, interpolation="none", origin="upper", extent=extent)
        outlines = LineCollection(boxes, colors=BRIGHT_BLUE, linewidths=0.6, path_effects=create_halo(0.3))
        panel.add_collection(outlines, autolim=False)
        style_axes(panel, *panel.spines)
        panel.tick_params(labelleft=panel is ax)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        panel.set_title(title, loc="left", pad=3, **TEXT_STYLE)
        panel.set_xlabel(f"{heatmaps.node_name}, by community", **TEXT_STYLE)
    draw_color_bar(scale, divider.append_axes("right", 0.09, pad=0.08))
    return ax
