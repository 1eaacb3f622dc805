"""GraphML and GEXF.

NetworkX's readers skip nested graphs and some default values, and reject Gephi's namespaces, mixed directions and
attribute types that do not matter here.
"""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from hiclear.io.files import open_bytes
from hiclear.io.networks.graph_records import EdgeRecord, GraphRecords, choose_node_names


def _read_root(path: str) -> Element:
    """Return the root element, with the namespace removed from every tag."""
    with open_bytes(path) as file:
        root = ElementTree.parse(file).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if (graph_count := len(root.findall("graph"))) != 1:
        raise ValueError(f"it has {graph_count} top-level graphs, not 1")
    return root


def _get_required(element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise ValueError(f"a <{element.tag}> element has no {attribute}")
    return element.attrib[attribute]


def _list_node_ids(root: Element, edges: list[EdgeRecord]) -> list[str]:
    """Return the ids of all endpoints and declared nodes, except groups that only contain other nodes."""
    leaves = (node for node in root.iter("node") if node.find(".//node") is None)
    return [*(_get_required(node, "id") for node in leaves), *(str(node_id) for edge in edges for node_id in edge[:2])]


def read_graphml(path: str) -> GraphRecords:
    root = _read_root(path)
    if root.find(".//hyperedge") is not None:
        raise ValueError("it has hyperedges")
    name_by_key = {key.get("id"): key.get("attr.name", key.get("id", "")).lower() for key in root.findall("key")}
    edge_defaults = {
        name_by_key[key.get("id")]: default
        for key in root.findall("key")
        if key.get("for", "all") in ("edge", "all") and (default := key.findtext("default", "").strip())
    }

    def read_attributes(element: Element) -> dict[str, str]:
        items = ((data.get("key", ""), (data.text or "").strip()) for data in element.findall("data"))
        return {name_by_key.get(key, key.lower()): value for key, value in items if value}

    edges: list[EdgeRecord] = [
        (_get_required(edge, "source"), _get_required(edge, "target"), edge_defaults | read_attributes(edge))
        for edge in root.iter("edge")
    ]
    nodes = {_get_required(node, "id"): read_attributes(node) for node in root.iter("node")}
    # igraph and Cytoscape use serial numbers as ids, and store the name as an attribute.
    has_serial_ids = all(re.fullmatch(r"n\d+", node_id) or "suid" in data for node_id, data in nodes.items())
    labels = {node_id: data.get("name") for node_id, data in nodes.items() if has_serial_ids}
    return GraphRecords(choose_node_names(_list_node_ids(root, edges), labels), edges)


def read_gexf(path: str) -> GraphRecords:
    root = _read_root(path)
    declarations = root.findall("graph/attributes[@class='edge']/attribute")
    title_by_id = {item.get("id"): item.get("title", item.get("id", "")).lower() for item in declarations}
    defaults = {
        title_by_id[item.get("id")]: default
        for item in declarations
        if (default := item.findtext("default", "").strip())
    }

    def read_attributes(edge: Element) -> dict[str, str]:
        attributes: dict[str, str] = {}
        for item in edge.iter("attvalue"):
            attribute_id = item.get("for", item.get("id", ""))  # GEXF 1.0 writes `id`
            title = title_by_id.get(attribute_id, attribute_id.lower())
            value = _get_required(item, "value")
            # A dynamic attribute has a value for each period. Unless they agree, they are not a weight.
            attributes[title] = value if attributes.get(title, value) == value else f"{attributes[title]}, {value}"
        return defaults | attributes | ({"weight": edge.attrib["weight"]} if "weight" in edge.attrib else {})

    edges: list[EdgeRecord] = [
        (_get_required(edge, "source"), _get_required(edge, "target"), read_attributes(edge))
        for edge in root.iter("edge")
    ]
    labels = {node.get("id"): node.get("label") for node in root.iter("node")}
    return GraphRecords(choose_node_names(_list_node_ids(root, edges), labels), edges)
