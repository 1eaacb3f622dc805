"""`call` on simulated maps with known truth:  python benchmarks/planted.py"""

import numpy as np
from scipy import sparse

import hiclear
from hiclear.analyses.simulate_map.planting import compute_mean_band, draw_counts, plant_hierarchy, plant_map
from hiclear.stats.metrics.matching import count_matches

SEEDS = range(100, 105)
# Bin size, bins, domain sizes in bins, contacts per bin.
SCALES = {
    "Yeast-like: 400 bp bins, 2 to 10 kb domains": (400, 4000, (5, 25), 300),
    "Fly-like: 2 kb, 20 to 100 kb": (2000, 6000, (10, 50), 300),
    "Shallow mammal: 1 kb, 100 to 800 kb": (1000, 25_000, (100, 800), 25),
    "Shallow mammal: 5 kb, 100 to 800 kb": (5000, 8000, (20, 160), 100),
    "Coarse: 100 kb, 0.5 to 2 Mb": (100_000, 1500, (5, 20), 2000),
}


def to_matrix(band):
    rows, distance = np.nonzero(band)
    return sparse.coo_array((band[rows, distance], (rows, rows + distance)), shape=(len(band),) * 2)


def call_bands(*bands, bin_bp):
    return hiclear.call([to_matrix(band) for band in bands], resolution=bin_bp, chrom="chr1")


