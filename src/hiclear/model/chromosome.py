"""The background models of all input maps on one chromosome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiclear.core.intervals import find_runs, mark_covered_bins
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.masking import find_measured_width
from hiclear.model.scale import ScaleParameters

_MAX_BRIDGED_GAP_BANDWIDTHS = 20


@dataclass(frozen=True)
class ReplicateModel:
    """One input map on one chromosome."""

    map_index: int  # the map's index among the inputs
    background: BandedBackgroundModel
    is_coarse: bool = False  # whether its bins are larger than the solver's


@dataclass(frozen=True)
class ChromosomeModel:
    """All input maps on one chromosome. The bins of the first replicate are the solver's bins."""

    replicates: Sequence[ReplicateModel]
    scale: ScaleParameters

    @property
    def bin_edges(self) -> np.ndarray:
        return self.replicates[0].background.bin_edges

    @property
    def fine_models(self) -> list[BandedBackgroundModel]:
        """The models that are on the solver's bins. All sums and means below are over these."""
        return [replicate.background for replicate in self.replicates if not replicate.is_coarse]

    @cached_property
    def decay_reads(self) -> np.ndarray:
        """The expected reads of a pixel between two bins of median coverage, by diagonal."""
        return np.sum([model.decay_reads for model in self.fine_models], axis=0)

    @cached_property
    def measured_width_bins(self) -> int:
        """The last diagonal with data, which is less than the band's width if the file holds only a narrower band."""
        return find_measured_width(self.decay_reads)

    @cached_property
    def coverage(self) -> np.ndarray:
        """Each bin's coverage relative to the median bin; zero where it is masked in every map."""
        map_weights = [model.decay_reads.sum() for model in self.fine_models]
        return np.average([model.bias for model in self.fine_models], axis=0, weights=map_weights)

    def sum_flank_reads(self, start_distance: int, stop_distance: int) -> np.ndarray:
        """Return the sum of `BandedBackgroundModel.sum_flank_reads` over the maps."""
        return np.sum([model.sum_flank_reads(start_distance, stop_distance) for model in self.fine_models], axis=0)

    @cached_property
    def bridged_bins(self) -> np.ndarray:
        """The mask of the bins in short interior gaps. Boundary tests and domains may span those."""
        bin_count = len(self.coverage)
        gaps = find_runs(self.coverage == 0)
        is_short = np.diff(gaps)[:, 0] <= _MAX_BRIDGED_GAP_BANDWIDTHS * self.scale.bandwidth_bins
        is_interior = (gaps[:, 0] > 0) & (gaps[:, 1] < bin_count)
        return mark_covered_bins(np.arange(bin_count + 1), gaps[is_short & is_interior])

    @property
    def contacts_per_bin(self) -> float:
        """The mean number of contacts of a valid bin, within the distance on which the bias is fitted."""
        return sum(
            model.compute_reads_per_bin(self.scale.bias_width_bins) * model.variance_inflation
            for model in self.fine_models
        )
