"""Links between two genomic intervals (anchors), such as loops or capture interactions, with their scores."""

import logging
import re

import numpy as np
import pandas as pd

from hiclear.core.arguments import Table, Tables, to_list
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_count
from hiclear.io.annotations.intervals import validate_intervals
from hiclear.io.row_errors import create_frame_rejector
from hiclear.io.text.fields import find_column
from hiclear.io.text.layouts import ANCHOR_PATTERN, BEDPE, LINK_LAYOUTS, NON_SCORE_NAME_PATTERN, SCORE_NAME_PATTERNS
from hiclear.io.text.opening import open_table
from hiclear.io.text.recognition import LayoutMatch, detect_layout
from hiclear.io.text.table import TextTable

_ANCHOR1_COLUMNS = ["chrom1", "start1", "end1"]
_ANCHOR2_COLUMNS = ["chrom2", "start2", "end2"]
ANCHOR_COLUMNS = _ANCHOR1_COLUMNS + _ANCHOR2_COLUMNS

_MAX_Q_VALUE = 0.05
_MAX_MEDIAN_P_VALUE = 0.1
_SMALL_P_VALUE = 0.001

logger = logging.getLogger(__name__)


def _find_score_columns(table: TextTable, match: LayoutMatch) -> list[int]:
    """Return the indexes of the columns that may hold the score, most likely first."""
    named_indexes = [find_column(table.header or [], pattern) for pattern in SCORE_NAME_PATTERNS]
    # The BEDPE specification has the score in column 8, but many files have it in column 7.
    bedpe_indexes = [7, 6] if match.layout is BEDPE and not table.header else []
    candidates = dict.fromkeys(
        [named_indexes[0], match.column_indexes.get("score"), *named_indexes[1:], *bedpe_indexes]
    )
    numeric_indexes = [index for index in candidates if index is not None and table.is_numeric(index)]
    return [
        index
        for index in numeric_indexes
        if table.sample[0][index].count(",") != 2  # an RGB colour
        and not (table.header and re.fullmatch(NON_SCORE_NAME_PATTERN, table.header[index], re.IGNORECASE))
    ]


def _are_p_values(values: pd.Series) -> bool:
    """Distinguish p-values from probabilities or correlations, which are high in any list of links."""
    are_low = values.median() <= _MAX_MEDIAN_P_VALUE or values[values > 0].min() < _SMALL_P_VALUE
    return bool(values.min() >= 0 and values.max() <= 1 and are_low)