def get_positions(result):
    return ((result.boundaries["start"] + result.boundaries["end"]) // 2).to_numpy()


def score_boundaries(result, planted, bin_bp, tolerance_bp):
    truth = np.unique(planted.domains[:, :2])[1:-1] * bin_bp
    return np.array([count_matches(get_positions(result), truth, tolerance_bp), len(truth), len(result.boundaries)])


def match_intervals(detected, truth, tolerance_bp):
    return abs(detected[:, None] - truth[None]).max(axis=2) <= tolerance_bp


def print_flat_maps():
    print("| Map with no domains | Mb | Boundaries per 100 Mb |\n|---|---|---|")
    calls = megabases = 0
    for bin_bp in (10_000, 25_000):
        for depth in (30, 300, 10_000):
            detected = 0
            for seed, noise in enumerate([0, 0.1, 0.2] * 4):
                bins = 50_000_000 // bin_bp
                flat = plant_map(
                    bins, sizes_bins=(10, 50), contacts=depth * bins, flat=True, pixel_noise=noise, seed=seed
                )
                detected += len(call_bands(flat.counts, bin_bp=bin_bp).boundaries)
            print(f"| {bin_bp // 1000} kb bins, {depth:,} contacts per bin | 600 | {detected / 6:.2f} |")
            calls = calls + detected
            megabases = megabases + 600
    print(f"| All | {megabases:,} | {100 * calls / megabases:.2f} |\n")


def print_other_scales():
    print("| Planted domains | `--kernel` (kb) | Boundary recall | Precision | Domain recall | Precision |")
    print("|---|---|---|---|---|---|")
    for name, (bin_bp, bins, sizes, depth) in SCALES.items():
        edges = 0
        domains = 0
        bandwidths_kb = set()
        tolerance_bp = max(1, sizes[0] // 5) * bin_bp
        for seed in SEEDS:
            planted = plant_map(bins, sizes_bins=sizes, contacts=depth * bins, seed=seed)
            result = call_bands(planted.counts, bin_bp=bin_bp)
            bandwidths_kb.add(round(result.run["parameters"]["kernel"] / 1000, 1))
            edges += score_boundaries(result, planted, bin_bp, tolerance_bp)
            matches = match_intervals(
                result.domains[["start", "end"]].to_numpy(), planted.domains[:, :2] * bin_bp, tolerance_bp
            )
            domains += np.array([matches.any(axis=0).sum(), *matches.shape[::-1]])
        scores = " | ".join(f"{detected[0] / detected[total]:.3f}" for detected in (edges, domains) for total in (1, 2))
        print(f"| {name} | {', '.join(map(str, sorted(bandwidths_kb)))} | {scores} |")
    print()


def print_nesting(depth):
    correct_count = planted_count = 0
    for seed in SEEDS:
        planted = plant_map(5000, sizes_bins=(15, 90), contacts=5000 * depth, nested_fraction=0.6, seed=seed)
        detected = call_bands(planted.counts, bin_bp=10_000).domains.set_index("name")
        children = detected[detected["parent"] != "."]
        pairs = np.hstack([children[["start", "end"]], detected.loc[children["parent"], ["start", "end"]]])
        spans = planted.domains[:, :2] * 10_000
        level = planted.domains[:, 2]
        parents = np.maximum.accumulate(np.where(level == 0, np.arange(len(level)), 0))
        correct_count += (
            match_intervals(pairs, np.hstack([spans, spans[parents]])[level == 1], 20_000).any(axis=0).sum()
        )
        planted_count += level.sum()
    print(f"| Sub-domains under the right parent, {depth:,} contacts per bin | {correct_count} of {planted_count} |")


def print_three_levels(depth):
    detected, planted_counts = np.zeros((2, 3))
    correct_count = called = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        planted = plant_hierarchy(5000, [(150, 300), (40, 100), (10, 30)], rng)
        counts = draw_counts(compute_mean_band(rng.lognormal(0, 0.25, 5000), planted, 420, 5000 * depth), 0.05, rng)
        domains = call_bands(counts, bin_bp=10_000).domains[["start", "end"]].to_numpy()
        matches = match_intervals(domains, planted[:, :2] * 10_000, 20_000)
        detected += np.bincount(planted[:, 2], matches.any(axis=0))
        planted_counts += np.bincount(planted[:, 2])
        correct_count = correct_count + matches.any(axis=1).sum()
        called = called + len(domains)
    recalls = ", ".join(f"{recall:.2f}" for recall in detected / planted_counts)
    precision = correct_count / called
    print(f"| Three levels, {depth:,} contacts per bin: recall of each; precision | {recalls}; {precision:.2f} |")


def print_replicates():
    counts = np.zeros((3, 3))
    for seed in SEEDS:
        planted = plant_map(5000, sizes_bins=(15, 90), contacts=5000 * 40, nested_fraction=0.6, seed=seed)
        both = planted.counts, draw_counts(planted.mean, 0, np.random.default_rng(seed + 1000))
        for row, bands in zip(counts, (both[:1], both[1:], both), strict=True):
            row += score_boundaries(call_bands(*bands, bin_bp=10_000), planted, 10_000, 20_000)
    first, second, fused = 2 * counts[:, 0] / counts[:, 1:].sum(axis=1)
    print(f"| Boundary F1 of two low-coverage replicates, alone and fused | {first:.2f}, {second:.2f}; {fused:.2f} |")


def print_false_fraction(depth):
    counts = 0
    for seed in SEEDS:
        planted = plant_map(5000, sizes_bins=(15, 90), contacts=5000 * depth, nested_fraction=0.6, seed=seed)
        counts += score_boundaries(call_bands(planted.counts, bin_bp=10_000), planted, 10_000, 50_000)
    print(f"| Calls over 50 kb from any planted boundary, {depth} contacts per bin | {1 - counts[0] / counts[2]:.1%} |")


def print_special_cases():
    lone = steps = dots = gaps = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        bias = rng.lognormal(0, 0.25, 3000)
        none = np.zeros((0, 3), int)
        halves = compute_mean_band(bias, np.array([[0, 1300, 0], [1300, 3000, 0]]), 200, 3000 * 300)
        detected = get_positions(call_bands(draw_counts(halves, 0, rng), bin_bp=10_000))
        lone += len(detected) == 1 and abs(detected[0] - 13_000_000) <= 10_000
        copies = np.repeat(rng.choice([0.5, 1, 1.5, 3], 10), 300)
        steps += len(
            call_bands(
                draw_counts(compute_mean_band(bias * copies, none, 200, 3e7), 0.05, rng), bin_bp=10_000
            ).boundaries
        )
        dotted = compute_mean_band(bias, none, 200, 3e7)
        for index, (row, distance) in enumerate(zip(range(50, 2750, 90), rng.integers(6, 80, 30), strict=True)):
            for down, across in np.ndindex(*(3, 3) if index % 2 else (1, 1)):
                dotted[row + down, distance + across - down] *= 4
        dots += len(call_bands(draw_counts(dotted, 0.05, rng), bin_bp=10_000).boundaries)
        for middle, size in zip(range(50, 3000, 100), rng.integers(1, 25, 30), strict=True):
            bias[middle - size // 2 : middle + (size + 1) // 2] = 0
        blocks = np.array([[start, start + 100, 0] for start in range(0, 3000, 100)])
        detected = get_positions(
            call_bands(draw_counts(compute_mean_band(bias, blocks, 200, 3e7), 0.05, rng), bin_bp=10_000)
        )
        gaps += np.count_nonzero(abs(detected % 1_000_000 - 500_000) < 400_000)
    print(f"| A lone boundary called, and nothing else | {lone} of {len(SEEDS)} |")
    print(f"| Boundaries from {9 * len(SEEDS)} copy-number steps, deep map | {steps} |")
    print(f"| Boundaries from {30 * len(SEEDS)} fourfold dots of 1 or 9 pixels, deep map | {dots} |")
    print(f"| Boundaries from {30 * len(SEEDS)} gaps of 1 to 24 bins inside domains, deep map | {gaps} |")


if __name__ == "__main__":
    print_other_scales()
    print("| Case (10 kb bins) | Result |\n|---|---|")
    print_nesting(300)
    print_nesting(3000)
    print_three_levels(400)
    print_three_levels(2000)
    print_replicates()
    print_false_fraction(30)
    print_false_fraction(300)
    print_special_cases()
    print()
    print_flat_maps()
