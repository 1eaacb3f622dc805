"""The public function of `hiclear compartments`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from hiclear.analyses.compartments.genome import assign_subcompartments
from hiclear.analyses.compartments.result import UNPHASED_FILE, CompartmentResult
from hiclear.analyses.compartments.saddle import compute_saddle_strength
from hiclear.analyses.compartments.scoring import estimate_strength, score_genome
from hiclear.analyses.compartments.tables import (
    build_bin_table,
    build_saddle_table,
    build_switch_table,
    build_unphased_table,
    create_diagnostics,
    create_strength_record,
    sum_genome_saddle,
)
from hiclear.core.arguments import PathLike, Table, to_list
from hiclear.core.chromosomes import require_common_chromosomes
from hiclear.io.maps.map_set import MapSet
from hiclear.io.maps.opening import MapSource
from hiclear.pipeline.inputs import describe_input
from hiclear.pipeline.options import MapOptions, expand_options
from hiclear.pipeline.runner import start_map_run

if TYPE_CHECKING:
    import pandas as pd

    from hiclear.analyses.call.result import CallResult

type CallSource = PathLike | CallResult


def _remove_duplicate_maps(sources: list[MapSource]) -> list[MapSource]:
    """Keep each map once. A file that is given twice would count as two replicates that agree perfectly."""

    def get_identity(source: MapSource) -> object:
        return describe_input(source) if isinstance(source, str | os.PathLike) else id(source)

    return list({get_identity(source): source for source in sources}.values())


def _read_boundaries(calls: CallSource, maps: MapSet) -> pd.DataFrame:
    from hiclear.analyses.call.result import CallResult
    from hiclear.pipeline.loading import resolve_result

    result = resolve_result(calls, CallResult)
    name = "the calls" if result is calls else calls
    require_common_chromosomes(result.run["chromosomes"], maps.chromsizes, source=name, other=maps.maps[0].name)
    return result.boundaries


@expand_options
def compartments(
    maps: MapSource | Sequence[MapSource],
    *,
    resolution: int | str | None = None,
    phase: Table | None = None,
    trust_phase: bool = False,
    calls: CallSource | None = None,
    pool: bool = False,
    **options: Unpack[MapOptions],
) -> CompartmentResult:
    """Give each bin a compartment score, and label it A or B with its sub-compartment.

    Parameters
    ----------
    maps : path, cooler.Cooler, array, sparse matrix, or a list of them
        Raw counts at all distances. Several maps are replicates of one sample.
    resolution : int or str, optional
        The bin size, such as 50000 or "50kb". By default it is chosen from the coverage. A matrix needs it.
    phase : path or DataFrame, optional
        What decides which compartment is A: a genome FASTA, a GTF or GFF3 of genes, or a bedGraph, BED, bigWig or table
        that is high in A. ``"FILE::COLUMN"`` selects a table's column by name or number. By default the sign is
        inferred from the map, which works for mammals.
    trust_phase : bool
        Follow `phase` even where the map clearly gives the opposite sign. By default such a track is rejected.
    calls : path or CallResult, optional
        A result of `call`, whose boundaries are then classified as switches between A and B, or not.
    pool : bool
        Fuse the maps even if they do not look like replicates.
    **options
        The shared options of map analyses.

    Returns
    -------
    CompartmentResult
        The table `bins`, the `saddle` and the record `run`. A chromosome whose pattern or sign is unclear has no bins,
        and its reason is in ``run["chromosomes"]``. If it has a pattern, its score is in `unphased`.

    Examples
    --------
    >>> simulated = hiclear.simulate_map(length="60Mb", resolution="100kb", compartments=True, output="simulated")
    >>> result = hiclear.compartments("simulated/map.cool")
    >>> list(result.bins.columns)
    ['chrom', 'start', 'end', 'label', 'score', 'confidence']
    >>> result.strength > 1
    True
    """
    with start_map_run(
        CompartmentResult,
        {"maps": _remove_duplicate_maps(to_list(maps))},
        options,
        resolution=resolution,
        pool=pool,
        other_inputs={"phase": phase, "calls": calls},
    ) as run:
        boundaries = None if calls is None else _read_boundaries(calls, run.maps)
        genome = score_genome(run, phase, trust_phase)
        subcompartments = assign_subcompartments(genome.scores, genome.trans, genome.resolution.output_bp)
    for chrom in genome.unphased_scores:
        skip = run.skips[chrom]
        run.skips[chrom] = {**skip, "detail": f"{skip['detail']}; its unsigned score is in {UNPHASED_FILE}"}
    saddle_sums = sum_genome_saddle(genome)
    record = run.create_record(
        {chrom: create_diagnostics(genome, chrom) for chrom in genome.scores},
        **create_strength_record(estimate_strength(genome)),
        saddle_strength=compute_saddle_strength(saddle_sums),
        phase_track=genome.track_description,
        subcompartments={"views": subcompartments.view_names, "alpha": subcompartments.view_weights},
        parameters={
            "resolution": genome.resolution.output_bp,
            "solver_resolution": genome.resolution.solver_bp,
            "reasons": {"resolution": genome.resolution.reason},
            "trust_phase": trust_phase,
            "processes": run.core_count,
        },
    )
    result = CompartmentResult(
        record,
        bins=build_bin_table(genome.scores, subcompartments.numbers),
        switches=None if boundaries is None else build_switch_table(boundaries, genome),
        unphased=build_unphased_table(genome.unphased_scores),
        _saddle=build_saddle_table(saddle_sums),
    )
    return run.finish(result)
