"""Testing that a candidate domain includes its interior, and is not two distant loci that contact each other.

Two of its inner boundaries split a candidate into a head, a middle and a tail. It is *hollow* if, for some split, the
middle is enriched for contacts with neither the head nor the tail, and those two contact each other far more.
"""

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.domains.evidence import DomainCandidates
from hiclear.core.band import Mapper
from hiclear.core.jit import jit_compile, jit_inline
from hiclear.model.boxes import sum_boxes
from hiclear.model.chromosome import ChromosomeModel

_MIN_MIDDLE_FRACTION = 0.12  # of the candidate's length; a domain may well hold a smaller locus that keeps apart
_MAX_MIDDLE_RATIO = 1.1  # observed / expected
_STANDARD_ERRORS = 2.0
_MIN_AREA = 0.5  # in pixels of median coverage


@jit_inline
def _sum_rectangle(triangles: np.ndarray, top: int, bottom: int, left: int, right: int) -> float:
    """Return the sum over the pixels between two intervals, whose ends are indices of anchors."""
    outer = triangles[top, right - top] - triangles[top, left - top]
    return outer - triangles[bottom, right - bottom] + triangles[bottom, left - bottom]


@jit_compile
def _compute_hollowness(
    anchors: np.ndarray, first: np.ndarray, last: np.ndarray, triangles: np.ndarray, decay_reads: np.ndarray
) -> np.ndarray:
    """Return the highest lower bound over the splits on log(corner ratio / middle ratio), or 0 if that is higher.

    The corner is between head and tail. The middle's observed / expected is the higher of those with head and tail.
    `triangles[k, i, n]` is the excess (k = 0) or the area (k = 1) of the pixels between anchors i and i + n.
    """
    hollowness = np.zeros(len(first))
    excess, area = triangles[0], triangles[1]
    for k in range(len(first)):
        a, d = first[k], last[k]
        length = anchors[d] - anchors[a]
        for b in range(a + 1, d):
            for c in range(b + 1, d):
                middle_length = anchors[c] - anchors[b]
                head_area = _sum_rectangle(area, a, b, b, c)
                tail_area = _sum_rectangle(area, b, c, c, d)
                corner_area = _sum_rectangle(area, a, b, c, d)
                if middle_length < _MIN_MIDDLE_FRACTION * length or min(head_area, tail_area, corner_area) < _MIN_AREA:
                    continue
                head_ratio = 1 + _sum_rectangle(excess, a, b, b, c) / head_area
                tail_ratio = 1 + _sum_rectangle(excess, b, c, c, d) / tail_area
                middle_ratio = max(head_ratio, tail_ratio, 0.01)
                corner_ratio = 1 + _sum_rectangle(excess, a, b, c, d) / corner_area
                if middle_ratio < min(_MAX_MIDDLE_RATIO, corner_ratio):
                    # Each rectangle's reads follow from the distance at its centre.
                    head_reads = head_area * decay_reads[(anchors[c] - anchors[a]) // 2]
                    tail_reads = tail_area * decay_reads[(anchors[d] - anchors[b]) // 2]
                    corner_reads = corner_area * decay_reads[(length + middle_length) // 2]
                    error = np.sqrt(1 / min(head_reads, tail_reads) + 1 / corner_reads)
                    hollowness[k] = max(hollowness[k], np.log(corner_ratio / middle_ratio) - _STANDARD_ERRORS * error)
    return hollowness


def mark_hollow_candidates(
    candidates: DomainCandidates, is_tested: np.ndarray, model: ChromosomeModel, mapper: Mapper = map
) -> np.ndarray:
    """Mark the hollow ones among the `candidates` for which `is_tested` is true."""
    anchors, first, last = candidates
    reads = model.decay_reads
    # Every pixel has the same weight. Weights by reads would measure only the insulation beside the diagonal.
    weights = np.divide(1, reads, out=np.zeros_like(reads), where=reads > 0)
    triangles = np.zeros((2, len(anchors), (last - first).max() + 1))
    boxes = np.stack([candidates.start, candidates.end] * 2)
    triangles[:, first, last - first] = sum_boxes(model, boxes, weights, weights, mapper)
    hollowness = np.zeros(len(first))
    hollowness[is_tested] = _compute_hollowness(anchors, first[is_tested], last[is_tested], triangles, reads)
    return hollowness > fitted_constants.MAX_HOLLOWNESS
