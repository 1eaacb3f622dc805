"""`hiclear cells`: cell types from single-cell Hi-C."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from hiclear.analyses.cells.associations import DEPTH, measure_association
from hiclear.analyses.cells.clustering import cluster_cells
from hiclear.analyses.cells.contact_decay import compute_contact_decay
from hiclear.analyses.cells.defaults import MIN_CONTACTS
from hiclear.analyses.cells.embedding import Embedding, embed_cells
from hiclear.analyses.cells.extraction import center_rows, detect_genome, extract_features
from hiclear.analyses.cells.genome import EmbeddingBins, Genome, choose_embedding_bins
from hiclear.analyses.cells.pooling import ClusterPooler
from hiclear.analyses.cells.result import (
    CLUSTERED_STATUS,
    CellsResult,
    ExclusionRecord,
    format_exclusion_lines,
    list_component_names,
)
from hiclear.analyses.cells.tasks import CellReader, CellSummary
from hiclear.core.arguments import Table, get_source_name, to_list
from hiclear.core.defaults import SEED
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_count, format_list
from hiclear.core.lengths import parse_optional_length
from hiclear.graph.partitions import group_by_label
from hiclear.io.cells.sources import CellReadOptions, CellSource, list_cells
from hiclear.io.formats import MAP_FORMATS, check_format_name
from hiclear.io.maps.map_set import open_maps, read_blacklist
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.triangle import Pixels
from hiclear.pipeline.executors import limit_blas_threads, open_remote_executor, resolve_core_count
from hiclear.pipeline.options import MapOptions, expand_options, validate_seed
from hiclear.pipeline.run import Run

_MIN_CELL_COUNT = 4
_MIN_BATCH_CELL_COUNT = 5  # the mean of fewer cells is mostly their own signal
_COORDINATE_DECIMALS = 5  # which `embedding.tsv` stores exactly
_RECORDED_CELL_COUNT = 3  # of each reason for leaving cells out; `cells.tsv` has all


@contextmanager
def _suppress_reader_messages() -> Iterator[None]:
    """Suppress the readers' informational messages, of which there would be one per cell and pass."""
    logger = logging.getLogger("hiclear.io")
    previous_level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(previous_level)


def _collect_labels(cells: Sequence[CellSource], source: Table | None) -> dict[str, np.ndarray]:
    """Return each label's text for all `cells`, from their sheets and from the table `source`. "" is missing."""
    names = dict.fromkeys(name for cell in cells for name in cell.labels)
    labels = {name: np.array([cell.labels.get(name, "") for cell in cells]) for name in names}
    if source is not None:
        from hiclear.io.cells.labels import read_cell_rows

        table = read_cell_rows(source)
        cell_names = [cell.name for cell in cells]
        if not table.index.isin(cell_names).any():
            raise InputError(
                f"{get_source_name(source, 'labels')}: names none of the cells (it has {format_list(table.index)}; "
                f"the cells are {format_list(cell_names)}); put their names in a column called cell"
            )
        labels |= {str(name): np.array(column, str) for name, column in table.reindex(cell_names).fillna("").items()}
    return {f"{name} (label)" if name == DEPTH else name: values for name, values in labels.items()}


def _select_embedding_bins(genome: Genome, options: MapOptions) -> EmbeddingBins:
    empty_map = MemoryMap("the cells", genome.bins, Pixels(*np.zeros((3, 0), np.int32)))
    maps = open_maps(empty_map, chrom=options.get("chrom"))
    chroms = list(maps.selected_regions) if options.get("chrom") else []
    return choose_embedding_bins(genome, chroms, read_blacklist(options.get("blacklist"), maps))


def _record_exclusions(cells: Sequence[CellSource], summaries: Sequence[CellSummary]) -> dict[str, ExclusionRecord]:
    records: dict[str, ExclusionRecord] = {}
    for cell, summary in zip(cells, summaries, strict=True):
        if exclusion := summary.exclusion:
            record = records.setdefault(exclusion.kind, {"count": 0, "cells": []})
            if exclusion.detail:
                record.setdefault("detail", exclusion.detail)
            record["count"] += 1
            if record["count"] <= _RECORDED_CELL_COUNT:
                record["cells"].append(cell.name)
    return records


def _require_cell_count(cell_count: int, clusters: int | None, explanation: Sequence[str] = ()) -> None:
    if cell_count < _MIN_CELL_COUNT:
        message = f"the input has {format_count(cell_count, 'usable cell')}; give at least {_MIN_CELL_COUNT}."
        raise InputError(" ".join([message, *explanation]))
    if clusters is not None and clusters > cell_count:
        raise InputError(f"clusters must be at most the number of usable cells, {cell_count:,}, got {clusters:,}")


