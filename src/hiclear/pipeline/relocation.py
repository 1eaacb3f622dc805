"""Finding a result's inputs after its project directory has been moved or copied."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from hiclear.io.fingerprints import compute_fingerprint


def relocate_inputs(run: dict[str, Any], result_directory: Path) -> None:
    """Point `run` at the files that have the same path relative to `result_directory` as the inputs had originally."""
    original_directory = run.get("folder")
    current_directory = os.path.abspath(result_directory)  # noqa: PTH100  (symlinks stay, as in the inputs' paths)
    if original_directory in (None, current_directory):
        return
    fingerprints = run.get("fingerprints", {})

    @cache
    def locate_file(file: str) -> str:
        moved_file = os.path.normpath(Path(current_directory, os.path.relpath(file, original_directory)))
        if file in fingerprints and compute_fingerprint(moved_file) == fingerprints[file]:
            return moved_file
        return moved_file if os.path.lexists(moved_file) and not os.path.lexists(file) else file

    def relocate_entry(entry: Any) -> Any:
        if isinstance(entry, dict):
            return {key: relocate_entry(value) for key, value in entry.items()}
        if isinstance(entry, list):
            return [relocate_entry(item) for item in entry]
        if isinstance(entry, str) and Path(entry).is_absolute():
            file, separator, group = entry.partition("::")
            return locate_file(file) + separator + group
        return entry

    run["inputs"] = relocate_entry(run.get("inputs", {}))
    run["fingerprints"] = {locate_file(file): fingerprint for file, fingerprint in fingerprints.items()}
    run["folder"] = current_directory
