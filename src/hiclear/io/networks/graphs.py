"""Readers of the graph formats that list nodes and edges separately, and of NetworkX graphs."""

import re
from collections.abc import Callable
from xml.etree.ElementTree import ParseError

import networkx as nx
import pandas as pd

from hiclear.core.errors import InputError
from hiclear.io.files import open_bytes
from hiclear.io.formats import NETWORK_FORMATS
from hiclear.io.networks.edges import find_weight_column, validate_edge_weights
from hiclear.io.networks.graph_records import GraphRecords, choose_node_names
from hiclear.io.networks.pajek import parse_pajek
from hiclear.io.networks.xml_graphs import read_gexf, read_graphml
from hiclear.io.text.fields import MISSING_VALUES
from hiclear.io.text.lines import SKIPPED_LINE

# What the parsers raise for malformed files.
_PARSE_ERRORS = (
    nx.NetworkXError,
    ParseError,
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    AttributeError,
    RecursionError,
    StopIteration,
)
_GML_TOKEN = re.compile(r'(?P<string>"[^"]*")|#.*|(?<![\w.])(?:(?P<mantissa>\d+)(?=[eE][-+]?\d)|NaN\b|Inf\b)')


def _read_text(path: str) -> str:
    with open_bytes(path) as file:
        return file.read().decode("utf-8-sig")


def _convert_graph(graph: nx.Graph, *name_attributes: str) -> GraphRecords:
    names = choose_node_names(graph, *(nx.get_node_attributes(graph, name) for name in name_attributes))
    return GraphRecords(names, list(graph.edges(data=True)))


def _normalize_gml_token(match: re.Match[str]) -> str:
    """Return the token as NetworkX needs it. It reads 5e-05, which igraph writes, as 5 and an attribute `e`."""
    if match["string"]:
        return match["string"].replace("\n", " ").replace("\r", "")
    if match["mantissa"]:
        return match["mantissa"] + ".0"
    return "" if match[0].startswith("#") else match[0].upper()


def _read_gml(path: str) -> GraphRecords:
    text = _GML_TOKEN.sub(_normalize_gml_token, _read_text(path))
    # NetworkX rejects duplicate edges unless the file declares a multigraph, which most writers do not.
    text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    ascii_text = text.encode("ascii", "xmlcharrefreplace").decode()
    return _convert_graph(nx.parse_gml(ascii_text, label=None), "label", "name")


def _read_sif(path: str) -> GraphRecords:
    """Read rows of a source, an edge type and any number of targets. As in Cytoscape, a tab makes spaces literal."""
    text = _read_text(path)
    separator = "\t" if "\t" in text else None
    graph = GraphRecords({}, [])
    for line_number, line in enumerate(text.splitlines(), 1):
        if SKIPPED_LINE.fullmatch(line):
            continue
        source, *fields = [name for field in line.split(separator) if (name := field.strip(' "'))] or [""]
        if len(fields) == 1:
            raise ValueError(f"line {line_number} has an edge type but no target")
        graph.names.update({name: name for name in (source, *fields[1:])})
        graph.edges.extend((source, target, {}) for target in fields[1:])
    return graph


def _read_networkx_edge_list(path: str) -> GraphRecords:
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", _read_text(path))  # NumPy 2 writes 0.5 as np.float64(0.5)
    lines = [line for line in text.splitlines() if "{" in line or not re.match(r"\s*(#|$)", line)]
    match = re.search(r"([\t,;]){", text)
    delimiter = match[1] if match else None
    return _convert_graph(nx.parse_edgelist(lines, comments=None, delimiter=delimiter, create_using=nx.MultiDiGraph))


_READERS: dict[str, Callable[[str], GraphRecords]] = {
    "graphml": read_graphml,
    "gexf": read_gexf,
    "gml": _read_gml,
    "pajek": lambda path: parse_pajek(_read_text(path), path),
    "sif": _read_sif,
    "networkx": _read_networkx_edge_list,
}


def _build_edge_table(graph: GraphRecords, source_name: str) -> pd.DataFrame:
    attribute_names = list(dict.fromkeys(str(key) for *_, attributes in graph.edges for key in attributes))
    weight_index = find_weight_column(attribute_names)
    weight_name = None if weight_index is None else attribute_names[weight_index]
    weight_texts = pd.Series([str(attributes.get(weight_name, 1)) for *_, attributes in graph.edges], dtype=str)
    weights = pd.to_numeric(weight_texts, errors="coerce")
    nodes = pd.Index(graph.names.values(), dtype=str).unique()
    source = pd.Categorical([graph.names[edge[0]] for edge in graph.edges], nodes)
    target = pd.Categorical([graph.names[edge[1]] for edge in graph.edges], nodes)

    def reject_edges(is_invalid: pd.Series, message: str) -> None:
        index = is_invalid.idxmax()
        raise InputError(f"{source_name}, the edge from {source[index]} to {target[index]}: {message}")

    is_text = weights.isna() & ~weight_texts.isin(MISSING_VALUES)
    if is_text.any():
        reject_edges(is_text, f"its {weight_name} is {weight_texts[is_text.idxmax()][:40]!r}; give one number")
    return validate_edge_weights(pd.DataFrame({"source": source, "target": target, "weight": weights}), reject_edges)


def read_graph(path: str, format: str) -> pd.DataFrame:
    """Return the edges of a graph file, as described in `extract_graph_edges`."""
    try:
        graph = _READERS[format](path)
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: cannot be read as {NETWORK_FORMATS[format]} ({cause}); save it again") from None
    return _build_edge_table(graph, path)


def extract_graph_edges(graph: nx.Graph, source_name: str) -> pd.DataFrame:
    """Return the columns source, target and weight. The categories of the first two include isolated nodes."""
    return _build_edge_table(_convert_graph(graph), source_name)
