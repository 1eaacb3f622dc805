"""The public function of `hiclear compare --samples`."""

from typing import Literal, Unpack

from hiclear.analyses.compare import defaults
from hiclear.analyses.compare.design import read_design
from hiclear.analyses.compare.loops.study import compare_study_loops
from hiclear.analyses.compare.samples.features import compare_study_boundaries, compare_study_compartments
from hiclear.analyses.compare.samples.result import StudyChanges
from hiclear.core.arguments import Table, Tables
from hiclear.core.errors import InputError
from hiclear.core.lengths import RegionLike
from hiclear.pipeline.options import MapOptions, expand_options


@expand_options
def compare_samples(
    samples: Table,
    *,
    feature: Literal["boundaries", "compartments", "loops"] = "boundaries",
    resolution: int | str | None = None,
    region: RegionLike | None = None,
    kernel: int | str | None = None,
    domains: Tables | None = None,
    phase: Table | None = None,
    trust_phase: bool = False,
    annotate: Tables | None = None,
    fdr: float = defaults.FDR,
    **options: Unpack[MapOptions],
) -> StudyChanges:
    """Compare any number of conditions, with one test for any difference and one for a trend in time.

    Parameters
    ----------
    samples : path or DataFrame
        A sample sheet with the columns `sample`, `map` and `condition`, and optionally a numeric `time`.
    feature : {"boundaries", "compartments", "loops"}
        What to compare. Boundaries come with their domains.
    resolution : int or str, optional
        The bin size: one that all the maps have, or a multiple. By default it is chosen from the data.
    region : str or tuple, optional
        Report only the boundaries or loops of this region, as "chr2:10Mb-20Mb".
    kernel : int or str, optional
        The finest smoothing scale for boundaries, as in `call`. By default the coarsest of the conditions' scales.
    domains : path, DataFrame, or a list of them, optional
        Test these domains and their ends, instead of the called ones.
    phase : path or DataFrame, optional
        For compartments, a track that is high in A, as for `compartments`.
    trust_phase : bool
        Follow `phase` even where the maps clearly give the opposite sign.
    annotate : path, DataFrame, or a list of them, optional
        Genes (GTF, GFF3) or peaks (BED). The sites get the overlapping or nearest ones, and their distance.
    fdr : float
        The false discovery rate among the changes, and that among the trends.
    **options
        The shared options of map analyses.

    Returns
    -------
    StudyChanges
        The tables `by_condition`, `by_sample` and `global_effects`, and the record `run`.

    Examples
    --------
    >>> import pandas as pd
    >>> for day, lost in enumerate([0, 0, 0.2]):
    ...     _ = hiclear.simulate_map(length="10Mb", depth=1000, lost=lost, replicate=day + 1, output=f"day{day}")
    >>> names = ["day0", "day1", "day2"]
    >>> sheet = pd.DataFrame({"sample": names, "map": [f"{name}/map.cool" for name in names], "condition": names})
    >>> top_change = hiclear.compare_samples(sheet).changed.iloc[0]
    >>> bool(top_change["strength_day2"] < top_change["strength_day0"])
    True
    """
    if feature not in defaults.OPTIONS_BY_FEATURE:
        raise InputError(f"feature must be one of {', '.join(defaults.OPTIONS_BY_FEATURE)}, got {feature!r}")
    feature_options = defaults.select_feature_options(
        feature, {"region": region, "kernel": kernel, "domains": domains, "phase": phase, "trust_phase": trust_phase}
    )
    design = read_design(samples)
    arguments = {"resolution": resolution, "annotate": annotate, "fdr": fdr, **feature_options}
    if feature == "loops":
        return compare_study_loops(StudyChanges, design, options, **arguments)
    compare_feature = compare_study_boundaries if feature == "boundaries" else compare_study_compartments
    return compare_feature(design, options, **arguments)
