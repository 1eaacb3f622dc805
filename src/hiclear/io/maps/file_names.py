"""Inferring a map's chromosome, bin size and region from the options or the file name, if its content lacks them."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from hiclear.core.arguments import PathLike
from hiclear.core.chromosomes import match_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.lengths import format_length, parse_length

_CHROM_PATTERN = re.compile(r"(?<![A-Za-z0-9])[Cc]hr(?:\d+[LRA-Dab]?|[IVX]+|[YZW]|MT?)(?![A-Za-z0-9])")
_CHROM_PAIR_PATTERN = re.compile(r"(?<![a-z0-9])chr(\d+|[XY])_(?:chr)?(?!\1[_.])(\d\d?|[XY])[_.]", re.IGNORECASE)
_LENGTH_PATTERN = re.compile(r"(?<![A-Za-z0-9])(?:\d\.\d+[km]b|[1-9]\d*(?:[km]bp?|bp))(?![A-Za-z0-9])", re.IGNORECASE)
_NUMBER = r"\d{1,11}(?:\.\d{1,3})?"
_REGION_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # 10-20Mb, 10Mb_to_20Mb
        rf"(?<![a-z0-9])(?P<start>{_NUMBER})(?:mb?)?(?:-|_?to_?)(?P<end>{_NUMBER})(?P<unit>m)(?:bp?)?(?![a-z0-9])",
        # chr2_10_20Mb, chr2_100-900kb, chr2_1000000-2000000. Unless they directly follow the chromosome, such numbers
        # may be a bin size and a distance.
        rf"chr[a-z0-9]+[-_.:](?P<start>{_NUMBER})(?:mb?)?_(?P<end>{_NUMBER})(?P<unit>m)(?:bp?)?(?![a-z0-9])",
        rf"chr[a-z0-9]+[-_.:](?P<start>{_NUMBER})(?:kb?)?-(?P<end>{_NUMBER})(?P<unit>k)(?:bp?)?(?![a-z0-9])",
        r"chr[a-z0-9]+[-_.:](?P<start>\d{1,11})[-_.](?P<end>\d{6,11})(?P<unit>)(?:bp)?(?![a-z0-9])",
    )
]

log = logging.getLogger(__name__)


class MapReadOptions(NamedTuple):
    """The values of -r (in bp), --chrom and --bins, which supply what a file's content lacks."""

    resolution: int | None
    chrom: str | None
    bins: PathLike | None


def _extract_region(path: str) -> tuple[range | None, str]:
    """Return the interval in bp that a file name such as chr20_10-20Mb gives, and the name without it."""
    name = Path(path).name
    for match in filter(None, (pattern.search(name) for pattern in _REGION_PATTERNS)):
        unit_bp = parse_length(f"1{match['unit']}")
        start = round(float(match["start"]) * unit_bp)
        end = round(float(match["end"]) * unit_bp)
        if start < end:
            return range(start, end), name[: match.start("start")] + name[match.end() :]
    return None, name


def infer_bin_offset(path: str, occupied_bins: range, bin_size: int, *, has_positions: bool) -> int:
    """Return the index on the chromosome of the file's bin 0, which may be the start of a region in the file name.

    `occupied_bins` spans the indices that the file uses. `has_positions` is true if it gave them as positions in bp.
    """
    region = _extract_region(path)[0]
    if region is None or region.start < bin_size:
        return 0
    first_bin = region.start // bin_size
    last_bin = region.stop // bin_size
    fits_as_absolute = first_bin <= occupied_bins.start and occupied_bins.stop <= last_bin + 1
    fits_as_relative = first_bin + occupied_bins.stop <= last_bin + 1
    fills_region = first_bin + occupied_bins.stop >= last_bin
    region_text = f"{format_length(region.start)} to {format_length(region.stop)}"
    if fits_as_relative and (not fits_as_absolute or fills_region):
        log.info("%s: region %s, from the file name.", path, region_text)
        return first_bin
    if has_positions or (fits_as_absolute and not fits_as_relative):
        return 0
    problem = "could start there or at the start of the chromosome" if fits_as_relative else "do not fit in it"
    raise InputError(
        f"{path}: the file name gives the region {region_text}, but its {occupied_bins.stop:,} bins of "
        f"{format_length(bin_size)} {problem}; check -r, or list the bins with --bins"
    )


def _find_unique_match(pattern: re.Pattern[str], name: str) -> str | None:
    matches = set(pattern.findall(name))
    return matches.pop() if len(matches) == 1 else None


def find_chrom_in_name(path: str) -> str | None:
    """Return the chromosome in the file name, or None unless there is exactly one."""
    return _find_unique_match(_CHROM_PATTERN, Path(path).name)


def has_chrom_pair_in_name(path: str) -> bool:
    """Return whether the file name may give two different chromosomes, as Rao's chr1_2_100kb.RAWobserved does."""
    return bool(_CHROM_PAIR_PATTERN.search(Path(path).name))


def choose_bin_size(path: str, requested_bp: int | None) -> int | None:
    """Return the bin size in the file name, unless it is absent or does not divide `requested_bp`; then return that.

    A multiple of the size in the name is a request for coarser bins, as it is for any other map.
    """
    length_text = _find_unique_match(_LENGTH_PATTERN, _extract_region(path)[1])
    name_bp = parse_length(length_text) if length_text else None
    return name_bp if name_bp and (requested_bp or name_bp) % name_bp == 0 else requested_bp


def infer_chrom_and_bin_size(path: str, options: MapReadOptions, spacing_bp: int | None) -> tuple[str, int]:
    """Return the chromosome and bin size of a single-chromosome file, or raise InputError.

    `spacing_bp` is the spacing of the file's positions, if it has any, and takes precedence as the bin size.
    """
    name_chrom = find_chrom_in_name(path)
    if name_chrom and options.chrom and not match_chromosomes([options.chrom], [name_chrom]):
        log.warning("%s: read as %s, as requested, although the file name gives %s.", path, options.chrom, name_chrom)
    chrom = options.chrom or name_chrom
    bin_size = spacing_bp or choose_bin_size(path, options.resolution)
    if chrom is None or bin_size is None:
        missing_options = {"chromosome": "--chrom NAME"} if chrom is None else {}
        missing_options |= {"bin size": "-r LENGTH"} if bin_size is None else {}
        raise InputError(
            f"{path}: neither the file nor its name gives its {' or '.join(missing_options)}; "
            f"add {' and '.join(missing_options.values())}"
        )
    if spacing_bp is None and options.resolution not in (None, bin_size):
        log.info("%s: bin size %s, from the file name.", path, format_length(bin_size))
    return chrom, bin_size
