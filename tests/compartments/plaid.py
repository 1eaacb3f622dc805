"""Dense maps with planted compartments, arms and domains, generated without hiclear's own simulator."""

import numpy as np
import pandas as pd

import hiclear

RESOLUTION_BP = 100_000


def draw_segment_ids(bin_count, mean_length_bins, rng):
    """Return the index of each bin's segment, for segments of random length."""
    lengths = rng.integers(mean_length_bins // 3, 2 * mean_length_bins, bin_count)
    return np.repeat(np.arange(bin_count), lengths)[:bin_count]


def draw_states(bin_count=600, seed=0):
    """Return +1 for each bin in A and -1 for each bin in B."""
    return 1 - 2 * (draw_segment_ids(bin_count, 15, np.random.default_rng(seed)) % 2)


def get_distances(bin_count):
    return abs(np.subtract.outer(np.arange(bin_count), np.arange(bin_count)))


def compute_mean_map(
    states, *, plaid=0.3, short_range_effect=0.15, arm_enrichment=1.0, centromere=0.4, contacts=500, seed=0
):
    """Return the expected counts, with `contacts` per bin.

    `plaid` is the log enrichment within a compartment, and `short_range_effect` that of A at short range.
    `arm_enrichment` multiplies the contacts within each arm, and `centromere` is a fraction of the length.
    """
    rng = np.random.default_rng(seed)
    bin_count = len(states)
    distance = get_distances(bin_count)
    domain = draw_segment_ids(bin_count, 7, rng)
    arm = np.arange(bin_count) >= centromere * bin_count
    bias = rng.lognormal(0, 0.25, bin_count)
    mean = np.outer(bias, bias) / (distance + 1) * np.exp(plaid * np.outer(states, states))
    mean *= np.exp(short_range_effect * np.add.outer(states, states) / 2 * np.where(distance < 5, 1, -1))
    mean *= np.where(np.equal.outer(domain, domain), 2, 1) * np.where(np.equal.outer(arm, arm), arm_enrichment, 1)
    return mean * (2 * contacts * bin_count / mean.sum())


def sample_counts(mean, seed=0):
    upper = np.triu(np.random.default_rng(seed).poisson(mean))
    return upper + np.triu(upper, 1).T


def simulate_matrix(states, *, reads_seed=0, **options):
    return sample_counts(compute_mean_map(states, **options), reads_seed)


def create_track(states, chrom="chr1"):
    starts = np.arange(len(states)) * RESOLUTION_BP
    return pd.DataFrame({"chrom": chrom, "start": starts, "end": starts + RESOLUTION_BP, "value": states})


def call_compartments(matrix, **options):
    return hiclear.compartments(matrix, **{"resolution": RESOLUTION_BP, "chrom": "chr1"} | options)


def get_skip_reason(result):
    assert result.bins.empty
    return result.run["chromosomes"]["chr1"]["skipped"]


def compute_accuracy(bins, states):
    """Return the fraction of all planted bins that `bins` assigns to the correct compartment."""
    expected = states[(bins["start"] + bins["end"]) // 2 // RESOLUTION_BP]
    return ((bins["score"] > 0) == (expected > 0)) @ (bins["end"] - bins["start"]) / (len(states) * RESOLUTION_BP)


def write_cooler(path, matrix, bin_counts):
    """Write the genome-wide `matrix`. `bin_counts` gives each chromosome's number of bins."""
    import cooler

    bins = cooler.binnify(pd.Series(bin_counts) * RESOLUTION_BP, RESOLUTION_BP)
    rows, columns = np.nonzero(np.triu(matrix))
    pixels = pd.DataFrame({"bin1_id": rows, "bin2_id": columns, "count": matrix[rows, columns]})
    cooler.create_cooler(str(path), bins, pixels, ordered=True)
    return path
