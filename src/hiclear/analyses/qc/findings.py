"""The rules that name an outlying library or a swapped label."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hiclear.analyses.qc.libraries import Library
from hiclear.analyses.qc.statistics import LibraryStatistics
from hiclear.model.similarity import MIN_REPLICATE_SIMILARITY, Similarities

_INTERVAL_STANDARD_ERRORS = 2.1  # for 95%, by Student's t on the jackknife's groups
_MIN_SIGNAL_Z_SCORE = 1  # below this, the similarity is a ratio of two noises
# Distances are 1 - similarity. Replicates are up to about this far apart, so smaller distances count as equal.
_REPLICATE_DISTANCE = 0.02
_MIN_SWAP_DISTANCE_RATIO = 2
_MIN_OUTLIER_DISTANCE_RATIO = 3
_MIN_DEPTH_FRACTION = 0.2  # of the other libraries' median
_MAX_FRACTION_DIFFERENCE = 0.1  # above the other libraries' upper quartile, so that no member of a batch is singled out


class SimilarityIntervals(NamedTuple):
    """Square matrices within [-1, 1], which are NaN where the similarity cannot be estimated."""

    values: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


class Finding(NamedTuple):
    sample: str
    kind: str
    message: str


def compute_intervals(similarities: Similarities) -> SimilarityIntervals:
    values = np.where(similarities.signal_z_scores > _MIN_SIGNAL_Z_SCORE, similarities.values, np.nan).clip(-1, 1)
    margins = _INTERVAL_STANDARD_ERRORS * np.nan_to_num(similarities.standard_errors, nan=1)
    return SimilarityIntervals(values, np.maximum(values - margins, -1), np.minimum(values + margins, 1))


def _find_nearest(similarity: SimilarityIntervals, index: int, candidates: np.ndarray) -> int | None:
    """Return the library in the mask `candidates` with the highest lower bound, so that no noisy one is preferred."""
    indices = np.flatnonzero(candidates & np.isfinite(similarity.values[index]))
    indices = indices[indices != index]
    return int(indices[similarity.lower[index, indices].argmax()]) if len(indices) else None


def _find_swaps(libraries: Sequence[Library], similarity: SimilarityIntervals) -> Iterator[Finding]:
    """A library matches another condition as a replicate would, and clearly better than any library of its own."""
    conditions = np.array([library.condition for library in libraries])
    values, lower, upper = similarity
    for index, library in enumerate(libraries):
        is_replicate = conditions == library.condition
        replicate = _find_nearest(similarity, index, is_replicate)
        match = _find_nearest(similarity, index, ~is_replicate & (conditions != ""))
        if not library.condition or replicate is None or match is None:
            continue
        match_distance = max(1 - values[index, match], _REPLICATE_DISTANCE)
        is_closer = 1 - values[index, replicate] > _MIN_SWAP_DISTANCE_RATIO * match_distance
        if is_closer and lower[index, match] > max(upper[index, replicate], MIN_REPLICATE_SIMILARITY):
            yield Finding(
                library.name,
                "swapped label",
                f"{library.name} is labelled {library.condition}, but resembles {libraries[match].name} of "
                f"{conditions[match]} (similarity {values[index, match]:.2f}) more than its replicates "
                f"({values[index, replicate]:.2f}); check the labels.",
            )


def _find_outliers(
    libraries: Sequence[Library], similarity: SimilarityIntervals, is_trusted: np.ndarray
) -> Iterator[Finding]:
    """A library is far from its nearest peer, compared with the distances between those peers.

    Its peers are its replicates or, if no library has a condition, all others.
    """
    conditions = np.array([library.condition for library in libraries])
    for index in np.flatnonzero(is_trusted & ((conditions != "") | (conditions == "").all())).tolist():
        library = libraries[index]
        is_peer = is_trusted & (conditions == library.condition) & (np.arange(len(libraries)) != index)
        nearest = _find_nearest(similarity, index, is_peer)
        if nearest is None:
            continue
        peer_values = similarity.values[np.ix_(is_peer, is_peer)][np.triu_indices(is_peer.sum(), 1)]
        peer_distances = 1 - peer_values[np.isfinite(peer_values)]
        max_distances = [1 - MIN_REPLICATE_SIMILARITY] if library.condition else []
        if len(peer_distances):
            max_distances.append(_MIN_OUTLIER_DISTANCE_RATIO * max(np.median(peer_distances), _REPLICATE_DISTANCE))
        if 1 - similarity.upper[index, nearest] > min(max_distances, default=np.inf):
            peers = f"the rest of {library.condition}" if library.condition else "all other libraries"
            yield Finding(
                library.name,
                "outlier",
                f"{library.name} differs from {peers}: its similarity to the nearest, {libraries[nearest].name}, is "
                f"{similarity.values[index, nearest]:.2f}; check that it is the intended sample.",
            )


def _compare_statistics(
    name: str, library: LibraryStatistics, others: Sequence[LibraryStatistics]
) -> Iterator[Finding]:
    """Compare `library` with the `others`, whose files hold the same kinds of contact."""
    median_contacts = np.median([other.contacts for other in others])
    if library.contacts < _MIN_DEPTH_FRACTION * median_contacts:
        message = f"{name} has {library.contacts:,} contacts, against a median of {median_contacts:,.0f} in the others."
        yield Finding(name, "low depth", message)
    for field, kind in (("random_ligation_fraction", "random ligations"), ("masked_fraction", "masked bins")):
        fraction = getattr(library, field)
        median, upper_quartile = np.quantile([getattr(other, field) for other in others], [0.5, 0.75])
        if fraction > upper_quartile + _MAX_FRACTION_DIFFERENCE:
            message = f"{name} has {fraction:.0%} {kind}, against a median of {median:.0%} in the others."
            yield Finding(name, kind, message)


def _find_duplicates(libraries: Sequence[Library], statistics: Sequence[LibraryStatistics]) -> Iterator[Finding]:
    """Independent libraries never have exactly the same counts by distance."""
    name_by_counts: dict[tuple[float, ...], str] = {}
    for library, measured in zip(libraries, statistics, strict=True):
        counts = measured.contacts, measured.fraction_under_20kb, measured.fraction_20kb_to_1mb
        first_name = name_by_counts.setdefault(counts, library.name)
        if measured.contacts and first_name != library.name:
            message = f"{library.name} has the same contacts as {first_name}; check that its map is the intended file."
            yield Finding(library.name, "duplicate", message)


def list_findings(
    libraries: Sequence[Library], statistics: Sequence[LibraryStatistics], similarity: SimilarityIntervals
) -> list[Finding]:
    """Return the findings, the most serious kind first."""
    findings = list(_find_swaps(libraries, similarity))
    swapped_names = {finding.sample for finding in findings}
    is_trusted = np.array([library.name not in swapped_names for library in libraries])
    findings += _find_outliers(libraries, similarity, is_trusted)
    findings += _find_duplicates(libraries, statistics)
    for index, library in enumerate(statistics):
        name = libraries[index].name
        others = [
            other for other in [*statistics[:index], *statistics[index + 1 :]] if other.content == library.content
        ]
        if library.content == "empty":
            findings.append(Finding(name, "empty", f"{name} has no contacts on the selected chromosomes."))
            continue
        if others:
            findings += _compare_statistics(name, library, others)
        if len(libraries) > 1 and np.isnan(similarity.values[index, index]):
            message = f"{name} shows no structure beyond counting noise, so it has no similarity; sequence deeper."
            findings.append(Finding(name, "no structure", message))
        if library.content == "band":
            message = (
                f"{name} holds only a band along the diagonal, so its fractions are of that band; "
                "give the whole map to estimate random ligations and the resolution of compartments."
            )
            findings.append(Finding(name, "only a band", message))
    return findings
