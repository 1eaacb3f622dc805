"""The types that public functions accept for paths and tables, and their normalisation."""

import os
from collections.abc import Iterator, KeysView, Sequence, ValuesView
from typing import TYPE_CHECKING, Any

from hiclear.core.errors import InputError

if TYPE_CHECKING:  # pandas is slow to import, and `call` on a binary map does not need it
    import pandas as pd

PathLike = str | os.PathLike[str]
type Table = PathLike | pd.DataFrame
type Tables = Table | Sequence[Table]  # several tables are concatenated


def to_list(value: Any) -> list[Any]:
    """Return the items of a list, set, dict view or column, or a list that holds any other value."""
    if isinstance(value, Iterator):  # inputs are iterated more than once
        raise InputError("a generator was given, as from Path.glob; give sorted(...) or list(...) of it")
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    is_column = getattr(value, "ndim", None) == 1 and getattr(value.dtype, "kind", "") != "f"
    return list(value) if is_column or isinstance(value, list | tuple | range | KeysView | ValuesView) else [value]


def get_source_name(source: object, content: str) -> str:
    """Return the name of an input for messages: its path, or "the table of `content`" for a frame."""
    if isinstance(source, list | tuple):
        return ", ".join(get_source_name(item, content) for item in source)
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"the table of {content}"