def _create_cell_table(names: np.ndarray, clusters: np.ndarray, summaries: Sequence[CellSummary]) -> dict[str, Any]:
    counts = [(summary.contact_count, summary.cis_contact_count, summary.informative_count) for summary in summaries]
    contacts, cis_contacts, informative_contacts = np.rint(counts).astype(np.int64).T
    return {
        "cell": names,
        "cluster": clusters,
        "contacts": contacts,
        "cis_contacts": cis_contacts,
        "informative_contacts": informative_contacts,
        "status": np.array(
            [summary.exclusion.kind if summary.exclusion else CLUSTERED_STATUS for summary in summaries]
        ),
    }


def _create_label_table(names: np.ndarray, labels: Mapping[str, np.ndarray]) -> dict[str, Any] | None:
    if not labels:
        return None
    values = np.concatenate(list(labels.values()))
    columns = {"cell": np.tile(names, len(labels)), "label": np.repeat(list(labels), len(names)), "value": values}
    return {name: column[values != ""] for name, column in columns.items()}


class _EmbeddedCells(NamedTuple):
    genome: Genome
    embedding_bins: EmbeddingBins
    summaries: list[CellSummary]  # of all cells, in the input's order
    indices: np.ndarray  # of the cells that are not left out, ascending; one per row of `embedding`
    embedding: Embedding


def _embed_sources(
    sources: Sequence[CellSource],
    reader: CellReader,
    batches: np.ndarray | None,
    min_contacts: int,
    options: MapOptions,
    rng: np.random.Generator,
) -> _EmbeddedCells:
    """Read the cells in random order, and embed the usable ones. `batches` has each cell's batch, if any."""
    order = rng.permutation(len(sources))
    shuffled_sources = [sources[index] for index in order]
    genome = detect_genome(shuffled_sources, reader)
    bins = _select_embedding_bins(genome, options)
    features = extract_features(shuffled_sources, reader, genome, bins, min_contacts, options.get("progress"))
    summaries = [features.summaries[index] for index in np.argsort(order)]
    exclusion_lines = format_exclusion_lines(_record_exclusions(sources, summaries), min_contacts)
    _require_cell_count(len(features.matrix), None, exclusion_lines)
    indices = np.array([index for index in order if summaries[index].exclusion is None])
    depths = np.array([summaries[index].informative_count for index in indices])
    if batches is not None:
        for batch in np.unique(batches[indices]):
            if len(rows := np.flatnonzero(batches[indices] == batch)) >= _MIN_BATCH_CELL_COUNT:
                center_rows(features.matrix, depths, rows)
    embedding = embed_cells(features.matrix, features.view_slices, depths, rng)
    rows = np.argsort(indices)
    coordinates = embedding.coordinates[rows].round(_COORDINATE_DECIMALS)
    embedding = embedding._replace(coordinates=coordinates, precisions=embedding.precisions[rows])
    genome = genome.extend_chromosomes(summaries[index].chromsizes for index in indices)
    return _EmbeddedCells(genome, bins, summaries, np.sort(indices), embedding)


