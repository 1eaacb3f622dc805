"""Writing tab-separated tables."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from hiclear.core.arguments import PathLike
from hiclear.core.errors import OutputError

_CHUNK_ROWS = 20_000
# What a spreadsheet would run as a formula, or unquote first, after any apostrophes. A signed number is neither.
_FORMULA = re.compile(r"""'*\s*(?![-+]\d*\.?\d+$)[-+=@"]""")


def escape_formulas(names: Iterable[object]) -> np.ndarray:
    """Return the names so that they stay text in a spreadsheet: `=1+1` gets a leading apostrophe."""
    return np.array([f"'{name}" if _FORMULA.match(name) else name for name in map(str, names)], dtype=object)


def unescape_formulas(names: Iterable[str]) -> np.ndarray:
    """Undo `escape_formulas`."""
    return np.array([name[1:] if name[:1] == "'" and _FORMULA.match(name) else name for name in names], dtype=object)


def write_table(table: Any, path: PathLike, *, header: bool = False, digits: int = 6) -> None:
    """Write a frame, or a dict of columns, as UTF-8 with LF and no quotes.

    Floats keep `digits` significant digits, and NaN is written as `nan`.
    """
    columns = [np.asarray(column) for _, column in table.items()]
    row_format = "\t".join(f"%.{digits}g" if column.dtype.kind == "f" else "%s" for column in columns) + "\n"
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        if header:
            file.write("\t".join(map(str, table)) + "\n")
        for start in range(0, len(columns[0]), _CHUNK_ROWS):
            row_count = min(_CHUNK_ROWS, len(columns[0]) - start)
            cells: list[object] = [None] * (row_count * len(columns))
            for index, column in enumerate(columns):
                cells[index :: len(columns)] = column[start : start + row_count].tolist()
            text = (row_format * row_count) % tuple(cells)  # one call formats the whole chunk in C
            if text.count("\t") + text.count("\n") != len(cells):
                name = next(cell for cell in map(str, cells) if "\t" in cell or "\n" in cell)
                raise OutputError(f"{Path(path).name}: the name {name!r} holds a tab or a line break; rename it")
            file.write(text)
