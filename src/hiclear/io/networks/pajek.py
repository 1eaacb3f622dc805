"""Pajek's networks and projects, and Infomap's variant of them. A malformed file raises `ValueError`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiclear.core.limits import MAX_NODES, check_limit
from hiclear.io.networks.graph_records import EdgeRecord, GraphRecords, choose_node_names
from hiclear.io.text.fields import is_word

_PAIR_SECTIONS = ("edges", "arcs", "links", "bipartite")
_LIST_SECTIONS = ("edgeslist", "arcslist")
_NON_NETWORK_SECTIONS = ("partition", "vector", "cluster", "permutation", "hierarchy")  # other objects of a project
_VERTEX_ROW = re.compile(r'(\d+)(?:\s+(?:"([^"]*)"|(\S+)))?')


class _Section(NamedTuple):
    name: str  # in lower case, without the asterisk
    arguments: list[str]
    lines: list[str]


def _split_sections(text: str) -> list[_Section]:
    """Return the sections that describe networks, without comments."""
    sections = [_Section("network", [], [])]
    for line in map(str.strip, text.splitlines()):
        if line.startswith("*"):
            name, *arguments = line[1:].split() or [""]
            sections.append(_Section(name.lower(), arguments, []))
        elif line and not line.startswith(("%", "#")):
            sections[-1].lines.append(line)
    network_sections = []
    is_network = True
    for section in sections:
        if section.name in ("network", *_NON_NETWORK_SECTIONS):
            is_network = section.name == "network"
        elif is_network:
            network_sections.append(section)
    return network_sections


def _parse_matrix(lines: list[str], vertex_count: int, first_mode_count: int) -> Iterator[EdgeRecord]:
    """In a two-mode matrix, the rows are the first `first_mode_count` vertices and the columns are the others."""
    values = np.array(" ".join(lines).split(), float)
    is_square = len(values) == vertex_count**2 or not first_mode_count
    column_offset = 0 if is_square else first_mode_count
    shape = (vertex_count if is_square else first_mode_count, vertex_count - column_offset)
    if len(values) != shape[0] * shape[1]:
        raise ValueError(f"its *Matrix has {len(values)} values, not {shape[0]} by {shape[1]}")
    matrix = values.reshape(shape)
    for row, column in np.argwhere(matrix).tolist():
        yield row + 1, column + column_offset + 1, {"weight": matrix[row, column]}


def _parse_edges(section: _Section, vertex_count: int, first_mode_count: int) -> Iterator[EdgeRecord]:
    if section.name == "matrix":
        yield from _parse_matrix(section.lines, vertex_count, first_mode_count)
        return
    if section.name not in _PAIR_SECTIONS + _LIST_SECTIONS:
        raise ValueError(f"it has the section *{section.name}, but only one network of vertices and edges is supported")
    for line in section.lines:
        fields = line.partition("#")[0].split()
        source, *others = fields[1:] if fields[0].endswith(":") else fields  # `2:` is the number of a relation
        if section.name in _LIST_SECTIONS:
            yield from ((int(source), int(target), {}) for target in others)
        elif not others:
            raise ValueError(f"the edge {line[:40]!r} has one vertex")
        else:  # the weight is optional, and drawing parameters such as `c Blue` or a period may follow
            has_weight = len(others) > 1 and not is_word(others[1])
            yield int(source), int(others[0]), {"weight": others[1]} if has_weight else {}


def parse_pajek(text: str, path: str) -> GraphRecords:
    sections = _split_sections(text)
    if not sections or sections[0].name != "vertices":
        raise ValueError("it does not start with *Vertices")
    vertices, *edge_sections = sections
    matches = [match for line in vertices.lines if (match := _VERTEX_ROW.match(line))]
    labels = {int(match[1]): match[2] or match[3] for match in matches}
    vertex_count, first_mode_count, *_ = [*(map(int, filter(str.isdecimal, vertices.arguments))), 0, 0]
    vertex_count = vertex_count or len(labels)  # Infomap does not require the count
    check_limit(vertex_count, MAX_NODES, source=path, quantity="the number of nodes", remedy="give a subgraph")
    edges = [edge for section in edge_sections for edge in _parse_edges(section, vertex_count, first_mode_count)]
    endpoints = {vertex for edge in edges for vertex in edge[:2]}
    # Pajek numbers the vertices from 1 and need not list them. Other writers start at 0, or list arbitrary numbers.
    first_vertex = 0 if 0 in endpoints or 0 in labels else 1
    vertex_ids = list(labels if len(labels) == vertex_count else range(first_vertex, first_vertex + vertex_count))
    if not endpoints <= set(vertex_ids):
        raise ValueError(f"it declares {vertex_count} vertices, but its edges have others")
    return GraphRecords(choose_node_names(vertex_ids, labels), edges)