def _create_tables(
    sources: Sequence[CellSource], embedded: _EmbeddedCells, clusters: np.ndarray, labels: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """Return the tables of the result. `clusters` has one element per row of the embedding."""
    names = np.array([cell.name for cell in sources], object)
    all_clusters = np.full(len(sources), -1)
    all_clusters[embedded.indices] = clusters
    components = embedded.embedding.coordinates.T
    coordinates = dict(zip(list_component_names(len(components)), components, strict=True))
    distance_counts = np.array([embedded.summaries[index].distance_counts for index in embedded.indices])
    return {
        "cells": _create_cell_table(names, all_clusters, embedded.summaries),
        "embedding": {"cell": names[embedded.indices], **coordinates},
        "contact_decay": compute_contact_decay(distance_counts, clusters, embedded.genome.bins),
        "labels": _create_label_table(names, labels),
    }


def _describe_clusters(
    embedded: _EmbeddedCells, clusters: np.ndarray, labels: Mapping[str, np.ndarray], rng: np.random.Generator
) -> dict[str, Any]:
    """Return the diagnostics for `run.json`."""
    variables = {DEPTH: np.array([summary.contact_count for summary in embedded.summaries], float), **labels}
    return {
        "cluster_sizes": np.bincount(clusters).tolist(),
        "components": embedded.embedding.coordinates.shape[1],
        "significant_components": embedded.embedding.significant_count,
        "view_weights": embedded.embedding.view_weights,
        "associations": {
            name: measure_association(clusters, values[embedded.indices], rng) for name, values in variables.items()
        },
    }


@expand_options
def cells(
    inputs: Any,
    *,
    clusters: int | None = None,
    labels: Table | None = None,
    batch: str | None = None,
    min_contacts: int = MIN_CONTACTS,
    resolution: int | str | None = None,
    seed: int = SEED,
    **options: Unpack[MapOptions],
) -> CellsResult:
    """Embed and cluster single cells by their Hi-C contacts, and pool the map of each cluster.

    Parameters
    ----------
    inputs : path, DataFrame, dict, or a list of them
        A `.scool`; a directory with one map per cell; a sheet with the columns `cell` and `map`; a text table of all
        contacts with a `cell` column; a dict of maps by cell name; or a list of maps.
    clusters : int, optional
        The number of clusters. By default it comes from the data, and one population is one cluster.
    labels : path or DataFrame, optional
        A `cell` column and any others, such as batch or known type. They are compared with the clusters, and drawn.
        A sheet's further columns are used in the same way.
    batch : str, optional
        The name of a label. The mean of the cells with each of its values is removed, which also removes any cell type
        that occurs in one batch only. By default labels do not change the clusters.
    min_contacts : int
        Leave out cells with fewer informative contacts: cis contacts between different bins of the embedding.
    resolution : int or str, optional
        The bin size of the pooled maps. By default the input's, or 10 kb for read pairs.
    seed : int
        The random seed.
    chrom : str or list of str, optional
        Compare the cells on these chromosomes. By default on all but the sex chromosomes. Pooled maps keep all.
    **options
        The shared options.

    Returns
    -------
    CellsResult

    Examples
    --------
    >>> hiclear.cells(hiclear.simulate_cells(cell_counts=(40, 30)).maps)
    <CellsResult: 2 clusters among 70 cells>
    """
    validate_seed(seed)
    check_format_name(options.get("format"), MAP_FORMATS)
    for name, value in {"clusters": clusters, "min_contacts": min_contacts}.items():
        if value is not None and value < 1:
            raise InputError(f"{name} must be 1 or more, got {value}")
    core_count = resolve_core_count(options.get("processes"))
    shared_inputs = {"labels": labels, "blacklist": options.get("blacklist"), "bins": options.get("bins")}
    run = Run(CellsResult, {"cells": to_list(inputs), **shared_inputs}, options)
    chroms = to_list(options.get("chrom") or [])
    read_options = CellReadOptions(
        parse_optional_length(resolution),
        str(chroms[0]) if len(chroms) == 1 else None,
        options.get("bins"),
        options.get("format"),
    )
    sources = list_cells(inputs, read_options)
    _require_cell_count(len(sources), clusters)
    label_values = _collect_labels(sources, labels)
    if batch is not None and batch not in label_values:
        known = format_list(label_values) or "none; give them with --labels"
        raise InputError(f"batch must be the name of a label, got {batch!r}; the labels are {known}")
    rng = np.random.default_rng(seed)

    with (
        open_remote_executor(options.get("executor"), options.get("scheduler")) as executor,
        limit_blas_threads(),
        _suppress_reader_messages(),
    ):
        reader = CellReader(read_options, core_count, executor)
        embedded = _embed_sources(sources, reader, label_values[batch] if batch else None, min_contacts, options, rng)
        _require_cell_count(len(embedded.indices), clusters)
        cell_clusters = cluster_cells(embedded.embedding, clusters, rng)
        members = [[sources[index] for index in embedded.indices[rows]] for rows in group_by_label(cell_clusters)]
        record = run.create_record(
            parameters={
                "resolution": embedded.genome.resolution_bp,
                "embedding_resolution": embedded.embedding_bins.bins.resolution,
                "embedding_chromosomes": list(embedded.embedding_bins.bins.chromsizes),
                "clusters": len(members),
                "clusters_given": clusters is not None,
                "batch": batch,
                "min_contacts": min_contacts,
                "seed": seed,
            },
            excluded=_record_exclusions(sources, embedded.summaries),
            **_describe_clusters(embedded, cell_clusters, label_values, rng),
        )
        pooler = ClusterPooler(members, embedded.genome, reader)
        result = run.finish(
            CellsResult(record, pooler, **_create_tables(sources, embedded, cell_clusters, label_values))
        )
    pooler.reader = replace(reader, executor=None)  # the executor may be closed when a map is next requested
    return result
