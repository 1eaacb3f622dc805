"""Sentences and definitions that the reports of several analyses share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hiclear.core.formatting import format_count, format_list
from hiclear.core.lengths import format_length
from hiclear.core.skipping import group_skipped_chromosomes
from hiclear.viz.labels import derive_labels, format_rounded_length
from hiclear.viz.page.browser_reading import MAX_BROWSER_CHROMOSOMES
from hiclear.viz.windows import RecordedResult, get_analyzed_windows, get_lengths

CONTACT_MAP_DEFINITION = (
    "Hi-C counts how often two loci are in contact. Here the chromosome runs from left to right, and each point above "
    "it is a pair of loci: the higher the point, the greater their genomic distance."
)
Q_VALUE_DEFINITION = (
    "The expected fraction of false positives among all calls that are at least as significant. Smaller is more "
    "significant."
)
UNDETERMINED_DEFINITION = "Coverage is too low to detect a change. This is not evidence that nothing changed."

# By the maximum fraction of undetermined tests.
_COVERAGE_RATINGS = (
    (0.05, "Sufficient"),
    (0.25, "Mostly sufficient"),
    (0.75, "Partly sufficient"),
    (1, "Mostly insufficient"),
)


def join_sentences(*sentences: str) -> str:
    """Join the non-empty `sentences` with spaces."""
    return " ".join(filter(None, sentences))


def format_percentage(part: float, total: float) -> str:
    return "under 1%" if 0 < part < total / 100 else f"{part / (total or 1):.0%}"


def count_analyzed_bp(result: RecordedResult) -> int:
    return sum(window.length for window in get_analyzed_windows(result).values())


def count_unlisted_bp(result: RecordedResult, bins: pd.DataFrame) -> int:
    """Return the masked length of a result whose table `bins` lists every bin that is not masked."""
    return count_analyzed_bp(result) - int(get_lengths(bins).sum())


def describe_skipped_chromosomes(result: RecordedResult) -> str:
    """Return a sentence for each kind of skip reason, with the detail of its first chromosome."""
    sentences = []
    for skip, chroms in group_skipped_chromosomes(result.run["chromosomes"]):
        reason = f"{skip['kind']} ({skip['detail']})" if skip["detail"] else skip["kind"]
        sentences.append(f"{format_count(len(chroms), 'chromosome')} skipped as {reason}: {format_list(chroms)}.")
    return join_sentences(*sentences)


def _is_in_memory(input_description: object) -> bool:
    """`run["inputs"]` records an input that was no file as its type in angle brackets."""
    return str(input_description).startswith("<")


def describe_analyzed_regions(result: RecordedResult) -> str:
    """Say which part of the genome was analysed, at which resolution, and from which files."""
    windows = list(get_analyzed_windows(result).values())
    if not windows:
        return "None: every chromosome was skipped."
    data_text = f"{format_length(result.run['parameters']['resolution'])} bins"
    file_names = [Path(path).name for path in result.run["inputs"].get("maps", ()) if not _is_in_memory(path)]
    if file_names:
        data_text += f", from {format_list(file_names)}"
    length_text = format_rounded_length(count_analyzed_bp(result))
    chrom, start, end = windows[0]
    if end - start < result.run["chromosomes"][chrom]["length"]:
        return f"Only the region {chrom}:{start:,}-{end:,} ({length_text}), in {data_text}."
    scope = f"All of {chrom}" if len(windows) == 1 else f"{len(windows):,} chromosomes"
    text = f"{scope} ({length_text}), in {data_text}."
    if len(windows) > MAX_BROWSER_CHROMOSOMES:
        text += f" This page shows the longest {MAX_BROWSER_CHROMOSOMES}; the files have all."
    return text


def describe_excluded_regions(result: RecordedResult, masked_bp: int) -> str:
    masked_text = ""
    if masked_bp:
        masked_text = (
            f"{format_rounded_length(masked_bp)} ({format_percentage(masked_bp, count_analyzed_bp(result))}) is "
            "masked, because of low coverage (as in centromeres and repeats) or a blacklist."
        )
    return join_sentences(masked_text, describe_skipped_chromosomes(result)) or "None."


def label_compared_maps(inputs: Mapping[str, Any]) -> list[str]:
    """Return a label for each map of condition a, and then of condition b."""
    return derive_labels([None if _is_in_memory(path) else path for path in [*inputs["a"], *inputs["b"]]], "map")


def describe_conditions(inputs: Mapping[str, Any]) -> str:
    labels = label_compared_maps(inputs)
    count_a = len(inputs["a"])
    return f"a is {', '.join(labels[:count_a])}. b is {', '.join(labels[count_a:])}."


def describe_comparison_coverage(class_counts: Mapping[str, int], singular: str, plural: str) -> str:
    """Rate the coverage of a comparison from `class_counts`, the number of tested loci in each change class."""
    undetermined_count = class_counts["undetermined"]
    total = sum(class_counts.values())
    if not total:
        return ""
    if not undetermined_count:
        return f"Sufficient: a large change would have been detected at every {singular}."
    rating = next(rating for max_fraction, rating in _COVERAGE_RATINGS if undetermined_count <= max_fraction * total)
    return (
        f"{rating}. At {format_count(undetermined_count, singular, plural)} "
        f"({format_percentage(undetermined_count, total)}) even a large change might not have been detected, so the "
        "change is “undetermined”. More reads or replicates would resolve more of them."
    )
