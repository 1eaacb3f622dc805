"""The result of `denoise`: a map, and the record that its file's metadata holds."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, Self, TypedDict, cast

import numpy as np

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.core.lengths import format_length
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.opening import open_map
from hiclear.io.maps.writing import validate_output_format
from hiclear.io.output.atomic import check_output_file
from hiclear.pipeline.records import ChromosomeRecord, RunRecord, format_skip_lines
from hiclear.pipeline.results import Result

if TYPE_CHECKING:  # both are slow to import
    import cooler
    import pandas as pd


class DenoiseParameters(TypedDict):
    source: str | None
    format: NotRequired[str]
    version: str
    resolution: int
    reach: int
    chrom: list[str] | None
    region: str | None
    blacklist: str | list[str | None] | None
    seed: int
    gain: float | None


class DenoiseRecord(RunRecord):
    parameters: DenoiseParameters
    chromosomes: NotRequired[dict[str, ChromosomeRecord]]  # a file stores neither these nor the seconds


def is_denoised_file(path: Path) -> bool:
    """Test whether `hiclear denoise` wrote `path`, which `force` may then replace."""
    try:
        return bool(open_map(path).denoised_from)
    except InputError:
        return False


@dataclass(frozen=True, repr=False, eq=False)
class DenoiseResult(Result):
    """A denoised contact map.

    Attributes
    ----------
    map : map
        In memory, or backed by the file that was written. `plot` takes it as `denoised`.
    gain : float or None
        The error on held-out reads equals that of a raw map with this many times the reads. None if the counts are not
        those of independent reads, so that no gain can be measured.
    parameters : dict
        What the file's metadata records about the run.
    resolution : int
        The bin size of `pixels()` and `cooler()`. It exceeds `parameters["resolution"]` in a coarsened copy.
    run : dict
        The parameters, and the chromosomes that were copied unchanged.
    """

    map: ContactMap
    run: DenoiseRecord

    @property
    def parameters(self) -> DenoiseParameters:
        return self.run["parameters"]

    @property
    def gain(self) -> float | None:
        return self.parameters["gain"]

    @property
    def resolution(self) -> int:
        # Not the recorded one: cooler keeps the metadata when it coarsens a map.
        return self.map.resolutions[0]

    @classmethod
    def _check_output(cls, output: PathLike, *, force: bool, input_files: Collection[str]) -> None:
        validate_output_format(output)
        check_output_file(output, force=force, is_own_file=is_denoised_file, inputs=input_files)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read the denoised map at `path`. `hiclear.load` calls this."""
        contact_map = open_map(path)
        if not contact_map.denoised_from:
            raise InputError(f"{path}: is a map that `hiclear denoise` did not write; give a result directory or file")
        parameters = cast(DenoiseParameters, dict(contact_map.denoising_record))
        return cls(contact_map, {"command": "denoise", "seconds": 0.0, "parameters": parameters})

    def pixels(self) -> pd.DataFrame:
        """Return the upper triangle as a cooler's pixel table."""
        import pandas as pd

        blocks = self.map.read_chromosomes(self.resolution)
        columns = zip(*((rows.get_row_indices(), rows.columns, rows.values) for rows in blocks), strict=True)
        return pd.DataFrame(dict(zip(("bin1_id", "bin2_id", "count"), map(np.concatenate, columns), strict=True)))

    def cooler(self) -> cooler.Cooler:
        """Open the file that was written, if it is a .cool or .mcool."""
        import cooler

        path = self.map.name
        if not path.lower().endswith("cool"):
            raise InputError(f"{path}: is not stored as a cooler; give an `output` that ends in .cool or .mcool")
        group = f"/resolutions/{self.resolution}" if cooler.fileops.is_multires_file(path) else "/"
        return cooler.Cooler(f"{path}::{group}")

    def _format_extent(self) -> str:
        denoised_bp = self.parameters["resolution"]
        extent = f"{format_length(denoised_bp)} bins up to {format_length(self.parameters['reach'])} apart"
        if self.resolution > denoised_bp:
            return f"{extent}, then coarsened to {format_length(self.resolution)}"
        return extent

    def _format_headline(self) -> str:
        return self._format_extent() if self.gain is None else f"{self._format_extent()}, gain {self.gain:.1f}x"

    def summary(self) -> list[str]:
        """Return the lines that the command prints."""
        gain_line = (
            "No gain can be measured: the counts are not Poisson-distributed, as after processing."
            if self.gain is None
            else f"Gain on held-out reads: {self.gain:.1f}x (equivalent increase in coverage, by pixel error)."
        )
        return [f"Denoised {self._format_extent()}.", gain_line, *format_skip_lines(self.run.get("chromosomes", {}))]
