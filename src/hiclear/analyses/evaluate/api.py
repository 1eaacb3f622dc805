"""`hiclear evaluate`: score any tool's boundaries, domains or communities."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hiclear.analyses.evaluate import defaults
from hiclear.analyses.evaluate.result import Evaluation
from hiclear.analyses.evaluate.scoring import (
    build_segmentation,
    count_calls,
    score_against_peaks,
    score_against_reference,
    score_against_signal,
    score_changes_against_peaks,
    score_node_labels,
)
from hiclear.core.arguments import Table, Tables, get_source_name
from hiclear.core.errors import InputError
from hiclear.core.lengths import parse_length, parse_optional_length
from hiclear.io.annotations.intervals import read_intervals
from hiclear.io.annotations.segments import SegmentTable, read_segments
from hiclear.io.annotations.signals import read_signal
from hiclear.io.formats import SEGMENT_KINDS
from hiclear.pipeline.loading import is_result, load

if TYPE_CHECKING:
    from hiclear.analyses.call.result import CallResult
    from hiclear.analyses.compare.result import CompareResult
    from hiclear.analyses.elements.result import ElementsResult
    from hiclear.analyses.network.result import NetworkResult
    from hiclear.analyses.simulate_map.result import SimulatedMap
    from hiclear.analyses.simulate_network.result import SimulatedNetwork

type Scorable = Table | CallResult | CompareResult | ElementsResult | NetworkResult | SimulatedMap | SimulatedNetwork

_CHANGE_TABLES = ("changes", "strength_by_condition")  # of a comparison of two conditions, and of a sample sheet
# The attributes of hiclear's results that can be scored, with their kinds. The first that a result has is the default.
_KIND_BY_ATTRIBUTE = {
    "communities": "communities",
    "truth": "communities",
    "boundaries": "boundaries",
    "domains": "domains",
    **dict.fromkeys(_CHANGE_TABLES, "boundaries"),
    "domain_changes": "domains",
    "domain_enrichment_by_condition": "domains",
}


def evaluate(
    result: Scorable,
    *,
    reference: Scorable | None = None,
    ctcf: Tables | None = None,
    signal: Table | None = None,
    tolerance: int | str = defaults.TOLERANCE,
    kind: str | None = None,
    reference_kind: str | None = None,
    window: int | str | None = None,
) -> Evaluation:
    """Score a result against a reference, against CTCF peaks, and against signal across individuals.

    Each comparison uses only the chromosomes that both of its inputs have.

    Parameters
    ----------
    result : path, pandas.DataFrame or result
        Boundaries, domains or communities: a BED file, a table of cooltools, TopDom, cworld or HiCExplorer, a table of
        nodes and their communities, or a hiclear result or result directory.
    reference : path, pandas.DataFrame or result, optional
        The reference, in any of the forms that `result` takes.
    ctcf : path, pandas.DataFrame or list of them, optional
        Peaks of CTCF or of any other mark. Several tables are concatenated. The boundaries of a comparison are also
        scored by their class of change.
    signal : path or pandas.DataFrame, optional
        Intervals with a column of signal for each of three or more individuals.
    tolerance : int or str
        The maximum distance between matching positions, in bp or as "25kb".
    kind, reference_kind : {"boundaries", "domains", "communities"}, optional
        The content of `result` and `reference`. By default it is detected, and a result of `call` gives its boundaries.
    window : int or str, optional
        The window size to use from a table of `cooltools insulation` that has several.

    Returns
    -------
    Evaluation
        The `scores` by name, and with `ctcf` the `profile` of peaks around the boundaries.

    Examples
    --------
    >>> case = hiclear.simulate_network(seed=1)
    >>> evaluation = hiclear.evaluate(hiclear.network(case.views), reference=case)
    >>> evaluation.scores["nmi"] > 0.8
    True
    """
    tolerance_bp = parse_length(tolerance, minimum=0)
    window_bp = parse_optional_length(window)
    source_name = get_source_name(result, "results")
    result = _load_if_stored(result)
    call_table = _read_scorable(result, kind, window_bp, source_name)
    reference_table = None
    if reference is not None:
        reference_name = get_source_name(reference, "reference")
        reference_table = _read_scorable(_load_if_stored(reference), reference_kind, window_bp, reference_name)
    if isinstance(call_table, pd.Series):
        if ctcf is not None or signal is not None or isinstance(reference_table, SegmentTable):
            raise InputError(f"{call_table.name}: lists nodes, not intervals; compare it only with a table of nodes")
        return Evaluation(score_node_labels(call_table, reference_table))
    if isinstance(reference_table, pd.Series):
        raise InputError(
            f"{reference_table.name}: lists nodes, but {call_table.source_name} lists intervals; "
            "give a reference with intervals"
        )
    if call_table.rows.empty:
        raise InputError(f"{call_table.source_name}: is empty, so there is nothing to score; check how it was created")

    calls = build_segmentation(call_table, tolerance_bp)
    scores = count_calls(calls) | {"tolerance": tolerance_bp}
    profile = None
    if reference_table is not None:
        scores |= score_against_reference(calls, build_segmentation(reference_table, tolerance_bp), tolerance_bp)
    if ctcf is not None:
        peaks = read_intervals(ctcf)
        peak_scores, profile = score_against_peaks(calls, peaks, get_source_name(ctcf, "peaks"), tolerance_bp)
        scores |= peak_scores
        if call_table.kind == "boundaries" and (changes := _get_classified_changes(result)) is not None:
            scores |= score_changes_against_peaks(changes, peaks, tolerance_bp)
    if signal is not None:
        intervals, values = read_signal(signal)
        scores |= score_against_signal(calls, intervals, values, get_source_name(signal, "signal"))
    undefined_names = [name for name, value in scores.items() if isinstance(value, float) and not np.isfinite(value)]
    return Evaluation(scores | dict.fromkeys(undefined_names), profile)


def _load_if_stored(source: Scorable) -> Scorable:
    return load(source) if isinstance(source, str | os.PathLike) and is_result(source) else source


def _get_classified_changes(result: Any) -> pd.DataFrame | None:
    """Return the boundaries of a comparison with their class in the column `change`, or None for any other input."""
    tables = (getattr(result, name, None) for name in _CHANGE_TABLES)
    return next((table for table in tables if isinstance(table, pd.DataFrame)), None)


def _drop_states(table: Table) -> Table:
    """Remove the column `state` beside `community`, since the reader of intervals would take it for the label."""
    if isinstance(table, pd.DataFrame) and "community" in table:
        return table.drop(columns="state", errors="ignore")
    return table


def _read_scorable(
    source: Scorable, kind: str | None, window_bp: int | None, source_name: str
) -> SegmentTable | pd.Series:
    """Return `read_segments` of a table, or of the table of `kind` in a result."""
    if kind not in (None, *SEGMENT_KINDS):
        raise InputError(f"unknown kind {kind!r}; choose from {', '.join(SEGMENT_KINDS)}")
    if isinstance(source, pd.DataFrame | str | os.PathLike):
        return read_segments(_drop_states(source), source_name, kind, window_bp)
    for attribute, table_kind in _KIND_BY_ATTRIBUTE.items():
        if kind in (None, table_kind) and isinstance(table := getattr(source, attribute, None), pd.DataFrame):
            return read_segments(_drop_states(table), source_name, table_kind, window_bp)
    raise InputError(
        f"{source_name}: is a {type(source).__name__}, which has no {kind or 'boundaries, domains or communities'}; "
        "give a file, a table or a result that has them"
    )
