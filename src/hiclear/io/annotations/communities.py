"""Tables that assign named nodes to communities."""

import pandas as pd

from hiclear.core.arguments import Table
from hiclear.core.errors import InputError
from hiclear.io.output.tables import unescape_formulas
from hiclear.io.row_errors import create_frame_rejector
from hiclear.io.text.opening import open_table

_LABEL_NAMES = ("community", "cluster", "label", "class", "group", "module", "block", "domain", "species", "truth")
_NODE_NAMES = ("node", "node_id", "nodeid", "vertex", "gene", "sample")
COMMUNITY_HEADER_WORDS = frozenset({*_NODE_NAMES, *_LABEL_NAMES})


def _find_community_columns(header: list[str]) -> list[int]:
    """Return the indexes of the node and label columns: the first two, unless `header` names others."""
    names = [name.lower() for name in header]
    node_index = next((names.index(name) for name in _NODE_NAMES if name in names), 0)
    label_indexes = (names.index(name) for name in _LABEL_NAMES if name in names)
    default_label_index = 1 if node_index == 0 else 0
    return [node_index, next((index for index in label_indexes if index != node_index), default_label_index)]


def read_communities(source: Table) -> pd.Series:
    """Return the community labels as text, indexed by node name."""
    if isinstance(source, pd.DataFrame):
        indexes = _find_community_columns([str(name) for name in source])
        frame = source.iloc[:, indexes].set_axis(["node", "community"], axis=1).reset_index(drop=True)
        reject_rows = create_frame_rejector("communities")
    else:
        table = open_table(source, header_words=COMMUNITY_HEADER_WORDS)
        if table.width < 2:
            raise InputError(f"{table.path}: has one column; give a node and its community on each row")
        node_index, label_index = _find_community_columns(table.header or [])
        frame = table.read({"node": (node_index, str), "community": (label_index, str)})
        frame["node"] = unescape_formulas(frame["node"])
        reject_rows = table.reject_rows
    frame = frame.astype(str).drop_duplicates()
    labels = pd.to_numeric(frame["community"], errors="coerce")
    is_sum_of_others = (2 * labels == labels.sum()) & (labels > labels.nunique())
    reject_rows(is_sum_of_others & (frame["node"].str.lower() == "total"), "is a row of totals, not a node; remove it")
    reject_rows(frame["node"].duplicated(), "this node already has another community; keep one")
    return frame.set_index("node")["community"]
