"""The sample of genomic regions on which maps are validated and settings are selected.

The regions are spread over the well-covered part of the genome. They do not depend on the chromosomes that the user
selected, on the file format, or on the number of workers.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from hiclear.core.band import Band, Mapper
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.map_set import MapSet
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.coverage_sampling import (
    SUFFICIENT_READS,
    BlockCache,
    CoveragePlan,
    CoveragePoint,
    plan_coverage_sampling,
    sample_coverage,
)
from hiclear.model.fitting import fit_map

_TILES_PER_SAMPLE = 4  # if the tiles are well covered throughout
_MAX_TILE_COUNT = 24
_MIN_COVERAGE_FRACTION = 1 / 8  # of the coverage at the median informative read
_MAX_OUTLIER_POINTS = 2  # so few high-coverage points are artifacts, not a captured region
_GOLDEN_RATIO = (5**0.5 - 1) / 2

type BandsByInput = dict[int, tuple[int, Band]]  # an input's bin size in bp and its band, by the input's index
type ShapeSelector = Callable[[ContactMap], Sequence[BandShape]]  # the shapes to read from a map, finest first


class _Interval(NamedTuple):
    chrom: str
    start: int
    end: int


class SampledRegion(NamedTuple):
    chrom: str
    bands: list[BandsByInput]  # one entry for each shape


def _mark_well_covered(points: Sequence[CoveragePoint]) -> np.ndarray:
    """Return the mask of the `points` whose coverage is near that at the median informative read.

    Reads at points below SUFFICIENT_READS are down-weighted, so that off-target reads have little influence.
    """
    reads = np.array([point.reads for point in points])
    sorted_reads = np.sort(reads[reads > 0])
    if not len(sorted_reads):
        return reads > 0
    sorted_reads = sorted_reads.clip(max=sorted_reads[-min(len(sorted_reads), _MAX_OUTLIER_POINTS + 1)])
    cumulative_weight = np.cumsum(sorted_reads * np.minimum(sorted_reads, SUFFICIENT_READS))
    weighted_median = sorted_reads[np.searchsorted(cumulative_weight, cumulative_weight[-1] / 2)]
    return reads >= _MIN_COVERAGE_FRACTION * weighted_median


def _select_intervals(points: Sequence[CoveragePoint], chromsizes: Mapping[str, int], total_bp: int) -> list[_Interval]:
    """Tile the chromosomes, select about `total_bp` of well-covered tiles genome-wide, and merge adjacent ones."""
    flags_by_tile: dict[_Interval, list[bool]] = {}
    for (chrom, position_bp, _), is_well_covered in zip(points, _mark_well_covered(points), strict=True):
        chrom_size = chromsizes[chrom]
        tile_count = -(-chrom_size * _TILES_PER_SAMPLE // total_bp)
        tile_bp = -(-chrom_size // tile_count)
        start = position_bp // tile_bp * tile_bp
        tile = _Interval(chrom, start, min(start + tile_bp, chrom_size))
        flags_by_tile.setdefault(tile, []).append(is_well_covered)
    tiles = [tile for tile, flags in flags_by_tile.items() if any(flags)]

    # Multiples of the golden ratio are a low-discrepancy sequence: every prefix is spread evenly.
    sequence = (0.5 + np.arange(4 * len(tiles)) * _GOLDEN_RATIO) % 1 * len(tiles)
    indices = list(dict.fromkeys(sequence.astype(int).tolist()))[:_MAX_TILE_COUNT]
    covered_bp = np.cumsum([(tiles[k].end - tiles[k].start) * np.mean(flags_by_tile[tiles[k]]) for k in indices])
    if indices and covered_bp[-1] > 1.25 * total_bp:
        indices = indices[: np.searchsorted(covered_bp, 0.85 * total_bp) + 1]

    intervals: list[_Interval] = []
    for index in sorted(indices):
        tile = tiles[index]
        if intervals and (intervals[-1].chrom, intervals[-1].end) == (tile.chrom, tile.start):
            intervals[-1] = intervals[-1]._replace(end=tile.end)
        else:
            intervals.append(tile)
    return intervals


def _drop_empty_tail(band: Band) -> Band | None:
    """Return `band` up to its last nonzero row, or None if it is nearly empty."""
    nonzero_rows = np.flatnonzero(band.values.any(axis=1))
    return band.truncate_rows(nonzero_rows[-1] + 1) if len(nonzero_rows) >= MIN_CHROMOSOME_BINS // 2 else None


def _derive_narrower_bands(bands: dict[BandShape, Band | None], shapes: Sequence[BandShape]) -> None:
    """Add each of `shapes` to `bands` that can be cut from a wider band on the same bins."""
    for shape in shapes:
        wider_shapes = [
            other for other in bands if other.bin_bp == shape.bin_bp and other.width_bins > shape.width_bins
        ]
        if wider_shapes and shape not in bands:
            wider_band = bands[wider_shapes[0]]
            bands[shape] = None if wider_band is None else _drop_empty_tail(wider_band.truncate_width(shape.width_bins))


@dataclass(frozen=True)
class _SampleCache:
    """What a sample has computed. Keys identify maps by object, so samples of subsets of the maps can share it."""

    plans: dict[tuple[tuple[ContactMap, ...], tuple[int, ...]], CoveragePlan] = field(default_factory=dict)
    points: dict[tuple[tuple[ContactMap, ...], CoveragePlan], list[CoveragePoint]] = field(default_factory=dict)
    blocks: BlockCache = field(default_factory=dict)
    bands: dict[tuple[ContactMap, _Interval], dict[BandShape, Band | None]] = field(default_factory=dict)
    # By the band's id and the bias width. The value holds the band, so that its id is not reused.
    models: dict[tuple[int, int], tuple[Band, BandedBackgroundModel]] = field(default_factory=dict)


@dataclass(frozen=True)
class GenomeSample:
    """The regions of a run's maps on which they are validated, and on which settings are selected.

    Coverage, bands and fits are cached, so that later users of the sample repeat none of the work of earlier ones.
    """

    maps: MapSet
    blacklist: Mapping[str, np.ndarray]
    mapper: Mapper = map
    _cache: _SampleCache = field(default_factory=_SampleCache, repr=False)

    def restrict_to(self, maps: MapSet) -> GenomeSample:
        """Return the sample of some of the maps, such as those of one condition."""
        return replace(self, maps=maps)

    def read_regions(self, get_shapes: ShapeSelector, total_bp: int) -> list[SampledRegion]:
        """Read about `total_bp` of the genome, in its order. A chromosome may hold several of the regions."""
        points = self._get_coverage(tuple(get_shapes(contact_map)[0].bin_bp for contact_map in self.maps.maps))
        intervals = _select_intervals(points, self.maps.chromsizes, total_bp)
        regions = (self._read_region(interval, get_shapes) for interval in intervals)
        return [region for region in regions if any(region.bands)]

    def fit_band(self, band: Band, bias_width: int, blacklist: np.ndarray) -> BandedBackgroundModel:
        """Return the cached result of `fit_map`. `blacklist` must be this sample's for the band's chromosome."""
        key = id(band), bias_width
        if key not in self._cache.models:
            self._cache.models[key] = band, fit_map(band, bias_width, blacklist)
        return self._cache.models[key][1]

    def clear_cache(self) -> None:
        """Free the bands and fits, which take most of the sample's memory."""
        self._cache.bands.clear()
        self._cache.models.clear()

    def _get_coverage(self, bin_sizes_bp: tuple[int, ...]) -> list[CoveragePoint]:
        """Sample the coverage once for each plan. Most `bin_sizes_bp` of the same maps give the same plan."""
        cache = self._cache
        contact_maps = tuple(self.maps.maps)
        if (contact_maps, bin_sizes_bp) not in cache.plans:
            cache.plans[contact_maps, bin_sizes_bp] = plan_coverage_sampling(self.maps, bin_sizes_bp)
        plan = cache.plans[contact_maps, bin_sizes_bp]
        if (contact_maps, plan) not in cache.points:
            points = sample_coverage(self.maps, plan, self.blacklist, self.mapper, cache.blocks)
            cache.points[contact_maps, plan] = points
        return cache.points[contact_maps, plan]

    def _read_region(self, interval: _Interval, get_shapes: ShapeSelector) -> SampledRegion:
        """Read `interval` from each map, up to its last contact. Nearly empty bands are omitted."""
        region = SampledRegion(interval.chrom, [{} for _ in get_shapes(self.maps.maps[0])])
        for index, (contact_map, name) in self.maps.get_chromosome_sources(interval.chrom).items():
            if interval.start >= contact_map.chromsizes[name]:
                continue
            shapes = get_shapes(contact_map)
            bands = self._cache.bands.setdefault((self.maps.maps[index], interval), {})
            _derive_narrower_bands(bands, shapes)
            if unread_shapes := [shape for shape in dict.fromkeys(shapes) if shape not in bands]:
                span_bp = interval.start, interval.end
                new_bands = read_bands(contact_map, name, unread_shapes, span_bp=span_bp, mapper=self.mapper)
                bands.update(zip(unread_shapes, map(_drop_empty_tail, new_bands), strict=True))
            for bands_by_input, shape in zip(region.bands, shapes, strict=True):
                if (band := bands[shape]) is not None:
                    bands_by_input[index] = shape.bin_bp, band
        return region
