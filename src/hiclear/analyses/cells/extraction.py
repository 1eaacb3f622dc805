"""The first pass over the cells: choose the bins, leave out unusable cells, and compute each cell's features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain, islice

import numpy as np

from hiclear.analyses.cells.features import fit_feature_model
from hiclear.analyses.cells.genome import CellBins, EmbeddingBins, Genome
from hiclear.analyses.cells.tasks import CellReader, CellSummary, Exclusion, list_cell_bins, summarize_cells
from hiclear.core.errors import InputError
from hiclear.io.cells.sources import CellSource
from hiclear.pipeline.executors import ProgressCallback

_GENOME_CELL_COUNT = 32  # whose majority decides the bins
_REFERENCE_CELL_COUNT = 1024  # whose pooled map gives the expected counts; their pixels are in memory together
_MIN_CENTRED_CELL_COUNT = 256
# Depths of real cells span two orders of magnitude, but end within a few times their 90th percentile.
_BULK_DEPTH_RATIO = 20


def detect_genome(cells: Sequence[CellSource], reader: CellReader) -> Genome:
    """Return the genome of the majority among the first readable `cells`."""
    readable: list[CellBins] = []
    errors: list[InputError] = []
    for batch in batched(cells, _GENOME_CELL_COUNT, strict=False):
        for output in chain.from_iterable(reader.map_batches(list_cell_bins, batch)):
            if isinstance(output, InputError):
                errors.append(output)
            else:
                readable.append(output)
        if len(readable) >= _GENOME_CELL_COUNT:
            break
    if not readable:
        raise InputError(f"none of the {len(cells):,} cells can be read; for example, {errors[0]}")
    return Genome.from_majority(readable, reader.options.resolution_bp)


@dataclass(frozen=True)
class CellFeatures:
    """The output of `extract_features`."""

    summaries: list[CellSummary]  # of all cells, without their pixels
    matrix: np.ndarray  # one row for each cell without an exclusion
    view_slices: dict[str, slice]


def _check_depth(summary: CellSummary, min_contacts: int, max_contacts: float = np.inf) -> CellSummary:
    if summary.exclusion is None and summary.informative_count < min_contacts:
        return summary._replace(exclusion=Exclusion("too few contacts"))
    if summary.exclusion is None and summary.contact_count > max_contacts:
        detail = f"it has {summary.contact_count:,.0f} contacts, over {_BULK_DEPTH_RATIO} times those of a deep cell"
        return summary._replace(exclusion=Exclusion("bulk map", detail))
    return summary


def _take_reference_cells(summaries: Iterator[CellSummary], min_contacts: int) -> list[CellSummary]:
    """Consume `summaries` until _REFERENCE_CELL_COUNT of them are usable, and return all that were consumed."""
    consumed: list[CellSummary] = []
    while missing_count := _REFERENCE_CELL_COUNT - sum(summary.exclusion is None for summary in consumed):
        batch = [_check_depth(summary, min_contacts) for summary in islice(summaries, missing_count)]
        if not batch:
            break
        consumed += batch
    return consumed


def extract_features(
    cells: Sequence[CellSource],
    reader: CellReader,
    genome: Genome,
    embedding_bins: EmbeddingBins,
    min_contacts: int,
    progress: ProgressCallback | None,
) -> CellFeatures:
    """Read each of `cells` once. They must be in random order, since the first ones are the reference."""
    summarize = partial(summarize_cells, genome, embedding_bins)
    remaining = chain.from_iterable(reader.map_batches(summarize, cells, progress))
    reference = _take_reference_cells(remaining, min_contacts)
    depths = [summary.contact_count for summary in reference if summary.exclusion is None]
    if not depths:
        return CellFeatures(reference, np.zeros((0, 0), np.float32), {})
    max_contacts = _BULK_DEPTH_RATIO * float(np.quantile(depths, 0.9, method="lower"))
    check_depth = partial(_check_depth, min_contacts=min_contacts, max_contacts=max_contacts)
    reference = list(map(check_depth, reference))

    pooled = np.zeros(len(embedding_bins.pixel_index.distances))
    for summary in reference:
        if summary.exclusion is None:
            np.add.at(pooled, summary.pixel_indices, summary.counts.astype(float))
    model = fit_feature_model(embedding_bins.pixel_index, pooled)

    # Rows that are never written take no memory.
    matrix = np.empty((len(cells), model.feature_count), np.float32)
    informative_counts: list[float] = []
    summaries = []
    for summary in chain(reference, map(check_depth, remaining)):
        if summary.exclusion is None:
            matrix[len(informative_counts)] = model.compute_features(summary.pixel_indices, summary.counts)
            informative_counts.append(summary.informative_count)
        summaries.append(summary._replace(pixel_indices=np.zeros(0, np.int32), counts=np.zeros(0, np.float32)))
    matrix = matrix[: len(informative_counts)]
    reference_count = sum(summary.exclusion is None for summary in reference)
    if len(matrix) - reference_count >= _MIN_CENTRED_CELL_COUNT:
        # These cells all share the sampling error of the reference, which would separate them from it.
        center_rows(matrix, np.array(informative_counts), range(reference_count, len(matrix)))
    return CellFeatures(summaries, matrix, model.view_slices)


def center_rows(features: np.ndarray, depths: np.ndarray, rows: range | np.ndarray) -> None:
    """Subtract in place from each of `rows` their mean features per contact, times its own depth."""
    total = np.zeros(features.shape[1])
    for row in rows:
        total += features[row]
    mean_per_contact = total / depths[rows].sum()
    for row in rows:
        features[row] -= depths[row] * mean_per_contact
