"""The libraries of a run, with their names and conditions, from a list of maps or a sample sheet."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, NamedTuple

from hiclear.core.arguments import Table, to_list
from hiclear.core.errors import InputError
from hiclear.io.files import detect_format
from hiclear.viz.labels import derive_labels

_MAX_HEADER_LINE = 50


class Library(NamedTuple):
    name: str
    source: Any  # the map
    condition: str = ""  # libraries with the same condition are replicates; "" if it is unknown
    sheet_row: str = ""  # for messages


def is_sheet(source: Any) -> bool:
    """Return whether `source` is a DataFrame, or a text file whose header has the columns sample and map."""
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "columns")
    with suppress(InputError):  # opening it as a map reports the fault
        if detect_format(source) is None:
            from hiclear.io.text.lines import iter_lines

            lines = islice(iter_lines(source), _MAX_HEADER_LINE)
            return any({"sample", "map"} <= set(re.split(r'[\s,;"#]+', line.lower())) for line in lines)
    return False


def _number_replicates(libraries: Sequence[Library]) -> list[Library]:
    """Rename the libraries that share a name to NAME.1, NAME.2 and so on. NAME is their default condition."""
    name_counts = Counter(library.name for library in libraries)
    numbers = Counter[str]()
    numbered = []
    for library in libraries:
        name = library.name
        numbers[name] += 1
        renamed = library._replace(name=f"{name}.{numbers[name]}", condition=library.condition or name)
        if name_counts[name] > 1 and renamed.name in name_counts:
            raise InputError(
                f"a replicate of {name!r} would be named {renamed.name!r}, as another sample is; rename one"
            )
        numbered.append(renamed if name_counts[name] > 1 else library)
    return numbered


def list_libraries(maps: Any, sheet: Table | None) -> list[Library]:
    """Return a library for each map, in input order."""
    if (maps is None) == (sheet is None):
        raise InputError("give either one or more maps, or a sample sheet with --samples")
    if sheet is not None:
        from hiclear.io.sheet import read_sheet_rows

        libraries = [Library(row.sample, row.map, row.condition, row.location) for row in read_sheet_rows(sheet)]
    elif isinstance(maps, Mapping):
        libraries = [Library(str(name), source) for name, sources in maps.items() for source in to_list(sources)]
    else:
        libraries = list(map(Library, derive_labels(to_list(maps), "Map"), to_list(maps), strict=True))
    return _number_replicates(libraries)


@contextmanager
def name_row_in_errors(libraries: Sequence[Library]) -> Iterator[None]:
    """Prefix an InputError about a map from a sheet with the map's row."""
    try:
        yield
    except InputError as error:
        for library in libraries:
            if library.sheet_row and str(error).startswith(library.source.partition("::")[0] + ":"):
                raise type(error)(f"{library.sheet_row}: {error}") from None
        raise
