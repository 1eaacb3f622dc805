"""Named features, such as genes or peaks, and the search for those at or nearest to an interval."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from hiclear.core.arguments import Table, get_source_name
from hiclear.core.chromosomes import require_common_chromosomes
from hiclear.io.annotations.genes import is_gff_file, read_gene_table
from hiclear.io.annotations.intervals import NO_NAME, read_intervals

NO_DISTANCE = -1  # on a chromosome without features, as in `bedtools closest`


class ChromosomeFeatures(NamedTuple):
    """The features of one chromosome, sorted by start. None is empty."""

    starts: np.ndarray
    ends: np.ndarray
    names: np.ndarray


def read_features(source: Table, chromosomes: Collection[str], *, map_name: str) -> dict[str, ChromosomeFeatures]:
    """Return the genes of a GTF or GFF3 file, or the intervals of any other table, keyed by the names in `chromosomes`.

    A feature without a name is named by its coordinates.
    """
    if not isinstance(source, pd.DataFrame) and is_gff_file(source):
        features = read_gene_table(source, chromosomes, map_name=map_name)
    else:
        features = read_intervals(source)
    map_chroms = require_common_chromosomes(
        features["chrom"].unique().tolist(), chromosomes, source=get_source_name(source, "features"), other=map_name
    )
    coordinates = features["chrom"] + ":" + features["start"].astype(str) + "-" + features["end"].astype(str)
    features = features.assign(
        name=features["name"].mask(features["name"] == NO_NAME, coordinates),
        end=np.maximum(features["end"], features["start"] + 1),
    ).sort_values(["start", "end"], kind="stable")
    return {
        str(chrom): ChromosomeFeatures(rows["start"].to_numpy(), rows["end"].to_numpy(), rows["name"].to_numpy())
        for chrom, rows in features.groupby(features["chrom"].map(map_chroms))
    }


def find_nearest_features(
    features: ChromosomeFeatures, starts: np.ndarray, ends: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Return, for each interval, the comma-separated names of the nearest features and their distance in bp.

    All overlapping features have the distance 0, and one that only touches the interval has 1.
    """
    max_ends = np.maximum.accumulate(features.ends)
    stop_indices = np.searchsorted(features.starts, ends)
    upstream_distances = starts - np.append(-np.inf, max_ends)[stop_indices] + 1
    downstream_distances = np.append(features.starts, np.inf)[stop_indices] - ends + 1
    distances = np.minimum(upstream_distances, downstream_distances).clip(0).astype(np.int64)
    # The nearest features are those that overlap the interval once it is widened by their distance.
    widened_starts = starts - distances
    first_indices = np.searchsorted(max_ends, widened_starts, "right")
    stop_indices = np.searchsorted(features.starts, ends + distances)
    names = [
        ",".join(dict.fromkeys(features.names[first:stop][features.ends[first:stop] > start]))
        for first, stop, start in zip(first_indices, stop_indices, widened_starts, strict=True)
    ]
    return names, distances
