"""Parsing and formatting lengths and regions."""

import math
import re
from typing import NamedTuple

from hiclear.core.errors import InputError
from hiclear.core.limits import MAX_COORDINATE_BP, check_limit

_UNITS_BP = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_LENGTH_PATTERN = re.compile(r"(\d+\.?\d*(?:e\+?\d{1,2})?)\s*([kmg]?)(?:bp?)?", re.IGNORECASE)


class Region(NamedTuple):
    chrom: str
    start: int = 0
    end: int | None = None

    def __str__(self) -> str:
        return self.chrom if self.end is None and not self.start else f"{self.chrom}:{self.start}-{self.end or ''}"


# `chr2:10Mb-12Mb`, or a chromosome, start and end, where None is the chromosome's own start or end
RegionLike = str | tuple[str, int | str | None, int | str | None]


def parse_length(length: int | str, *, minimum: int = 1) -> int:
    """Return the base pairs in text such as `10000`, `10,000`, `10kb` or `1.5Mb`."""
    match = _LENGTH_PATTERN.fullmatch(str(length).strip().replace(",", "").replace("_", ""))
    bp = float(match[1]) * _UNITS_BP[match[2].lower()] if match else -1.0
    check_limit(bp, MAX_COORDINATE_BP, source=repr(length), quantity="the length", remedy="check its unit")
    if bp < minimum or not math.isclose(bp, round(bp), rel_tol=1e-12):
        raise InputError(f"{length!r} is not a length; give whole base pairs, such as 10000 or 10kb")
    return round(bp)


def parse_optional_length(length: int | str | None) -> int | None:
    return None if length is None else parse_length(length)


def format_length(bp: float) -> str:
    for unit, unit_bp in (("Mb", 10**6), ("kb", 10**3)):
        if bp >= unit_bp:
            return f"{bp / unit_bp:.6g} {unit}"
    return f"{bp:.0f} bp"


def parse_region(region: RegionLike) -> Region:
    """Parse a region. Chromosome names may hold colons, so only a trailing range is split off."""
    if isinstance(region, str):
        match = re.fullmatch(r"(.+):([^:-]+)-([^:-]+)?", region.strip())
        chrom, start, end = match.groups() if match else (region.strip(), None, None)
    elif isinstance(region, tuple | list) and len(region) == 3:
        chrom, start, end = region
    else:
        raise InputError(f"{region!r} is not a region; give 'chr2:10Mb-12Mb' or ('chr2', 10_000_000, 12_000_000)")
    start_bp = parse_length(start or 0, minimum=0)
    end_bp = None if end is None else parse_length(end, minimum=0)
    if end_bp is not None and end_bp <= start_bp:
        raise InputError(f"the region {region!r} ends before it starts; write it as chr2:10Mb-12Mb")
    return Region(str(chrom), start_bp, end_bp)
