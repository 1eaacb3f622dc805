"""Edge lists: two node names per row, with an optional weight."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from hiclear.core.errors import InputError
from hiclear.graph.validation import describe_invalid_weight
from hiclear.io.row_errors import RowRejector, create_frame_rejector
from hiclear.io.text.fields import find_column, get_column, is_number
from hiclear.io.text.layouts import EDGE_ENDPOINT_NAMES, EDGE_ID_PATTERN, EDGE_WEIGHT_NAMES, NON_SCORE_NAME_PATTERN
from hiclear.io.text.lines import read_top_lines
from hiclear.io.text.recognition import create_ambiguity_error
from hiclear.io.text.table import TextTable

logger = logging.getLogger(__name__)

_MAX_EDGE_LIST_COLUMNS = 16  # a wider table is a matrix, even if two of its nodes are named like endpoint columns


def _find_endpoint_columns(header: Sequence[str] | None) -> tuple[int, int] | None:
    """Return the indexes of the source and target columns, if `header` names both."""
    names = [name.lower() for name in header or []]
    for source_name, target_name in EDGE_ENDPOINT_NAMES:
        if source_name in names and target_name in names:
            return names.index(source_name), names.index(target_name)
    return None


def find_weight_column(header: Sequence[str]) -> int | None:
    return next((index for name in EDGE_WEIGHT_NAMES if (index := find_column(header, name)) is not None), None)


def is_adjacency_matrix(table: TextTable) -> bool:
    """Return whether `table` is a matrix rather than an edge list. Raise `InputError` if it could be either."""
    header = table.header or []
    has_row_names_in_header = Counter(get_column(table.sample, 0)) <= Counter(header[1:])
    if has_row_names_in_header or (table.column_offset and header[:2] == ["0", "1"]):
        return True
    has_endpoint_names = _find_endpoint_columns(header) is not None
    is_square = len(table.sample) == table.width
    if table.width > 3:
        is_named_edge_list = has_endpoint_names and table.width <= _MAX_EDGE_LIST_COLUMNS and not is_square
        is_unnamed_edge_list = table.is_tall and not header
        return not (is_named_edge_list or is_unnamed_edge_list) and (table.is_numeric(0) or table.is_numeric(1))
    if not is_square or has_endpoint_names or not all(map(table.is_numeric, range(table.width))):
        return False
    values = pd.DataFrame(table.sample).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    has_integer_endpoints = (values[:, :2] == np.rint(values[:, :2])).all()
    if has_integer_endpoints and not np.array_equal(values, values.T):
        raise create_ambiguity_error(table.path, {"an edge list": "edges", "a square matrix": "dense"})
    return True


def _has_fractions(table: TextTable, index: int) -> bool:
    return table.is_numeric(index) and not all(field.isdecimal() for field in get_column(table.sample, index) if field)


def is_sif(path: str) -> bool:
    """Return whether the file is named .sif, and is not an edge list with a header, weights or no edge types."""
    if ".sif" not in Path(path.lower()).suffixes:
        return False
    rows = [line.split("\t" if "\t" in line else None) for line, is_row in read_top_lines(path) if is_row]
    has_weights = any(re.fullmatch(r"\d*\.\d+(e-\d+)?|\de-\d+", field) for row in rows for field in row[-1:])
    has_types = any(len(row) > 2 for row in rows)
    return has_types and not has_weights and not _find_endpoint_columns(rows[0])


def _drop_edge_label_column(table: TextTable, indexes: list[int], *, has_weight: bool) -> list[int]:
    """Return `indexes` without an edge id before the nodes, or an edge type between them, as in Cytoscape's SIF."""
    may_third_be_node = has_weight or not table.is_numeric(indexes[2])
    if may_third_be_node and find_column(table.header or [], EDGE_ID_PATTERN) == 0:
        return indexes[1:]
    first, second, third = (set(get_column(table.sample, index)) for index in indexes[:3])
    has_sif_types = ".sif" in Path(table.path).suffixes and not _has_fractions(table, indexes[2])
    has_types = has_sif_types or (may_third_be_node and first & third and not first & second)
    return [indexes[0], *indexes[2:]] if has_types else indexes


