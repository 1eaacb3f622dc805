"""Converting the record of an earlier release to the current format, in memory. Stored files are never changed."""

from pathlib import Path
from typing import Any, cast, get_args

from hiclear.core.skipping import SkipKind, SkipReason
from hiclear.io.fingerprints import compute_fingerprint
from hiclear.io.output.atomic import FORMAT_VERSION


def _parse_skip_reason(text: str) -> SkipReason:
    kind, _, detail = text.partition(": ")
    if kind in get_args(SkipKind):
        return SkipReason(kind=cast(SkipKind, kind), detail=detail)
    return SkipReason(kind="too thin", detail=text)  # `elements` named no kind for elements without contacts


def _recover_fingerprint(file: str, size: int, modified_ns: int) -> str:
    """Format 1 identified the inputs of a batch by size and modification time. A file that has both is unchanged."""
    fingerprint = compute_fingerprint(file)
    if fingerprint and (Path(file).stat().st_size, Path(file).stat().st_mtime_ns) == (size, modified_ns):
        return fingerprint
    return f"{size}-unknown"


def _migrate_format_1(run: dict[str, Any]) -> None:
    run.setdefault("seconds", 0.0)  # simulations were not timed
    for record in run.get("chromosomes", {}).values():
        if "skipped" in record:
            record["skip"] = _parse_skip_reason(record["skipped"])
    if request := run.get("batch"):
        run["fingerprints"] = {file: _recover_fingerprint(file, *stamp) for file, stamp in request["files"].items()}
        run["batch"] = {name: request[name] for name in ("resolution", "chrom", "region", "reach", "fdr")}


_MIGRATIONS = {1: _migrate_format_1}  # each converts its format to the next


def migrate_record(run: dict[str, Any]) -> None:
    """Update `run` in place. `version` and `format_version` still say what wrote the directory."""
    for version in range(run["format_version"], FORMAT_VERSION):
        _MIGRATIONS[version](run)
