"""Building a `StudyResult`: the tables with a column for each condition or sample, and the record."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hiclear.analyses.call.exports import round_values
from hiclear.analyses.compare.change_classes import UNCHANGED_CLASSES, UNDIRECTED_CLASSES, count_classes
from hiclear.analyses.compare.contrast import TestedSites
from hiclear.analyses.compare.design import Design
from hiclear.analyses.compare.estimates import Estimates, pool_estimates, unstack_estimates
from hiclear.analyses.compare.global_effect import GlobalEffect
from hiclear.analyses.compare.study_result import FEATURES, GlobalEffectRecord, StudyResult
from hiclear.pipeline.runner import MapRun
from hiclear.pipeline.tables import Columns


def _round_estimates(estimates: Estimates, baseline: float) -> np.ndarray:
    return np.where(estimates.is_valid, round_values(estimates.value + baseline), np.nan)


def build_site_tables(
    feature: str,
    design: Design,
    coordinates: Columns,
    tested: TestedSites,
    change_classes: np.ndarray,
    baseline: float = 0.0,
) -> dict[str, Columns]:
    """Return the two tables of `feature` by attribute name. `baseline` is added to the tested values."""
    prefix, quantity, *_ = FEATURES[feature]
    means = tested.contrast.means
    by_condition = {**coordinates, "q_value": tested.q_values}
    for name, values in zip(design.conditions, _round_estimates(means, baseline), strict=True):
        by_condition[f"{quantity}_{name}"] = values
    by_condition["change"] = change_classes
    if design.times is not None:
        slopes = tested.contrast.fit_slopes(design.times)
        by_condition["trend_slope"] = np.array([float(f"{slope:.4g}") for slope in slopes.tolist()])
        by_condition["trend_q_value"] = tested.trend_q_values
    maps_by_sample: dict[str, list[Estimates]] = {}
    for sample, estimates in zip(design.sample_names, unstack_estimates(tested.contrast.maps), strict=True):
        maps_by_sample.setdefault(sample, []).append(estimates)
    by_sample = {sample: _round_estimates(pool_estimates(maps), baseline) for sample, maps in maps_by_sample.items()}
    return {f"{prefix}_by_condition": by_condition, f"{prefix}_by_sample": {**coordinates, **by_sample}}


def count_study_classes(change_column: np.ndarray, pair_classes: Iterable[str], design: Design) -> dict[str, int]:
    """Count `pair_classes` if there are two conditions, and otherwise the classes without a direction."""
    is_pair = len(design.conditions) == 2
    return count_classes(change_column, pair_classes if is_pair else (*UNDIRECTED_CLASSES, *UNCHANGED_CLASSES))


def _record_global_effect(effect: GlobalEffect, design: Design) -> GlobalEffectRecord:
    ratios = np.round([effect.compute_ratio(index) for index in range(len(design.conditions))], 4)
    trend = None if design.times is None else effect.fit_trend(design.times)
    return GlobalEffectRecord(
        ratios=ratios[:, 0].tolist(),
        intervals=ratios[:, 1:].tolist(),
        significant=effect.is_significant,
        trend_slope=float(f"{trend.slope:.4g}") if trend else None,
        trend_p_value=float(f"{trend.p_value:.3g}") if trend else None,
    )


def _build_global_table(effects: Mapping[str, GlobalEffectRecord | None], design: Design) -> Columns:
    condition_count = len(design.conditions)
    missing = np.full((condition_count, 3), np.nan)
    ratios, lower, upper = np.vstack(
        [np.column_stack([effect["ratios"], effect["intervals"]]) if effect else missing for effect in effects.values()]
    ).T
    return {
        "feature": np.array(list(effects), object).repeat(condition_count),
        "condition": np.array(design.conditions * len(effects), object),
        "time": np.tile(missing[:, 0] if design.times is None else design.times, len(effects)),
        "ratio": ratios,
        "lower": lower,
        "upper": upper,
    }


def finish_study[Result: StudyResult](
    result_class: type[Result],
    run: MapRun,
    design: Design,
    effects: Mapping[str, GlobalEffect | None],
    tables: Mapping[str, Columns],
    diagnostics: Mapping[str, Mapping[str, Any]],
    **fields: Any,
) -> Result:
    """Return the written result, with `fields` in its record. Its main feature is the first of `effects`."""
    feature = next(iter(effects))
    effect_records = {
        name: _record_global_effect(effect, design) if effect else None for name, effect in effects.items()
    }
    times = [None] * len(design.conditions) if design.times is None else design.times.tolist()
    trends = None
    if design.times is not None:
        table = tables[f"{FEATURES[feature].table_prefix}_by_condition"]
        slopes = table["trend_slope"][table["trend_q_value"] <= fields["parameters"]["fdr"]]
        trends = {"rising": int((slopes > 0).sum()), "falling": int((slopes < 0).sum())}
    record = run.create_record(
        diagnostics,
        feature=feature,
        conditions=[
            {"name": name, "role": role, "time": time}
            for name, role, time in zip(design.conditions, design.roles, times, strict=True)
        ],
        samples=list(dict.fromkeys(design.sample_names)),
        global_effects=effect_records,
        trends=trends,
        **fields,
    )
    all_tables: dict[str, Columns | None] = dict.fromkeys(result_class._get_declared_tables())
    all_tables |= {**tables, "global_effects": _build_global_table(effect_records, design)}
    return run.finish(result_class(record, **all_tables))
