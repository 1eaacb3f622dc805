"""The nodes and edges of a graph file, as its parser found them."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

type EdgeRecord = tuple[Hashable, Hashable, Mapping[Any, Any]]  # the source id, the target id and the attributes


class GraphRecords(NamedTuple):
    names: dict[Hashable, str]  # by node id; includes isolated nodes
    edges: list[EdgeRecord]


def choose_node_names(node_ids: Iterable[Hashable], *candidates: Mapping[Any, Any]) -> dict[Hashable, str]:
    """Name the nodes by the first of `candidates` that has a unique label for each, or else by their ids."""
    names = {node_id: str(node_id) for node_id in node_ids}
    for labels in candidates:
        labelled = {node_id: str(labels[node_id]) for node_id in names if labels.get(node_id) is not None}
        if len(set(labelled.values())) == len(names):
            return labelled
    return names
