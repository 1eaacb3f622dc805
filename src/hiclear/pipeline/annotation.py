"""`--annotate`: the columns that name the features at or nearest to each row of a result's table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hiclear.core.arguments import Tables
from hiclear.core.errors import InputError
from hiclear.io.maps.map_set import MapSet
from hiclear.pipeline.tables import Columns

if TYPE_CHECKING:  # imports pandas, which a run without --annotate does not need
    from hiclear.io.annotations.features import ChromosomeFeatures

# By the suffix of their columns, and then by chromosome. The suffix of a single file is empty.
type FeatureSets = Mapping[str, Mapping[str, ChromosomeFeatures]]


def read_feature_sets(sources: Tables, maps: MapSet) -> FeatureSets:
    """Read each table of `--annotate`. The columns of several tables are distinguished by the files' names."""
    from hiclear.io.annotations.features import read_features
    from hiclear.viz.labels import label_sources

    labeled_sources = label_sources(sources, "table")
    feature_sets = {}
    for label, source in labeled_sources:
        suffix = "_" + re.sub(r"\W+", "_", label) if len(labeled_sources) > 1 else ""
        if suffix in feature_sets:
            raise InputError(f"two files of --annotate would both get the column features{suffix}; rename one")
        feature_sets[suffix] = read_features(source, maps.chromsizes, map_name=maps.maps[0].name)
    return feature_sets


def get_annotation_columns(suffixes: Iterable[str], anchors: Sequence[str]) -> dict[str, Any]:
    """Return the names and types of the added columns, in order. `anchors` are as in `StoredTable`."""
    return {
        f"{name}{anchor}{suffix}": dtype
        for suffix in suffixes
        for anchor in anchors
        for name, dtype in (("features", str), ("feature_distance", np.int64))
    }


def annotate_table(table: Columns, anchors: Sequence[str], feature_sets: FeatureSets) -> dict[str, np.ndarray]:
    """Return the columns of `get_annotation_columns` for `table`."""
    from hiclear.io.annotations.features import NO_DISTANCE, find_nearest_features
    from hiclear.io.annotations.intervals import NO_NAME

    columns = []
    for features_by_chrom in feature_sets.values():
        for anchor in anchors:
            chroms = np.asarray(table[f"chrom{anchor}" if f"chrom{anchor}" in table else "chrom"])
            starts = np.asarray(table[f"start{anchor}"])
            ends = np.asarray(table[f"end{anchor}"])
            names = np.full(len(chroms), NO_NAME, object)
            distances = np.full(len(chroms), NO_DISTANCE, np.int64)
            for chrom in features_by_chrom.keys() & set(chroms):
                rows = chroms == chrom
                names[rows], distances[rows] = find_nearest_features(features_by_chrom[chrom], starts[rows], ends[rows])
            columns += [names, distances]
    return dict(zip(get_annotation_columns(feature_sets, anchors), columns, strict=True))
