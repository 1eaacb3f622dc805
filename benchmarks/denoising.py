"""The accuracy of `denoise` on real and simulated maps:  python benchmarks/denoising.py"""

import numpy as np
from planted import to_matrix
from scipy import ndimage, sparse
from yardstick import DATA, load_scorer

import hiclear
from hiclear.analyses.simulate_map.planting import draw_counts, plant_map

CHR20 = "gm12878_chr20_25kb"
BIN_BP = 25_000
WIDTH_BINS = 80
DOWNSAMPLING_FACTORS = 16, 64
scorer = load_scorer()


def read_chr20(suffix=""):
    return scorer.dense(DATA / "maps" / f"{CHR20}{suffix}.cool")


def denoise_matrix(counts):
    """Return the denoised symmetric matrix and the reported gain."""
    result = hiclear.denoise(sparse.triu(sparse.coo_array(counts)), resolution=BIN_BP, chrom="chr20")
    pixels = result.pixels()
    upper = sparse.coo_array((pixels["count"], (pixels["bin1_id"], pixels["bin2_id"])), shape=counts.shape).toarray()
    return upper + np.triu(upper, 1).T, result.gain


def print_gains():
    print("| chr20 | Gain | Gain that `denoise` prints | Best Gaussian on observed / expected | On counts |")
    print("|---|---|---|---|---|")
    for factor in DOWNSAMPLING_FACTORS:
        estimate, reported_gain = denoise_matrix(read_chr20(f"_1of{factor}"))
        gain, count_blur_gain, ratio_blur_gain = scorer.score_map(f"{CHR20}_1of{factor}", estimate).values()
        cells = (f"{value:.1f}" for value in (gain, reported_gain, ratio_blur_gain, count_blur_gain))
        print(f"| 1/{factor} of the reads | {' | '.join(cells)} |")


def sum_rings(values):
    """Sum the 11 x 11 pixels around each pixel, without the central 5 x 5."""
    return 121 * ndimage.uniform_filter(values, 11) - 25 * ndimage.uniform_filter(values, 5)


def compute_local_background(counts, expected):
    """Return the count that each pixel would have with the enrichment of the ring around it."""
    return expected * sum_rings(np.where(expected > 0, counts, 0)) / np.maximum(sum_rings(expected), 1e-3) + 1e-6


def measure_retained_loop_enrichment(selection_counts, counts):
    """Return the fraction of log enrichment that denoising `counts` retains at the loops of `selection_counts`."""
    offsets = np.arange(len(counts)) - np.arange(len(counts))[:, None]
    expected = scorer.expected_counts(selection_counts, abs(offsets), WIDTH_BINS)
    background = compute_local_background(selection_counts, expected)
    z_scores = np.where((expected > 0) & (offsets >= 6), (selection_counts - background) / np.sqrt(background + 1), 0)
    peak_scores = np.where(z_scores == ndimage.maximum_filter(z_scores, 5), z_scores, 0)
    loops = np.unravel_index(np.argsort(-peak_scores, axis=None)[:100], z_scores.shape)

    def compute_log_enrichment(values):
        return np.log(values[loops].sum() / compute_local_background(values, expected)[loops].sum())

    return compute_log_enrichment(denoise_matrix(counts)[0]) / compute_log_enrichment(counts)


def print_loop_retention():
    full = read_chr20()
    half = np.triu(np.random.default_rng(0).binomial(full.astype(int), 0.5)).astype(np.float32)
    half += np.triu(half, 1).T
    subsets = {"chr20's 100 strongest, half of the reads": half, "The same, 1/16 of the reads": read_chr20("_1of16")}
    print("\n| Loops | Log enrichment retained |\n|---|---|")
    for label, counts in subsets.items():
        print(f"| {label} | {measure_retained_loop_enrichment(full - counts, counts):.0%} |")
    for coverage in (6000, 20_000):
        rng = np.random.default_rng(0)
        mean = plant_map(2400, sizes_bins=(8, 30), contacts=2400 * coverage, gaps=False).mean
        rows = np.arange(20, 2300, 20)
        distances = rng.integers(5, 60, len(rows))
        background = mean[rows, distances]
        mean[rows, distances] *= 3
        estimate, _ = denoise_matrix(to_matrix(draw_counts(mean, 0, rng)))
        retained = np.log(estimate[rows, rows + distances] / background).mean() / np.log(3)
        print(f"| Planted threefold pixels, on a median of {np.median(background):.0f} reads | {retained:.0%} |")


def compute_insulation(counts, valid_bins, window_bins=10):
    """Return the log of the mean balanced contact in a square that slides along the diagonal."""
    weights = valid_bins / np.maximum(np.triu(np.tril(counts, WIDTH_BINS), -WIDTH_BINS).sum(axis=1), 1)
    bins = np.arange(window_bins, len(counts) - window_bins)[:, None]
    upstream = bins - np.arange(1, window_bins + 1)
    downstream = bins + np.arange(1, window_bins + 1)
    pixel_weights = weights[upstream][:, :, None] * weights[downstream][:, None]
    means = (counts[upstream[:, :, None], downstream[:, None]] * pixel_weights).mean(axis=(1, 2))
    return np.log(means[(pixel_weights > 0).all(axis=(1, 2))])


def compute_eigenvector(counts, valid_bins, factor=4):
    """Return the leading eigenvector of observed / expected - 1, on bins that are `factor` times larger."""
    size = len(counts) // factor
    coarse = counts[: size * factor, : size * factor].reshape(size, factor, size, factor).sum(axis=(1, 3))
    bins = np.flatnonzero(valid_bins[: size * factor].reshape(size, factor).all(axis=1))
    balanced = coarse[np.ix_(bins, bins)].astype(float)
    for _ in range(20):
        balanced /= np.sqrt(np.outer(balanced.sum(axis=1), balanced.sum(axis=1)))
    distances = abs(bins[:, None] - bins)
    decay = np.bincount(distances.ravel(), balanced.ravel()) / np.maximum(np.bincount(distances.ravel()), 1)
    residuals = (balanced / (decay[distances] + 1e-12) - 1).clip(max=5) * (distances > 1)
    return np.linalg.eigh(residuals)[1][:, -1]


def print_track_correlations():
    """Print each track's correlation with the same track from the reads that downsampling removed."""
    full = read_chr20()
    valid_bins = full.sum(axis=1) > 0.4 * np.median(full.sum(axis=1))
    print("\n| chr20 | Insulation, raw | Denoised | First eigenvector, raw | Denoised |\n|---|---|---|---|---|")
    for factor in DOWNSAMPLING_FACTORS:
        downsampled = read_chr20(f"_1of{factor}")
        denoised, _ = denoise_matrix(downsampled)
        cells = []
        for compute_track in (compute_insulation, compute_eigenvector):
            reference = compute_track(full - downsampled, valid_bins)
            for counts in (downsampled, denoised):
                cells.append(f"{abs(np.corrcoef(compute_track(counts, valid_bins), reference)[0, 1]):.3f}")
        print(f"| 1/{factor} of the reads | {' | '.join(cells)} |")


if __name__ == "__main__":
    print_gains()
    print_track_correlations()
    print_loop_retention()
