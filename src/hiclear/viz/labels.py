"""Labels for the maps and tracks of a figure, derived from their paths."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hiclear.core.arguments import to_list
from hiclear.core.lengths import format_length

_SUFFIXES = re.compile(r"(\.[A-Za-z]\w{0,9})?(\.b?gz)?(::.*)?$")  # extension, compression and cooler group


def format_rounded_length(length_bp: float, significant_digits: int = 3) -> str:
    return format_length(float(f"{length_bp:.{significant_digits}g}"))


def _split_path(source: Any) -> tuple[str, ...]:
    """Return the components of the absolute path of `source` without its suffixes, or none if it is no file."""
    path = getattr(source, "uri", source)
    if not isinstance(path, str | os.PathLike):
        return ()
    if not Path(path).is_dir():
        path = _SUFFIXES.sub("", os.fspath(path), count=1)
    return Path(path).resolve().parts


def derive_labels(sources: Sequence[Any], default_label: str) -> list[str]:
    """Return each file's stem, with its directory if that distinguishes two files.

    A source that is no file gets `default_label`. Labels that are still equal are numbered.
    """
    paths = [_split_path(source) for source in sources]
    for component_count in (1, 2):
        labels = ["/".join(components[-component_count:]) or default_label for components in paths]
        if len(set(labels)) == len(set(paths)):
            break
    return [f"{label} {number}" if labels.count(label) > 1 else label for number, label in enumerate(labels, 1)]


def label_sources(sources: Any, default_label: str) -> list[tuple[str, Any]]:
    """Return (label, source) pairs for one source, a mapping by label, or a list of sources and such pairs."""
    if isinstance(sources, Mapping):
        return [(str(label), source) for label, source in sources.items()]
    items = [] if sources is None else to_list(sources)
    pairs = [item if isinstance(item, tuple) else (None, item) for item in items]
    derived_labels = derive_labels([source for _, source in pairs], default_label)
    return [(label or derived, source) for (label, source), derived in zip(pairs, derived_labels, strict=True)]
