"""Reading any tool's boundaries, domains or communities, and detecting which of these kinds a table holds."""

import logging
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hiclear.core.arguments import Table
from hiclear.core.errors import EmptyError, InputError
from hiclear.io.annotations.communities import COMMUNITY_HEADER_WORDS, read_communities
from hiclear.io.annotations.intervals import COORDINATE_COLUMNS, NO_NAME, read_intervals_with_layout
from hiclear.io.formats import SEGMENT_KINDS
from hiclear.io.text.fields import find_column
from hiclear.io.text.layouts import BED
from hiclear.io.text.opening import open_table

_NON_DOMAIN_TAGS = ("gap", "boundary")  # TopDom lists these among its domains
_MAX_TRACK_BIN_BP = 100_000
# Limits on the fraction of the genome, from the first interval to the last, that the intervals cover.
_MAX_BOUNDARY_COVERAGE = 0.7
_MIN_DOMAIN_COVERAGE = 0.2
_IDENTIFYING_COLUMNS = {"boundaries": "q_value", "domains": "level", "communities": "community"}  # in hiclear's results

logger = logging.getLogger(__name__)


class SegmentTable(NamedTuple):
    """The boundaries, domains or community elements of one input."""

    source_name: str
    kind: str  # one of SEGMENT_KINDS
    rows: pd.DataFrame  # chrom, start, end and name, sorted


def _is_node_table(source: Table) -> bool:
    if isinstance(source, pd.DataFrame):
        return "chrom" not in source and (source.shape[1] == 2 or "node" in source)
    try:
        table = open_table(source, header_words=COMMUNITY_HEADER_WORDS)
    except EmptyError:
        return False
    header = table.header or []
    return table.width == 2 or (find_column(header, "node") == 0 and find_column(header, "start") is None)


def _get_kind_hint(source: Table) -> str | None:
    """Return the kind that the file name or the DataFrame's columns indicate, if they indicate exactly one."""
    if isinstance(source, pd.DataFrame):
        kinds = [kind for kind, column in _IDENTIFYING_COLUMNS.items() if column in source]
    else:
        kinds = [kind for kind in SEGMENT_KINDS if kind[:6] in Path(source).name.lower()]  # singular or plural
    return kinds[0] if len(kinds) == 1 else None


def _are_community_labels(names: pd.Series) -> bool:
    """Return whether `names` form runs of equal values, and are not tags such as TopDom's domain, gap and boundary."""
    are_domain_tags = names.nunique() <= 3 and names.str.lower().isin(("domain", "tad", *_NON_DOMAIN_TAGS)).any()
    return bool(names.nunique() > 1 and not are_domain_tags and (names == names.shift()).mean() > 0.5)


def _detect_kind(source: Table, rows: pd.DataFrame, source_name: str) -> str:
    """Return the kind from `_get_kind_hint`, or else from the lengths, spacing and names of the sorted `rows`."""
    lengths_bp = rows["end"] - rows["start"]
    gaps_bp = (rows["start"] - rows["end"].shift())[rows["chrom"] == rows["chrom"].shift()]
    has_uniform_length = len(rows) > 1 and lengths_bp.value_counts().iloc[0] > 0.8 * len(rows)
    has_labels = _are_community_labels(rows["name"]) and (gaps_bp >= 0).all()
    are_bins = has_uniform_length and lengths_bp.median() <= _MAX_TRACK_BIN_BP and (gaps_bp <= 1).mean() > 0.9
    kind_hint = _get_kind_hint(source)
    if are_bins and not has_labels and kind_hint != "communities":
        raise InputError(f"{source_name}: has a row for every bin, like a score track; give the boundaries or domains")
    if kind_hint or has_labels:
        return kind_hint or "communities"
    coverage = lengths_bp.sum() / max(lengths_bp.sum() + gaps_bp.clip(lower=0).sum(), 1)
    if rows.empty or (has_uniform_length and coverage < _MAX_BOUNDARY_COVERAGE):
        return "boundaries"
    if coverage < _MIN_DOMAIN_COVERAGE:
        raise InputError(f"{source_name}: could hold boundaries or domains; specify --kind or --reference-kind")
    return "domains"


def read_segments(source: Table, source_name: str, kind: str | None, window_bp: int | None) -> SegmentTable | pd.Series:
    """Return intervals of one kind, or for a table of nodes a Series of community labels named `source_name`.

    `kind` is detected if it is None. `window_bp` selects a window from a table of `cooltools insulation`.
    """
    if kind in (None, "communities") and _is_node_table(source):
        return read_communities(source).rename(source_name)
    if isinstance(source, pd.DataFrame) and "community" in source:
        source = source.assign(name=source["community"])
    rows, layout = read_intervals_with_layout(source, allow_empty=True, window_bp=window_bp)
    rows = rows.sort_values(COORDINATE_COLUMNS, ignore_index=True)
    kind = kind or layout.format or _detect_kind(source, rows, source_name)
    if layout is not BED:
        logger.info("%s: read as %s.", source_name, layout.title)
    if kind == "communities" and len(rows) and (rows["name"] == NO_NAME).all():
        raise InputError(f"{source_name}: has no community in column 4; add it, or specify another --kind")
    if kind == "domains":
        rows = rows[~rows["name"].str.lower().isin(_NON_DOMAIN_TAGS)]
    return SegmentTable(source_name, kind, rows)
