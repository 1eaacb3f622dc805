"""The comparison of loops, for two conditions or for a sample sheet."""

from functools import partial

import numpy as np

from hiclear.analyses.compare.change_classes import LOOP_CHANGE_CLASSES
from hiclear.analyses.compare.classification import classify_unchanged, select_classes
from hiclear.analyses.compare.contrast import TestedSites, contrast_conditions, run_site_tests
from hiclear.analyses.compare.design import Design
from hiclear.analyses.compare.estimates import concatenate_chromosome_estimates
from hiclear.analyses.compare.global_effect import estimate_global_effect, fit_levels
from hiclear.analyses.compare.loops.measurement import measure_loops
from hiclear.analyses.compare.records import create_left_out_record, create_replicate_records
from hiclear.analyses.compare.scale_selection import set_common_resolution
from hiclear.analyses.compare.study_result import StudyResult
from hiclear.analyses.compare.study_tables import build_site_tables, count_study_classes, finish_study
from hiclear.analyses.compare.validation import require_compared_chromosomes, start_comparison
from hiclear.analyses.loops import defaults as loop_defaults
from hiclear.analyses.loops.exports import prepare_run, select_loops
from hiclear.core.arguments import Tables
from hiclear.core.lengths import RegionLike
from hiclear.pipeline.options import MapOptions

_MIN_REPLICATE_STD = 0.02
_MAX_ABSENT_EXCESS_FRACTION = 0.25  # of the excess in the other condition, for a loop to be absent
_MIN_EXCLUDED_EXCESS = 0.25  # a weaker loop is `same` if the loss of one this strong is excluded


def _classify_loops(tested: TestedSites, fdr: float, has_global_effect: bool) -> np.ndarray:
    """`same` requires the power to detect the loop's loss."""
    excess = tested.contrast.means.value
    size = np.average(excess, axis=0, weights=1 / tested.contrast.means.variance).clip(_MIN_EXCLUDED_EXCESS)
    masks_by_class = {}
    if len(excess) == 2:
        a, b = excess
        masks_by_class = {
            "gained": (b > a) & (a < _MAX_ABSENT_EXCESS_FRACTION * b),
            "lost": (a > b) & (b < _MAX_ABSENT_EXCESS_FRACTION * a),
            "stronger": b > a,
            "weaker": b <= a,
        }
    unchanged = classify_unchanged(tested.contrast, size, size / 2, has_global_effect)
    return select_classes(tested, fdr, masks_by_class, unchanged)


def _find_rows(positions_bp: np.ndarray, selected_bp: np.ndarray) -> np.ndarray:
    """Return the index in `positions_bp` of each row of `selected_bp`."""
    index_by_position = {position: index for index, position in enumerate(map(tuple, positions_bp.tolist()))}
    return np.array([index_by_position[position] for position in map(tuple, selected_bp.tolist())], int)


def compare_study_loops[Result: StudyResult](
    result_class: type[Result],
    design: Design,
    options: MapOptions,
    *,
    resolution: int | str | None,
    region: RegionLike | None,
    annotate: Tables | None,
    fdr: float,
) -> Result:
    """Call loops in the pooled maps of `design`, and test each. The keywords are those of `compare_loops`."""
    with start_comparison(
        result_class, design, options, fdr=fdr, resolution=resolution, region=region, annotate=annotate
    ) as run:
        run.maps = set_common_resolution(run.maps)
        run.sample = run.sample.restrict_to(run.maps)
        geometry, _ = prepare_run(run)
        map_indices = dict(zip(design.conditions, design.map_indices, strict=True))
        outputs = run.map_chromosomes(lambda _: partial(measure_loops, geometry, map_indices))
        require_compared_chromosomes(run)
        calls = select_loops([output.evidence for output in outputs.values()], geometry, loop_defaults.FDR)
    positions_bp = [chromosome.evidence.positions_bp for chromosome in calls.chromosomes]
    rows = map(_find_rows, (output.evidence.positions_bp for output in outputs.values()), positions_bp, strict=True)
    excess = design.split_conditions(
        concatenate_chromosome_estimates(
            [estimates.select(index) for estimates in output.excess]
            for output, index in zip(outputs.values(), rows, strict=True)
        )
    )
    effect = estimate_global_effect(excess, fit_levels)
    tested = run_site_tests(contrast_conditions(excess, _MIN_REPLICATE_STD), design.times)
    change_classes = _classify_loops(tested, fdr, bool(effect and effect.is_significant))

    resolution_bp = geometry.resolution_bp
    chroms = np.array(list(outputs), object).repeat(list(map(len, positions_bp)))
    anchors_bp = np.concatenate(positions_bp)
    region_bp = np.array([run.maps.selected_regions[chrom][1:] for chrom in chroms]).reshape(-1, 2)
    reported = np.flatnonzero((anchors_bp[:, 0] >= region_bp[:, 0]) & (anchors_bp[:, 1] < region_bp[:, 1]))
    starts = (anchors_bp[reported] - resolution_bp // 2).clip(0)
    ends = 2 * anchors_bp[reported] - starts
    coordinates = {
        "chrom": chroms[reported],
        "start1": starts[:, 0],
        "end1": ends[:, 0],
        "start2": starts[:, 1],
        "end2": ends[:, 1],
    }
    return finish_study(
        result_class,
        run,
        design,
        {"loops": effect},
        build_site_tables("loops", design, coordinates, tested.select(reported), change_classes[reported], baseline=1),
        {chrom: create_left_out_record(run, design, output.used_maps) for chrom, output in outputs.items()},
        changes=count_study_classes(change_classes[reported], LOOP_CHANGE_CLASSES, design),
        **create_replicate_records(run, design, tested.contrast),
        parameters={"resolution": resolution_bp, "fdr": fdr, "region": run.maps.region, "processes": run.core_count},
    )
