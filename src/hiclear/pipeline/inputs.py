"""How `run.json` names the inputs of a run, and which files they consist of."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiclear.core.arguments import to_list
from hiclear.io.maps.sidecar_files import find_bin_table

type InputDescription = str | list[str] | None


def describe_input(source: Any) -> str | None:
    """Return the absolute path of an input, or the type of an in-memory one in angle brackets."""
    source = getattr(source, "uri", source)  # a cooler.Cooler
    if isinstance(source, str | os.PathLike):
        path, separator, group = os.fspath(source).partition("::")
        return f"{Path(path).absolute()}{separator}{group}"
    return None if source is None else f"<{type(source).__name__}>"


def describe_inputs(sources: Any) -> InputDescription:
    """Describe one input, or each input of a list."""
    items = to_list(sources)
    if len(items) == 1 and items[0] is sources:
        return describe_input(sources)
    return [str(describe_input(item)) for item in items]


def list_input_files(*sources: Any) -> list[str]:
    """Return the files among the inputs and lists of inputs, with the bin table of any matrix that has one."""
    descriptions = (describe_input(item) for source in sources for item in to_list(source))
    files = [description.partition("::")[0] for description in descriptions if description]
    return files + [str(table) for table in map(find_bin_table, files) if table and str(table) not in files]


def list_recorded_files(run: Mapping[str, Any]) -> list[str]:
    """Return the input files of a run from its record."""
    return list_input_files(*(value for role, value in run.get("inputs", {}).items() if not role.startswith("formats")))


def get_formats_key(role: str) -> str:
    """Return the key in `run["inputs"]` for the formats of the maps under the key `role`."""
    return "formats" if role == "maps" else f"formats_{role}"
