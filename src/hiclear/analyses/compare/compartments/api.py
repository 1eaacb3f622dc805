"""The public function of `hiclear compare --compartments`."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from hiclear.analyses.call.exports import round_values
from hiclear.analyses.compare import defaults
from hiclear.analyses.compare.change_classes import count_classes
from hiclear.analyses.compare.compartments.comparison import compare_bins
from hiclear.analyses.compare.compartments.result import CHANGE_CLASSES, CompartmentChanges
from hiclear.analyses.compare.design import create_pair_design
from hiclear.analyses.compare.records import create_ratio_record
from hiclear.core.arguments import Table, Tables
from hiclear.io.maps.opening import MapSource
from hiclear.pipeline.options import MapOptions, expand_options


@expand_options
def compare_compartments(
    a: MapSource | Sequence[MapSource],
    b: MapSource | Sequence[MapSource],
    *,
    resolution: int | str | None = None,
    phase: Table | None = None,
    trust_phase: bool = False,
    annotate: Tables | None = None,
    fdr: float = defaults.FDR,
    **options: Unpack[MapOptions],
) -> CompartmentChanges:
    """Find the bins whose compartment score changed from condition a to condition b.

    Parameters
    ----------
    a, b : path, cooler.Cooler, array, sparse matrix, or a list of them
        Each condition's raw maps, one for each replicate. They may differ in sequencing depth.
    resolution : int or str, optional
        The bin size, such as 50000 or "50kb". By default it is chosen from the coverage. A matrix needs it.
    phase : path or DataFrame, optional
        A track that is high in A, as for `compartments`.
    trust_phase : bool
        Follow `phase` even where the maps clearly give the opposite sign.
    annotate : path, DataFrame, or a list of them, optional
        Genes (GTF, GFF3) or peaks (BED). `bins` gets the overlapping or nearest ones, and their distance.
    fdr : float
        The false discovery rate among the changed bins.
    **options
        The shared options of map analyses.

    Returns
    -------
    CompartmentChanges
        Each bin's score in a and in b, with a q-value and a change class, and the `strength_ratio`.

    Examples
    --------
    >>> for n in (1, 2):
    ...     _ = hiclear.simulate_map(resolution="100kb", compartments=True, replicate=n, output=f"rep{n}")
    >>> len(hiclear.compare_compartments("rep1/map.cool", "rep2/map.cool").changed)
    0
    """
    run, changes, intervals, diagnostics, fields = compare_bins(
        CompartmentChanges,
        create_pair_design(a, b),
        options,
        resolution=resolution,
        phase=phase,
        trust_phase=trust_phase,
        annotate=annotate,
        fdr=fdr,
    )
    contrast = changes.tested.contrast
    score_a, score_b = np.where(contrast.is_valid, round_values(contrast.means.value), np.nan)
    bins = {
        **intervals,
        "score_a": score_a,
        "score_b": score_b,
        "difference": round_values(score_b - score_a),
        "q_value": changes.tested.q_values,
        "change": changes.change_classes,
    }
    record = run.create_record(
        diagnostics,
        **create_ratio_record(changes.global_effect, "strength_ratio"),
        changes=count_classes(changes.change_classes, CHANGE_CLASSES),
        **fields,
    )
    return run.finish(CompartmentChanges(record, bins=bins))