def _infer_weight_column(table: TextTable, indexes: list[int], *, requires_weights: bool) -> int | None:
    """Return the only numeric column among `indexes` that is not named as a p-value or a distance."""
    header = table.header
    numeric_indexes = list(filter(table.is_numeric, indexes))
    candidates = [
        index
        for index in numeric_indexes
        if not (header and re.fullmatch(NON_SCORE_NAME_PATTERN, header[index], re.IGNORECASE))
    ]
    if len(candidates) > 1 or not (numeric_indexes or _find_endpoint_columns(header)):
        raise InputError(
            f"{table.path}: is not a square matrix, and it is unclear which of its {table.width} columns hold the "
            "nodes and the weight; add a header that names them source, target and weight"
        )
    if header and candidates:
        logger.info("%s: using the column %r as the edge weight.", table.path, header[candidates[0]])
    elif header and numeric_indexes and requires_weights:
        raise InputError(
            f"{table.path}: the column {header[numeric_indexes[0]]!r} is a p-value or distance, but weights must be "
            "similarities; add a column named weight, or remove that column"
        )
    return candidates[0] if candidates else None


def _read_edge_rows(table: TextTable, *, requires_weights: bool) -> pd.DataFrame:
    weight_index = find_weight_column(table.header or [])
    named_endpoints = _find_endpoint_columns(table.header)
    indexes = [index for index in range(table.width) if index != weight_index]
    if len(indexes) < 2:
        raise InputError(f"{table.path}: has one column of nodes; an edge list needs two nodes per row")
    if not named_endpoints and len(indexes) > 2:
        indexes = _drop_edge_label_column(table, indexes, has_weight=weight_index is not None)
    source_index, target_index = named_endpoints or indexes[:2]
    other_indexes = [index for index in indexes if index not in (source_index, target_index)]
    if weight_index is None and other_indexes:
        weight_index = _infer_weight_column(table, other_indexes, requires_weights=requires_weights)
    columns: dict[str, tuple[int, type]] = {"source": (source_index, str), "target": (target_index, str)}
    if weight_index is not None:
        columns["weight"] = (weight_index, float)
    return validate_edge_weights(table.read(columns), table.reject_rows)


def _get_name_patterns(names: pd.Index) -> pd.Index:
    """Reduce each name to its character classes: ENSG0012 and TP53 both become `A9`, and gene_a becomes `a_a`."""
    for character_class, symbol in (("[a-z]+", "a"), ("[A-Z]+", "A"), (r"\d+", "9")):
        names = names.str.replace(character_class, symbol, regex=True)
    return names


def _is_first_edge_header(table: TextTable, edges: pd.DataFrame) -> bool:
    """Detect a header with unknown names, which is read as an isolated edge. Raise `InputError` if it is ambiguous."""
    endpoints = edges[["source", "target"]]
    degrees = endpoints["source"].value_counts().add(endpoints["target"].value_counts(), fill_value=0)
    is_isolated = endpoints.isin(degrees.index[degrees == 1]).all(axis=1)
    if len(edges) < 3 or not is_isolated.iloc[0] or is_isolated.mean() > 0.5:  # isolation is no evidence if common
        return False
    first_names = pd.Index(endpoints.iloc[0], dtype=str)
    other_names = degrees.index.astype(str).difference(first_names)
    if not _get_name_patterns(first_names).isin(_get_name_patterns(other_names)).any():
        return True
    if first_names.str.contains(r"\d\d|[03-9]").any() or is_number(first_names[0]):  # a header uses only 1 and 2
        return False
    raise create_ambiguity_error(
        f"{table.path}, line {edges.index[0]}",
        {f"a header ({', '.join(first_names)})": "edges-header", "an isolated edge": "edges-no-header"},
    )


