"""Counts and lists in messages."""

from collections.abc import Iterable

_MAX_LISTED_NAMES = 6


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return text such as "1 domain" or "1,200 domains"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_list(names: Iterable[str]) -> str:
    """Join the first few names with commas, and count the rest."""
    names = list(names)
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
