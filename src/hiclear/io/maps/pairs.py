"""Reading read pairs in the 4DN, HiC-Pro and Juicer formats."""

import logging
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from hiclear.core.errors import InputError
from hiclear.io.maps.binning import PairBinner
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.text import TextTable
from hiclear.io.text.recognition import LayoutMatch

# A pair is excluded if any of these columns has this value. pairtools marks an unmapped end with "!" and a duplicate
# with "DD". Juicer's merged_nodups keeps multi-mapping reads (MAPQ 0), which Juicer's own maps exclude.
_EXCLUDED_VALUES = {"chrom1": "!", "chrom2": "!", "type": "DD", "mapq1": 0, "mapq2": 0}
_DEFAULT_4DN_COLUMNS = ["readID", "chr1", "pos1", "chr2", "pos2"]

log = logging.getLogger(__name__)


def _find_header_lines(table: TextTable, key: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the fields of each header line `#key: ...`."""
    for line_number, line in enumerate(table.preamble, 1):
        if (unquoted := line.strip(' "')).startswith(f"#{key}:"):
            yield line_number, re.findall(r'[^\s,;"]+', unquoted.partition(":")[2])


def parse_4dn_columns(table: TextTable) -> list[str] | None:
    """Return the column names if the header declares the 4DN pairs format, and otherwise None."""
    if declarations := [names for _, names in _find_header_lines(table, "columns")]:
        return declarations[-1]
    has_format_line = any(line.lstrip(' "').startswith("## pairs format") for line in table.preamble)
    return _DEFAULT_4DN_COLUMNS if has_format_line else None


def _parse_chromsizes(table: TextTable) -> dict[str, int]:
    chromsizes = {}
    for line_number, fields in _find_header_lines(table, "chromsize"):
        if len(fields) != 2 or not re.fullmatch(r"[1-9][0-9]{0,17}", fields[1]):
            raise table.create_error(line_number, "is not a name and a length; write it as #chromsize: chr1 248956422")
        chromsizes[fields[0]] = int(fields[1])
    return chromsizes


def _mark_excluded_pairs(pairs: pd.DataFrame) -> np.ndarray:
    return np.any([pairs[name].array == value for name, value in _EXCLUDED_VALUES.items() if name in pairs], axis=0)


def read_pairs_map(table: TextTable, match: LayoutMatch, resolution: int | None) -> MemoryMap:
    """Bin the read pairs in `table`, whose columns are given by `match`, at `resolution` or a default."""
    binner = PairBinner(table.path, resolution, _parse_chromsizes(table))
    excluded_count = 0
    for pairs in table.iter_chunks(match.columns, optional=["type"]):
        is_excluded = _mark_excluded_pairs(pairs)
        binner.add_pairs(pairs[~is_excluded] if is_excluded.any() else pairs, table.reject_rows)
        excluded_count += int(is_excluded.sum())
    if binner.is_empty:
        raise InputError(f"{table.path}: contains no mapped pairs; check the pipeline that produced it")
    if excluded_count:
        log.info("%s: excluded %s duplicate, unmapped or multi-mapping read pairs.", table.path, f"{excluded_count:,}")
    contact_map = binner.build_map(match.layout.format)
    for _, fields in _find_header_lines(table, "genome_assembly"):
        contact_map.assembly = " ".join(fields) or contact_map.assembly
    return contact_map
