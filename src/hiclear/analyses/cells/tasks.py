"""The tasks that read a batch of cells, and their scheduling. No task keeps more than one cell's full map."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from hiclear.analyses.cells.contact_decay import count_contacts_by_distance
from hiclear.analyses.cells.genome import CellBins, EmbeddingBins, Genome, locate_bins
from hiclear.core.errors import EmptyError, InputError
from hiclear.io.cells.contacts import CellContacts
from hiclear.io.cells.sources import CellReadOptions, CellSource, read_cells
from hiclear.io.maps.tiling import Bins
from hiclear.pipeline.executors import ProgressCallback, run_tasks

type BatchFunction[Output] = Callable[[Iterable[CellContacts | InputError]], Output]
type ExclusionKind = Literal["empty", "too few contacts", "different bins", "bulk map", "unreadable"]

# Both are fixed, so that sums do not depend on the number of workers.
_CELLS_PER_TASK = 32
_TASKS_PER_GROUP = 16  # whose outputs are in memory together


class Exclusion(NamedTuple):
    """Why a cell is left out."""

    kind: ExclusionKind
    detail: str = ""


class CellSummary(NamedTuple):
    """What the first pass keeps of a cell."""

    contact_count: float = 0
    cis_contact_count: float = 0
    informative_count: float = 0  # the sum of `counts`
    pixel_indices: np.ndarray = np.zeros(0, np.int32)  # in `EmbeddingBins.pixel_index`
    counts: np.ndarray = np.zeros(0, np.float32)
    distance_counts: np.ndarray = np.zeros(0)
    chromsizes: Mapping[str, int] = {}  # if they differ from the genome's
    exclusion: Exclusion | None = None


@dataclass(frozen=True)
class CellReader:
    """Reads batches of cells and reduces each with a function, on local threads or on an executor."""

    options: CellReadOptions
    core_count: int
    executor: Executor | None

    def map_batches[Output](
        self,
        function: BatchFunction[Output],
        cells: Sequence[CellSource],
        progress: ProgressCallback | None = None,
    ) -> Iterator[Output]:
        """Yield the output of the picklable `function` for each batch, in order."""
        finished_count = 0
        for group in batched(batched(cells, _CELLS_PER_TASK, strict=False), _TASKS_PER_GROUP, strict=False):
            tasks = {
                f"the cells from {batch[0].name}": partial(_run_batch, function, batch, self.options) for batch in group
            }
            outputs = run_tasks(tasks, dict.fromkeys(tasks, 1), processes=self.core_count, executor=self.executor)
            for name, batch in zip(tasks, group, strict=True):
                yield outputs.pop(name)
                finished_count += len(batch)
                if progress:
                    progress(finished_count, len(cells))


def _run_batch[Output](
    function: BatchFunction[Output], cells: Sequence[CellSource], options: CellReadOptions, _thread_count: int
) -> Output:
    return function(read_cells(cells, options))


def list_cell_bins(cells: Iterable[CellContacts | InputError]) -> list[CellBins | InputError]:
    return [contacts if isinstance(contacts, InputError) else CellBins.from_contacts(contacts) for contacts in cells]


def _cache_last_bins[Value](function: Callable[[Bins], Value]) -> Callable[[Bins], Value]:
    """Return `function`, which is evaluated once for consecutive cells that share one `Bins` object."""
    cache: list[tuple[Bins, Value]] = []

    def get_value(bins: Bins) -> Value:
        if not cache or cache[0][0] is not bins:
            cache[:] = [(bins, function(bins))]
        return cache[0][1]

    return get_value


def summarize_cells(
    genome: Genome, embedding_bins: EmbeddingBins, cells: Iterable[CellContacts | InputError]
) -> list[CellSummary]:
    row_offsets = embedding_bins.pixel_index.row_offsets

    @_cache_last_bins
    def describe_bins(bins: Bins) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each bin's coarse bin, the end of its chromosome in bins, and its start in the genome's bins."""
        starts_bp = np.concatenate([bins.get_edges(chrom)[:-1] for chrom in bins.chromsizes])
        chrom_stops = np.repeat(bins.offsets[1:], np.diff(bins.offsets)).astype(np.int32)
        return embedding_bins.locate_cell_bins(bins), chrom_stops, (starts_bp // genome.resolution_bp).astype(np.int32)

    def summarize_cell(contacts: CellContacts | InputError) -> CellSummary:
        if isinstance(contacts, InputError):
            is_empty = isinstance(contacts, EmptyError)
            return CellSummary(exclusion=Exclusion("empty") if is_empty else Exclusion("unreadable", str(contacts)))
        contact_count = float(contacts.pixels.values.sum(dtype=float))
        if not contact_count:
            return CellSummary(exclusion=Exclusion("empty"))
        coarse_bins, chrom_stops, positions = describe_bins(contacts.bins)
        is_cis = contacts.pixels.columns < chrom_stops.take(contacts.pixels.rows)
        rows, columns, values = contacts.pixels if is_cis.all() else contacts.pixels.take(is_cis)
        summary = CellSummary(contact_count, float(values.sum(dtype=float)))
        if mismatch := genome.describe_mismatch(CellBins.from_contacts(contacts)):
            return summary._replace(exclusion=Exclusion("different bins", mismatch))

        distance_counts = count_contacts_by_distance(positions.take(columns) - positions.take(rows), values)
        rows = coarse_bins.take(rows)
        distances = coarse_bins.take(columns) - rows
        kept = np.flatnonzero((rows >= 0) & (distances > 0))
        indices = row_offsets.take(rows.take(kept)) + distances.take(kept) - 1
        counts = values.take(kept)
        if contacts.bins.resolution < embedding_bins.bins.resolution:
            counts = np.bincount(indices, counts)
            indices = np.flatnonzero(counts)
            counts = counts[indices]
        return summary._replace(
            informative_count=float(counts.sum(dtype=float)),
            pixel_indices=indices.astype(np.int32),
            counts=counts.astype(np.float32),
            distance_counts=distance_counts,
            chromsizes={} if contacts.bins.chromsizes == genome.chromsizes else contacts.bins.chromsizes,
        )

    return list(map(summarize_cell, cells))


def sum_matrices(matrices: Iterable[sparse.csr_array]) -> sparse.csr_array:
    """Sum one or more matrices in a balanced tree, since each addition costs the size of both operands."""
    partial_sums: list[sparse.csr_array] = []
    for number, matrix in enumerate(matrices, 1):
        partial_sums.append(matrix)
        for _ in range((number & -number).bit_length() - 1):  # the carries of a binary counter
            partial_sums.append(partial_sums.pop() + partial_sums.pop())
    return sum(partial_sums[-2::-1], partial_sums[-1])


def pool_cells(genome_bins: Bins, cells: Iterable[CellContacts | InputError]) -> sparse.csr_array:
    """Return the upper triangle of the summed maps of `cells`, on `genome_bins`."""
    locate_cell_bins = _cache_last_bins(partial(locate_bins, target=genome_bins))

    def convert_to_matrix(contacts: CellContacts | InputError) -> sparse.csr_array:
        if isinstance(contacts, InputError):  # the file has changed since the first pass
            raise contacts
        bin_indices = locate_cell_bins(contacts.bins)
        rows = bin_indices.take(contacts.pixels.rows)
        columns = bin_indices.take(contacts.pixels.columns)
        coordinates = np.minimum(rows, columns), np.maximum(rows, columns)
        return sparse.csr_array((contacts.pixels.values.astype(float), coordinates), (genome_bins.count,) * 2)

    return sum_matrices(map(convert_to_matrix, cells))
