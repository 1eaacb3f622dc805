"""The public function of `hiclear compare`."""

from collections.abc import Sequence
from typing import Unpack

from hiclear.analyses.compare import defaults
from hiclear.analyses.compare.boundaries import compare_boundaries
from hiclear.analyses.compare.change_classes import BOUNDARY_CHANGE_CLASSES, DOMAIN_CHANGE_CLASSES, count_classes
from hiclear.analyses.compare.design import create_pair_design
from hiclear.analyses.compare.records import create_ratio_record
from hiclear.analyses.compare.result import CompareResult
from hiclear.analyses.compare.tables import build_tables
from hiclear.core.arguments import Tables
from hiclear.core.lengths import RegionLike
from hiclear.io.maps.opening import MapSource
from hiclear.pipeline.options import MapOptions, expand_options


@expand_options
def compare(
    a: MapSource | Sequence[MapSource],
    b: MapSource | Sequence[MapSource],
    *,
    resolution: int | str | None = None,
    region: RegionLike | None = None,
    kernel: int | str | None = None,
    domains: Tables | None = None,
    annotate: Tables | None = None,
    fdr: float = defaults.FDR,
    **options: Unpack[MapOptions],
) -> CompareResult:
    """Find the boundaries and domains that changed from condition a to condition b.

    The maps may differ in sequencing depth. Lengths are in bp, or text such as "10kb".

    Parameters
    ----------
    a, b : path, cooler.Cooler, array, sparse matrix, or a list of them
        Each condition's map, or its replicates: raw or balanced contacts. An array or matrix needs `resolution`.
    resolution : int or str, optional
        The bin size: one that all the maps have, or a multiple. By default it is chosen from the data.
    region : str or tuple, optional
        Report only this region, as "chr2:10Mb-20Mb" or ("chr2", 10_000_000, 20_000_000).
    kernel : int or str, optional
        The finest smoothing scale for boundaries, as in `call`. By default the coarser of the two conditions' scales.
    domains : path, DataFrame, or a list of them, optional
        Test these domains and their ends, instead of the called ones.
    annotate : path, DataFrame, or a list of them, optional
        Genes (GTF, GFF3) or peaks (BED). `changes` gets the overlapping or nearest ones, and their distance.
    fdr : float
        The false discovery rate among the changes.
    chrom : str or list of str, optional
        Compare only these chromosomes. The global effect and the noise are then estimated on them alone.
    **options
        The shared options of map analyses.

    Returns
    -------
    CompareResult
        The tables `changes`, `domain_changes` and `difference`, the `strength_ratio`, and the record `run`.

    Examples
    --------
    >>> wild_type = hiclear.simulate_map(length="10Mb", depth=1000, output="wild_type")
    >>> mutant = hiclear.simulate_map(length="10Mb", depth=1000, lost=0.2, output="mutant")
    >>> result = hiclear.compare("wild_type/map.cool", "mutant/map.cool")
    >>> result.surest["change"].iloc[0]
    'lost'
    """
    run, comparison, diagnostics, fields = compare_boundaries(
        CompareResult,
        create_pair_design(a, b),
        options,
        resolution=resolution,
        region=region,
        kernel=kernel,
        domains=domains,
        annotate=annotate,
        fdr=fdr,
    )
    tables = build_tables(comparison, run.maps.selected_regions, fields["parameters"]["resolution"])
    record = run.create_record(
        diagnostics,
        **create_ratio_record(comparison.boundary_effect, "strength_ratio"),
        **create_ratio_record(comparison.domain_effect, "enrichment_ratio"),
        changes=count_classes(tables["changes"]["change"], BOUNDARY_CHANGE_CLASSES),
        domain_changes=count_classes(tables["domain_changes"]["change"], DOMAIN_CHANGE_CLASSES),
        **fields,
    )
    return run.finish(CompareResult(record, **tables))
