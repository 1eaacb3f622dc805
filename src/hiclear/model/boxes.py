"""Observed and expected reads in rectangles (boxes) of a map, at a cost that is independent of their size."""

from typing import NamedTuple

import numpy as np

from hiclear.core.band import Mapper
from hiclear.core.jit import jit_compile
from hiclear.model.chromosome import ChromosomeModel

_BINS_PER_GROUP = 4096
_MIN_GROUP_GAP_BINS = 200


class BoxSums(NamedTuple):
    excess: np.ndarray  # observed minus expected
    expected: np.ndarray


@jit_compile
def _add_box_sums(
    counts: np.ndarray, exposure: np.ndarray, bias: np.ndarray, weights: np.ndarray, stop_row: int,
    triangle_sums: np.ndarray, boxes: np.ndarray, box_indices: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Sweep upwards from `stop_row` - 1, and add each box in `box_indices` to `sums` on reaching its top row.

    `box_indices` are sorted by top row. `triangle_sums` is a summed-area table, kept as a ring buffer of rows: entry
    (i, n) holds the excess and expected sums over all pixels among bins i to i + n - 1. A box is two such triangles
    minus two others. The rows of `weights` apply, by diagonal, to the counts, to the expected part of the excess, and
    to the expected sum.
    """
    buffer_length = len(triangle_sums)
    pending_count = len(box_indices)
    max_span = triangle_sums.shape[1] - 1
    count_weights, excess_weights, expected_weights = weights[0], weights[1], weights[2]
    excess = np.zeros(max_span, np.float32)
    expected = np.zeros(max_span, np.float32)
    for i in range(stop_row - 1, boxes[0, box_indices[0]] - 1, -1):
        diagonal_count = min(len(count_weights), len(bias) - i) if 0 <= i < len(bias) else 0
        if diagonal_count:
            row_counts = counts[i]
            row_exposure = exposure[min(i, len(exposure) - 1)]
            column_bias = bias[i:]
            row_bias = bias[i]
            for d in range(diagonal_count):
                pixel_bias = row_bias * column_bias[d] * row_exposure[d]
                excess[d] = (
                    row_counts[d] * count_weights[d] * np.float32(pixel_bias > 0) - pixel_bias * excess_weights[d]
                )
                expected[d] = pixel_bias * expected_weights[d]

        next_row = triangle_sums[(i + 1) % buffer_length]
        top_row = triangle_sums[i % buffer_length]
        excess_sum = expected_sum = np.float32(0)
        for d in range(np.uint64(diagonal_count)):  # unsigned indices skip numba's test for negative values
            excess_sum += excess[d]
            expected_sum += expected[d]
            span = d + np.uint64(1)
            top_row[span, 0], top_row[span, 1] = next_row[d, 0] + excess_sum, next_row[d, 1] + expected_sum
        top_tail = top_row[diagonal_count + 1 :]
        next_tail = next_row[diagonal_count:]
        for d in range(len(top_tail)):
            top_tail[d, 0], top_tail[d, 1] = next_tail[d, 0] + excess_sum, next_tail[d, 1] + expected_sum

        while pending_count and boxes[0, box_indices[pending_count - 1]] == i:
            pending_count -= 1
            box = box_indices[pending_count]
            bottom, left, right = boxes[1, box], boxes[2, box], boxes[3, box]
            bottom_row = triangle_sums[bottom % buffer_length]
            for k in range(2):
                sums[k, box] += top_row[max(right - i, 0), k] - top_row[max(left - i, 0), k]
                sums[k, box] -= bottom_row[max(right - bottom, 0), k] - bottom_row[max(left - bottom, 0), k]


def sum_boxes(
    chromosome: ChromosomeModel,
    boxes: np.ndarray,
    excess_weights: np.ndarray,
    expected_weights: np.ndarray,
    mapper: Mapper = map,
) -> BoxSums:
    """Sum the reads above the diagonal in each box, over all replicates, with the given weights by diagonal.

    `boxes` has shape (4, n): the top, bottom, left and right bin edges. They may lie past the chromosome's ends.
    """
    boxes = np.ascontiguousarray(boxes, np.int32)
    sums = np.zeros((2, boxes.shape[1]))
    if not boxes.size:
        return BoxSums(*sums)
    tops, bottoms, _, rights = boxes
    max_span = int((rights - tops).max())
    max_height = int((bottoms - tops).max())
    width = min(max_span, len(excess_weights) - 1)
    diagonal_weights = np.stack([excess_weights, excess_weights, expected_weights])[:, : width + 1]

    def add_group(box_indices: np.ndarray) -> None:
        stop_row = int(tops[box_indices[-1]]) + max_height + 1
        for model in chromosome.fine_models:
            decay = model.decay[: width + 1]
            weights = (diagonal_weights * [decay > 0, decay, decay] * model.reads_per_count).astype(np.float32)
            triangle_sums = np.zeros((max_height + 2, max_span + 2, 2), np.float32)
            _add_box_sums(
                model.counts, model.exposure, model.bias, weights, stop_row, triangle_sums, boxes, box_indices, sums
            )

    # Separate sweeps let threads share the work, and skip the rows that are far from any box.
    order = np.argsort(tops, kind="stable")
    sorted_tops = tops[order]
    follows_gap = np.diff(sorted_tops) > max_height + _MIN_GROUP_GAP_BINS
    starts_chunk = np.diff(sorted_tops // max(_BINS_PER_GROUP, 8 * max_height)) > 0
    list(mapper(add_group, np.split(order, np.flatnonzero(follows_gap | starts_chunk) + 1)))
    return BoxSums(sums[0], sums[1].clip(0))


def count_box_reads(
    chromosome: ChromosomeModel, boxes: np.ndarray, mapper: Mapper = map
) -> tuple[np.ndarray, np.ndarray]:
    """Return the observed and expected reads in each box. `boxes` is as for `sum_boxes`."""
    weights = np.ones(len(chromosome.decay_reads))
    excess, expected = sum_boxes(chromosome, boxes, weights, weights, mapper)
    return (excess + expected).clip(0), expected
