"""The pooled map of each cluster. It is summed on demand, so that only one is in memory at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hiclear.analyses.cells.genome import Genome
from hiclear.analyses.cells.tasks import CellReader, pool_cells, sum_matrices
from hiclear.io.cells.sources import CellSource
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.triangle import Pixels, normalize_count_dtype
from hiclear.io.maps.writing import write_map


@dataclass
class ClusterPooler:
    clusters: Sequence[Sequence[CellSource]]
    genome: Genome
    reader: CellReader

    def pool_cluster(self, cluster: int) -> ContactMap:
        bins = self.genome.bins
        matrix = sum_matrices(self.reader.map_batches(partial(pool_cells, bins), self.clusters[cluster]))
        matrix.eliminate_zeros()
        rows = np.repeat(np.arange(bins.count, dtype=np.int32), np.diff(matrix.indptr))
        pixels = Pixels(rows, matrix.indices, normalize_count_dtype(matrix.data))
        contact_map = MemoryMap(f"cluster_{cluster}", bins, pixels, has_declared_sizes=True)
        contact_map.assembly = self.genome.assembly
        return contact_map

    def write_cluster(self, cluster: int, path: Path) -> None:
        contact_map = self.pool_cluster(cluster)
        blocks = list(contact_map.read_chromosomes(self.genome.resolution_bp))
        count_type = np.int32 if blocks[0].values.dtype.kind == "i" else np.float32
        metadata = {"cluster": cluster, "cells": len(self.clusters[cluster])}
        write_map(path, contact_map, contact_map.resolutions, blocks, count_type=count_type, metadata=metadata)
