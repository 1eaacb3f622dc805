"""The sentences that the summaries and reports of all comparisons share. Each takes a result's `run`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hiclear.analyses.compare.change_classes import UNCHANGED_CLASSES
from hiclear.core.formatting import format_count, format_list
from hiclear.core.lengths import format_length
from hiclear.pipeline.records import list_analysed_chromosomes

_HIGH_NOISE_FACTOR = 2  # above it, more replicates help more than more reads
_CLASS_PHRASES = {
    "more": "with more contacts",
    "fewer": "with fewer contacts",
    "more_insulated": "more insulated",
    "less_insulated": "less insulated",
    "trend": "with only a trend",
    "global": "global (changed as the whole genome did)",
}
NO_REPLICATES_NOTE = (
    "With one map per condition, a change cannot be distinguished from a difference between two individuals, "
    "cultures or libraries. Give replicates to distinguish them."
)


def format_class_counts(counts: Mapping[str, int]) -> str:
    phrases = (f"{count:,} {_CLASS_PHRASES.get(name, name)}" for name, count in counts.items() if count)
    return ", ".join(phrases) or "none"


def count_local_changes(counts: Mapping[str, int]) -> int:
    return sum(count for name, count in counts.items() if name not in UNCHANGED_CLASSES)


def format_changed_fraction(counts: Mapping[str, int], plural: str) -> str:
    text = f"{count_local_changes(counts):,} of {sum(counts.values()):,} {plural} changed"
    return f"{text} locally, and {counts['global']:,} with the whole genome" if counts.get("global") else text


def format_missing_ratio(plural: str) -> str:
    return (
        f"Genome-wide, there is no strength ratio: the reads were too few to show {plural} in any condition, "
        "or the maps have none."
    )


def format_pair_ratio(
    plural: str, ratio: float | None, interval: Sequence[float] | None, names: Sequence[str] = ("a", "b")
) -> str:
    """Describe the global `ratio` of the second of two conditions to the first."""
    if ratio is None or interval is None:
        return format_missing_ratio(plural)
    lower, upper = interval
    conclusion = "no significant difference"
    if not lower <= 1 <= upper:
        conclusion = f"significantly {'stronger' if ratio > 1 else 'weaker'}"
    return (
        f"Genome-wide, {plural} are {ratio:.2f} times as strong in {names[1]} as in {names[0]} "
        f"(95% confidence interval {lower:.2f} to {upper:.2f}): {conclusion}."
    )


def format_scope(run: Mapping[str, Any]) -> str:
    chromosomes = format_count(len(list_analysed_chromosomes(run["chromosomes"])), "chromosome")
    return f"Compared {chromosomes} at {format_length(run['parameters']['resolution'])} in {run['seconds']:.1f} s."


def _list_conditions(run: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys(record["side"] for record in run["maps"]))


def suggest_remedy(run: Mapping[str, Any]) -> list[str]:
    """If most sites without a local change are undetermined, say whether replicates or coverage limit the power."""

    def sum_coverage(condition: str) -> float:
        return sum(record["contacts_per_bin"] for record in run["maps"] if record["side"] == condition)

    counts = run["changes"]
    if counts["undetermined"] <= counts["same"] + counts.get("global", 0):
        return []
    remedy = "More reads would help."
    if run["noise_factor"] > _HIGH_NOISE_FACTOR:
        remedy = "More replicates would help."
    elif "contacts_per_bin" in run["maps"][0]:
        remedy = f"More reads would help, above all for {min(_list_conditions(run), key=sum_coverage)}."
    return [f"At undetermined sites, even a complete loss might be missed. {remedy}"]


def describe_rearrangements(run: Mapping[str, Any]) -> list[str]:
    """Describe the likely rearrangements and steps in copy number that not all conditions have."""
    chromosomes = run["chromosomes"]
    lines = []
    for condition in _list_conditions(run):
        loci = [
            f"{chrom}:{position_bp:,}"
            for chrom, record in chromosomes.items()
            for position_bp in record.get("breaks", {}).get(condition, ())
        ]
        if loci:
            lines.append(
                f"The genome of {condition} looks rearranged at {format_list(loci)}; "
                "a change there need not be that of a boundary."
            )
    steps = [
        f"{chrom}:{position_bp:,}"
        for chrom, record in chromosomes.items()
        for position_bp in record.get("copy_number_steps", ())
    ]
    if steps:
        lines.append(
            f"The maps' relative coverage has a step, as from copy number, at {format_list(steps)}. "
            "The difference in strength that such a step can cause was removed."
        )
    return lines


def _describe_correlations(run: Mapping[str, Any], quantity: str) -> list[str]:
    used_maps = [index for index, record in enumerate(run["maps"]) if record.get("contacts_per_bin") != 0]
    if len(used_maps) == len(_list_conditions(run)):
        return [NO_REPLICATES_NOTE]
    conditions = np.array([run["maps"][index]["side"] for index in used_maps])
    correlations = np.array(run["agreement"])[np.ix_(used_maps, used_maps)]
    within_phrases = []
    unreplicated_lines = []
    for condition in _list_conditions(run):
        block = correlations[np.ix_(conditions == condition, conditions == condition)]
        if len(block) > 1:
            within_phrases.append(f"{np.mean(block[np.triu_indices(len(block), 1)]):.2f} within {condition}")
        else:
            unreplicated_lines.append(f"Condition {condition} has one map, which is assumed to vary as the others do.")
    between = correlations[conditions[:, None] != conditions].mean()
    return [
        f"The maps' {quantity} correlate at {', '.join(within_phrases)} and {between:.2f} between conditions. "
        f"The standard error is {run['noise_factor']:.1f} times that of counting noise.",
        *unreplicated_lines,
    ]


def describe_replicates(run: Mapping[str, Any], quantity: str) -> list[str]:
    """Describe the agreement of the replicates in `quantity`, a plural, or the limits of having no replicates."""
    lines = _describe_correlations(run, quantity)
    other_condition = "the other condition" if len(_list_conditions(run)) == 2 else "another condition"
    for map_record in run["maps"]:
        name = map_record["name"]
        if map_record["closer_to_other_side"]:
            lines.append(
                f"{name} is closer to {other_condition} than to its own, {map_record['side']}; check its label."
            )
        if chroms := [chrom for chrom, record in run["chromosomes"].items() if name in record.get("left_out", ())]:
            lines.append(f"{name} has too few contacts on {format_list(chroms)}, and was left out there.")
    return lines