def _expand_anchors(table: TextTable, frame: pd.DataFrame) -> pd.DataFrame:
    """Add `ANCHOR_COLUMNS` to `frame` if its layout writes each anchor in one field or as a midpoint."""
    for suffix, columns in (("1", _ANCHOR1_COLUMNS), ("2", _ANCHOR2_COLUMNS)):
        if f"anchor{suffix}" in frame:
            frame[columns] = frame[f"anchor{suffix}"].astype(str).str.extract(f"^{ANCHOR_PATTERN}$")
            message = f"column {suffix} is not an interval; write it as chr1,1000,2000"
            table.reject_rows(frame[columns[0]].isna(), message)
    if "pos1" in frame:
        midpoints = frame[["pos1", "pos2"]].to_numpy()
        # The midpoints of uniform bins are odd multiples of half the bin size. Other positions become 1-bp anchors.
        divisor = np.gcd.reduce(midpoints, axis=None)
        half_bin_bp = divisor if divisor and (midpoints // divisor % 2).all() else 0
        frame[["start1", "start2"]] = midpoints - half_bin_bp
        frame[["end1", "end2"]] = midpoints + max(half_bin_bp, 1)
    return frame


def _filter_significant(chunk: pd.DataFrame) -> pd.DataFrame:
    """Keep the significant rows of a table with q-values, because Fit-Hi-C lists every pair that it tested."""
    return chunk[chunk["q"] <= _MAX_Q_VALUE] if "q" in chunk else chunk


def _read_link_file(table: TextTable) -> pd.DataFrame:
    match = detect_layout(table, LINK_LAYOUTS)
    if match is None:
        raise InputError(
            f"{table.path}: has no second interval; give BEDPE, Fit-Hi-C's loops, a Mifsud table, .ibed or WashU text"
        )
    # Without a header, read two candidates: if either holds p-values, the meaning of the other is unknown.
    score_indexes = _find_score_columns(table, match)[: 1 if table.header else 2]
    score_columns = {f"score{index}": (index, float) for index in score_indexes}
    columns = {role: column for role, column in match.columns.items() if role != "score"}
    frame = pd.concat(map(_filter_significant, table.iter_chunks(columns | score_columns)))
    if frame.empty:
        raise InputError(f"{table.path}: has no link with a q-value of {_MAX_Q_VALUE} or less; omit --links")
    if not score_columns:
        score_note = "they have no score column, so all have equal weight"
    elif not table.header and any(_are_p_values(frame[name]) for name in score_columns):
        score_note = "they have p-values but no score column, so all have equal weight"
    else:
        score_index = score_indexes[0]
        frame["score"] = frame[f"score{score_index}"]
        name_note = f" ({table.header[score_index]})" if table.header else ""
        score_note = f"column {score_index + table.column_offset + 1}{name_note} is the score"
    filter_note = f" with q-values of {_MAX_Q_VALUE} or less" if "q" in frame else ""
    count_text = format_count(len(frame), "link")
    logger.info("%s: read %s%s as %s; %s.", table.path, count_text, filter_note, match.layout.title, score_note)
    if match.layout.is_one_based:
        frame[["start1", "start2"]] -= frame[["start1", "start2"]] > 0
    return _expand_anchors(table, frame.astype({role: str for role in ("chrom1", "chrom2") if role in frame}))


def _order_anchors(links: pd.DataFrame) -> pd.DataFrame:
    """Swap the anchors of each link whose first anchor sorts after its second by chromosome, start and end."""
    column_pairs = list(zip(_ANCHOR1_COLUMNS, _ANCHOR2_COLUMNS, strict=True))
    is_reversed = pd.Series(False, links.index)
    for first, second in reversed(column_pairs):
        is_reversed = (links[first] > links[second]) | ((links[first] == links[second]) & is_reversed)
    ordered = links.copy()
    for first, second in column_pairs:
        ordered[first] = links[first].mask(is_reversed, links[second])
        ordered[second] = links[second].mask(is_reversed, links[first])
    return ordered


def _read_link_table(source: Table) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        if not set(ANCHOR_COLUMNS) <= set(source.columns):
            raise InputError(f"the table of links needs the columns {', '.join(ANCHOR_COLUMNS)}; rename its columns")
        frame = source.reset_index(drop=True)
        reject_rows = create_frame_rejector("links")
    else:
        table = open_table(source)
        frame = _read_link_file(table)
        reject_rows = table.reject_rows
    has_unknown_anchor = (frame["chrom1"] == ".") | (frame["chrom2"] == ".")  # as the BEDPE specification writes it
    if has_unknown_anchor.any():
        logger.warning("Skipped %s with an anchor of unknown position.", format_count(has_unknown_anchor.sum(), "link"))
        frame = frame[~has_unknown_anchor]
    links = validate_intervals(frame, reject_rows, "1").join(validate_intervals(frame, reject_rows, "2"))
    links["score"] = pd.to_numeric(frame["score"], errors="coerce").astype(float) if "score" in frame else np.nan
    known_scores = links["score"][np.isfinite(links["score"])]
    links["score"] = links["score"].fillna(known_scores.median() if len(known_scores) else 1.0)
    reject_rows(np.isinf(links["score"]), "the score is infinite; cap it at a finite value")
    return _order_anchors(links)


def read_links(source: Tables) -> pd.DataFrame:
    """Return `ANCHOR_COLUMNS` and score: sorted, 0-based, and with the lower anchor first.

    A missing score is its table's median, or 1 if the table has none. A duplicated link keeps its highest score.
    """
    tables = to_list(source) or [pd.DataFrame()]  # an empty list fails like a table without columns
    links = pd.concat(map(_read_link_table, tables))
    return links.groupby(ANCHOR_COLUMNS, as_index=False)["score"].max()
