"""Matching chromosome names between files. Names are opaque, but for a leading `chr`."""

import re
from collections.abc import Collection, Iterable

from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list


def _strip_prefix(name: str) -> str:
    stripped = name[3:] if name[:3].lower() == "chr" else name
    return "MT" if stripped == "M" else stripped


def match_chromosomes(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Map each of `names` to its `known` name, if any. An exact match wins over one that differs by `chr`."""
    by_stripped_name = {_strip_prefix(name): name for name in known}
    matches = {name: name if name in known else by_stripped_name.get(_strip_prefix(name)) for name in names}
    return {name: match for name, match in matches.items() if match is not None}


def require_common_chromosomes(
    names: Collection[str], known: Collection[str], *, source: object, other: object
) -> dict[str, str]:
    matches = match_chromosomes(names, known)
    if not matches:
        raise InputError(
            f"{source}: no chromosome in common with {other} (it has {format_list(names) or 'none'}; the other has "
            f"{format_list(known)}); use files from the same genome assembly"
        )
    return matches


def find_chromosome(name: str, known: Collection[str], *, source: object) -> str:
    match = match_chromosomes([name], known).get(name)
    if match is None:
        raise InputError(f"{source}: there is no chromosome {name!r}; choose from {format_list(known)}")
    return match


def get_natural_sort_key(chrom: str) -> str:
    """Return a key that sorts chr2 before chr10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), chrom)
