"""Estimates of one quantity at many sites, such as bin edges or domains, with the variance of their noise."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

MISSING_VARIANCE = 1e6  # marks a site without data, and gives it a negligible weight in any mean


class Estimates(NamedTuple):
    """The last axis is that of the sites. Stacked estimates have a row for each map or condition."""

    value: np.ndarray
    variance: np.ndarray

    @property
    def is_valid(self) -> np.ndarray:
        """Whether each site has data. The threshold leaves room for arithmetic on `MISSING_VARIANCE`."""
        return self.variance < np.sqrt(MISSING_VARIANCE)

    def select(self, index: np.ndarray | slice) -> Estimates:
        return Estimates(self.value[..., index], self.variance[..., index])

    def drop_missing(self) -> Estimates:
        return self.select(self.is_valid)

    def scale(self, factor: float) -> Estimates:
        return Estimates(factor * self.value, np.where(self.is_valid, factor**2, 1) * self.variance)

    def add_variance(self, variance: float | np.ndarray) -> Estimates:
        return Estimates(self.value, self.variance + variance)


def create_missing_estimates(site_count: int) -> Estimates:
    return Estimates(np.zeros(site_count), np.full(site_count, MISSING_VARIANCE))


def concatenate_estimates(parts: Sequence[Estimates]) -> Estimates:
    return Estimates(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def stack_estimates(rows: Sequence[Estimates]) -> Estimates:
    return Estimates(*map(np.array, zip(*rows, strict=True)))


def unstack_estimates(stacked: Estimates) -> list[Estimates]:
    return list(map(Estimates, stacked.value, stacked.variance, strict=True))


def concatenate_chromosome_estimates(estimates_by_chromosome: Iterable[Sequence[Estimates]]) -> list[Estimates]:
    """Return each map's genome-wide estimates, given each chromosome's estimates for all maps."""
    return [concatenate_estimates(parts) for parts in zip(*estimates_by_chromosome, strict=True)]


def get_consecutive_slices(lengths: Iterable[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(lengths, initial=0))]


def fill_missing_maps(estimates_by_map: Mapping[int, Estimates], map_count: int) -> list[Estimates]:
    """Return an entry for each of `map_count` maps, with missing estimates for those that were left out."""
    site_count = len(next(iter(estimates_by_map.values())).value)
    return [estimates_by_map.get(index) or create_missing_estimates(site_count) for index in range(map_count)]


def pool_estimates(replicates: Sequence[Estimates]) -> Estimates:
    """Return the inverse-variance weighted mean of `replicates` at each site."""
    precision = np.sum([1 / replicate.variance for replicate in replicates], axis=0)
    weighted_sum = np.sum([replicate.value / replicate.variance for replicate in replicates], axis=0)
    return Estimates(weighted_sum / precision, 1 / precision)