def _could_be_numeric_sif(edges: pd.DataFrame) -> bool:
    """Return whether the targets could be edge types and the weights targets, as in `101 pp 112`."""
    sources = set(edges["source"].cat.categories)
    targets = set(edges["target"].cat.categories)
    if sources & targets or all(map(is_number, targets)) or (edges["weight"] % 1).any():
        return False
    weights = {f"{weight:.0f}" for weight in edges["weight"].unique()}
    return len(weights) > len(targets) and bool(weights & sources or targets <= {"pp", "pd"})


def read_edges(table: TextTable, format: str | None, *, are_links: bool) -> tuple[pd.DataFrame, int]:
    """Return the columns source, target and weight, and the number of comments that have the shape of an edge.

    With `are_links`, weights are not required, and an unknown header is harmless because it names no network node.
    """
    if format == "edges-no-header":
        table = replace(table, preamble=[], header=None, keeps_hash_rows=False)
    elif table.header is None and (format == "edges-header" or _find_endpoint_columns(table.sample[0])):
        table = replace(table.promote_first_row(), keeps_hash_rows=True)
    edges = _read_edge_rows(table, requires_weights=not are_links)
    if format is None and not table.header and _could_be_numeric_sif(edges):
        raise create_ambiguity_error(table.path, {"SIF with numeric nodes": "sif", "a weighted edge list": "edges"})
    commented_count = table.count_commented_rows()
    if not (table.header or are_links or format == "edges-no-header"):
        all_edges = edges
        if commented_count:  # these are edges if the first row is a header
            all_edges = _read_edge_rows(replace(table, keeps_hash_rows=True), requires_weights=True)
        if _is_first_edge_header(table, all_edges):
            logger.info("%s: reading the first row (%s) as a header.", table.path, ", ".join(table.sample[0]))
            return read_edges(table, "edges-header", are_links=are_links)
    return edges, commented_count


def extract_frame_edges(frame: pd.DataFrame, source_name: str) -> pd.DataFrame:
    """Return the columns source, target and weight of an edge list that was given as a DataFrame."""
    header = [str(column) for column in frame.columns]
    endpoint_indexes = _find_endpoint_columns(header)
    if endpoint_indexes is None:
        raise InputError(f"{source_name}: is a table without the columns source and target; rename its columns")
    reject_rows = create_frame_rejector("edges")
    edges = frame.iloc[:, list(endpoint_indexes)].set_axis(["source", "target"], axis=1).reset_index(drop=True)
    reject_rows(edges.isna().any(axis=1), "a node is missing; fill it in")
    edges = edges.astype(str).astype("category")
    if (weight_index := find_weight_column(header)) is not None:
        edges["weight"] = pd.to_numeric(frame.iloc[:, weight_index], errors="coerce").to_numpy(float)
    return validate_edge_weights(edges, reject_rows)


def validate_edge_weights(edges: pd.DataFrame, reject_rows: RowRejector) -> pd.DataFrame:
    """Return `edges` with a weight column, 1 by default. Reject negative and non-finite weights."""
    if "weight" not in edges:
        return edges.assign(weight=1.0)
    is_invalid = ~((edges["weight"] >= 0) & np.isfinite(edges["weight"]))
    if is_invalid.any():
        reject_rows(is_invalid, describe_invalid_weight(edges["weight"][is_invalid].iloc[0]))
    return edges


def build_adjacency_matrix(edges: pd.DataFrame) -> tuple[pd.Index, sparse.csr_array]:
    """Return the node names and the adjacency matrix. A duplicated edge gets the mean of its weights."""
    source = edges["source"].cat
    target = edges["target"].cat
    names = source.categories.astype(str).append(target.categories.astype(str)).unique()
    indexes = tuple(names.get_indexer(column.categories).astype(np.int32)[column.codes] for column in (source, target))
    matrix = sparse.csr_array((edges["weight"].to_numpy(float), indexes), shape=(len(names), len(names)))
    if matrix.nnz < len(edges):
        matrix.data /= sparse.csr_array((np.ones(len(edges)), indexes), shape=matrix.shape).data
    return names, matrix
