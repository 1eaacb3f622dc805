"""The public function of `hiclear compare --loops`."""

from collections.abc import Sequence
from typing import Unpack

from hiclear.analyses.compare import defaults
from hiclear.analyses.compare.design import create_pair_design
from hiclear.analyses.compare.loops.result import LoopChanges
from hiclear.analyses.compare.loops.study import compare_study_loops
from hiclear.core.arguments import Tables
from hiclear.core.lengths import RegionLike
from hiclear.io.maps.opening import MapSource
from hiclear.pipeline.options import MapOptions, expand_options


@expand_options
def compare_loops(
    a: MapSource | Sequence[MapSource],
    b: MapSource | Sequence[MapSource],
    *,
    resolution: int | str | None = None,
    region: RegionLike | None = None,
    annotate: Tables | None = None,
    fdr: float = defaults.FDR,
    **options: Unpack[MapOptions],
) -> LoopChanges:
    """Find the loops whose enrichment changed from condition a to condition b.

    Parameters
    ----------
    a, b : path, cooler.Cooler, array, sparse matrix, or a list of them
        Each condition's map, or its replicates. They may differ in sequencing depth.
    resolution : int or str, optional
        The bin size: one that all the maps have, or a multiple. By default it is chosen as in `loops`.
    region : str or tuple, optional
        Report only the loops inside this region, as "chr2:10Mb-20Mb".
    annotate : path, DataFrame, or a list of them, optional
        Genes (GTF, GFF3) or peaks (BED). Each anchor gets the overlapping or nearest ones, and their distance.
    fdr : float
        The false discovery rate among the changes.
    **options
        The shared options of map analyses.

    Returns
    -------
    LoopChanges
        The tables `by_condition`, `by_sample` and `global_effects`, and the record `run`.

    Examples
    --------
    >>> for n in (1, 2):
    ...     _ = hiclear.simulate_map(length="10Mb", depth=3000, loops=0.5, replicate=n, output=f"rep{n}")
    >>> len(hiclear.compare_loops("rep1/map.cool", "rep2/map.cool").changed)
    0
    """
    design = create_pair_design(a, b)
    return compare_study_loops(
        LoopChanges, design, options, resolution=resolution, region=region, annotate=annotate, fdr=fdr
    )
