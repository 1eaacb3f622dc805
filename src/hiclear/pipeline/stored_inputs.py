"""Opening the inputs of a stored result again, provided that they are unchanged."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hiclear.core.arguments import PathLike
from hiclear.core.errors import MovedError
from hiclear.io.fingerprints import compute_fingerprint
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.opening import open_map
from hiclear.pipeline.inputs import get_formats_key, list_input_files


def require_inputs(run: Mapping[str, Any], descriptions: Iterable[str]) -> list[str]:
    """Return these entries of `run["inputs"]` as paths. Raise `MovedError` unless each is an unchanged file."""
    paths = list(descriptions)
    for path in paths:
        if path.startswith("<"):
            raise MovedError(f"the input was a Python {path.strip('<>')}, not a file")
    for file in list_input_files(*paths):
        fingerprint = run.get("fingerprints", {}).get(file)
        if not Path(file).exists():
            raise MovedError(f"{file} is no longer there")
        if fingerprint and fingerprint != compute_fingerprint(file):
            raise MovedError(f"{file} has changed since `hiclear {run['command']}` read it")
    return paths


def reopen_maps(
    result: Any, sources: list[Any] | None = None, bins: PathLike | None = None, *, role: str = "maps"
) -> list[ContactMap]:
    """Open the maps under the key `role` of a result's inputs, or `sources` instead of them."""
    run = result.run
    chrom = next(iter(run["chromosomes"])) if len(run["chromosomes"]) == 1 else None
    formats = None
    if not sources:
        sources = require_inputs(run, run["inputs"][role])
        formats = run["inputs"].get(get_formats_key(role))
        if bins is None and run["inputs"].get("bins"):
            (bins,) = require_inputs(run, [run["inputs"]["bins"]])
    return [
        open_map(source, resolution=run["parameters"]["resolution"], chrom=chrom, bins=bins, format=format)
        for source, format in zip(sources, formats or [None] * len(sources), strict=True)
    ]
