"""The result of `network`: its record, its tables and its summary."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NotRequired, Self, TypedDict

import numpy as np
import pandas as pd
from scipy import sparse

from hiclear.core.arguments import PathLike
from hiclear.core.formatting import format_count
from hiclear.graph.matrices import build_symmetric_matrix
from hiclear.graph.records import SolverParameters, SolverStatus, ViewStatus
from hiclear.io.output.tables import escape_formulas, unescape_formulas
from hiclear.pipeline.records import RunRecord
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import StoredTable

# The column types for numbered nodes. With named nodes, `node`, `source` and `target` hold text.
COMMUNITY_COLUMNS = {"node": np.int64, "community": np.int64}
EDGE_COLUMNS = {"source": np.int64, "target": np.int64, "weight": float}
_ENDPOINT_COLUMNS = ("source", "target")
_VIEW_OUTCOMES: dict[ViewStatus, str] = {
    "confirmed": "kept, because it agrees with another view",
    "unconfirmed": "kept, but no other view or group of views confirms it",
    "unrelated": "dropped, because it agrees with the kept views no better than chance",
    "unrelated to links": "dropped, because other views agree with the links and it does not",
    "noise": "dropped, because it shows no community structure",
}


class NetworkInputs(TypedDict):
    networks: list[str]
    formats: NotRequired[list[str]]  # one per network
    links: str | None


class NetworkParameters(SolverParameters):
    communities_given: bool
    preset: str | None
    seed: int


class NetworkRecord(RunRecord, SolverStatus):
    inputs: NetworkInputs
    parameters: NetworkParameters
    nodes: int
    commented_rows: NotRequired[int]  # rows that look like edges, but start with #
    numbered_nodes: NotRequired[bool]  # the input had no node names, so the nodes are integers from 0


class NetworkResult(DirectoryResult[NetworkRecord]):
    """The communities of a network, and the denoised network.

    Attributes
    ----------
    communities : DataFrame
        `node` and `community`, which counts from 0 and is -1 for an unassigned node.
    network : DataFrame
        `source`, `target` and `weight` of each edge of the denoised network.
    matrix : sparse array
        The same network as a symmetric matrix, with its rows in the order of `communities`.
    alpha : array
        The weights of the views, which sum to one.
    views : DataFrame
        For each view from 1: its `source`, its `weight` α, the z-score of its best `agreement` with a kept view, and
        the `outcome` of view selection with its reason.
    run : dict
        The contents of `run.json`.
    """

    communities = StoredTable("communities.tsv", COMMUNITY_COLUMNS)
    network = StoredTable("network.tsv", EDGE_COLUMNS)

    @cached_property
    def _endpoint_indices(self) -> list[np.ndarray]:
        """The rows in `communities` of each edge's source, and of its target."""
        nodes = pd.Index(self.communities["node"])
        return [nodes.get_indexer(pd.Index(self.network[column])) for column in _ENDPOINT_COLUMNS]

    @cached_property
    def matrix(self) -> sparse.csr_array:
        rows, columns = self._endpoint_indices
        return build_symmetric_matrix(len(self.communities), rows, columns, self.network["weight"].to_numpy())

    @property
    def alpha(self) -> np.ndarray:
        return np.array(self.run["alpha"])

    @property
    def views(self) -> pd.DataFrame:
        # The paper preset, a single view and releases before 0.3.0 record no agreement.
        statuses = self.run.get("view_status")
        columns = {
            "source": self.run["inputs"]["networks"],
            "weight": self.alpha,
            "agreement": self.run.get("view_agreement", np.nan),
            "outcome": "kept" if statuses is None else [_VIEW_OUTCOMES[status] for status in statuses],
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(1, len(self.alpha) + 1, name="view"))

    def _format_headline(self) -> str:
        communities = format_count(self.run["parameters"]["communities"], "community", "communities")
        return f"{communities} among {len(self.communities):,} nodes"

    def summary(self) -> list[str]:
        """Return the lines that the command prints."""
        parameters = self.run["parameters"]
        lines = [
            f"{self._format_headline()}, and {len(self.network):,} edges in the denoised network, "
            f"in {self.run['seconds']:.1f} s."
        ]
        if parameters["communities"] == 1 and not parameters["communities_given"]:
            lines.append("No community structure was detected above the noise; --communities forces a partition.")
        if unassigned_count := int((self.communities["community"] < 0).sum()):
            lines.append(
                f"Unassigned (community -1): {unassigned_count:,} isolated nodes or nodes of small components."
            )
        if comment_count := self.run.get("commented_rows"):
            lines.append(f"Read {comment_count:,} rows that start with # as comments; add a header if they are edges.")
        if parameters["preset"] and not self.run["converged"]:
            lines.append(
                f"The preset did not converge: the eigengap had not closed in {self.run['rounds']} iterations."
            )
        if len(self.alpha) > 1:
            lines.append(f"View weights: {', '.join(f'{weight:.2f}' for weight in self.alpha)}.")
        return lines + self.format_view_selection_lines() + format_link_weight_lines([parameters["link_trust"]])

    def format_view_selection_lines(self) -> list[str]:
        """Return one line for each dropped view, and a warning if the kept views are unrelated to each other."""
        statuses = self.run.get("view_status", [])
        lines = [
            f"View {number} was {_VIEW_OUTCOMES[status]}."
            for number, (status, weight) in enumerate(zip(statuses, self.alpha, strict=False), 1)
            if not weight
        ]
        if statuses.count("unconfirmed") > 1:
            lines.append(
                "The kept views do not all agree beyond chance, and no majority identifies the relevant ones. "
                "Check that their nodes match, or give --links."
            )
        return lines

    def _get_stored_columns(self, table_name: str) -> dict[str, np.ndarray]:
        if self.run.get("numbered_nodes"):
            return self._get_columns(table_name)
        escaped_names = escape_formulas(self.communities["node"])
        if table_name == "communities":
            return self._get_columns(table_name) | {"node": escaped_names}
        sources, targets = (escaped_names[indices] for indices in self._endpoint_indices)
        return {"source": sources, "target": targets, "weight": self.network["weight"].to_numpy()}

    @classmethod
    def read(cls, folder: PathLike, run: NetworkRecord) -> Self:
        """Read the result in `folder`, whose `run.json` holds `run`. `hiclear.load` calls this."""
        if run.get("numbered_nodes"):
            return super().read(folder, run)
        communities = replace(cls.communities, column_types=COMMUNITY_COLUMNS | {"node": str}).read(Path(folder))
        edges = replace(cls.network, column_types=EDGE_COLUMNS | {"source": str, "target": str}).read(Path(folder))
        escaped_names = pd.Index(communities["node"])
        names = pd.Index(unescape_formulas(communities["node"]), dtype=str)
        communities["node"] = names
        for column in _ENDPOINT_COLUMNS:
            edges[column] = pd.Categorical.from_codes(escaped_names.get_indexer(pd.Index(edges[column])), names)
        return cls(run, communities=communities, network=edges)


def format_link_weight_lines(link_weights: Sequence[float | None]) -> list[str]:
    """Return a summary line for the `link_weights` of one or more networks, or no line if none had links."""
    estimates = [weight for weight in link_weights if weight is not None]
    if not estimates:
        return []
    if not any(estimates):
        return ["The links were not used: the data support them no better than chance."]
    return [f"Link weight, estimated from the data: {np.mean(estimates):.0%}."]
