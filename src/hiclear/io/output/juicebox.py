"""Writing Juicebox's 2D annotation format, which is BEDPE with a header and a colour."""

from pathlib import Path

import numpy as np

from hiclear.io.output.tables import write_table


def write_juicebox_annotation(
    path: Path,
    chroms: np.ndarray,
    first_intervals: np.ndarray,
    second_intervals: np.ndarray,
    *,
    names: np.ndarray,
    scores: np.ndarray,
    colours: np.ndarray,
) -> None:
    """Write one rectangle per row. Intervals are rows of start and end in bp, and colours are text as "R,G,B"."""
    strands = np.full(len(chroms), ".")
    columns = {"#chr1": chroms, "x1": first_intervals[:, 0], "x2": first_intervals[:, 1]}
    columns |= {"chr2": chroms, "y1": second_intervals[:, 0], "y2": second_intervals[:, 1]}
    columns |= {"name": names, "score": scores, "strand1": strands, "strand2": strands, "color": colours}
    write_table(columns, path, header=True)
