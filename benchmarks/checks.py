"""The noise-corrected correlation of real replicates and real cell types:  python benchmarks/checks.py"""

from yardstick import DATA

from hiclear.core.intervals import NO_INTERVALS
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.opening import open_map
from hiclear.model.agreement import detect_low_correlation, estimate_disattenuated_correlation
from hiclear.model.fitting import fit_map

PAIRS = {
    "HepG2, two high-coverage replicates": ("hepg2_chr17_20kb_rep1", "hepg2_chr17_20kb_rep2"),
    "GM12878, two libraries": ("gm12878_chr21_40kb_hic001", "gm12878_chr21_40kb_hic002"),
    "A lymphoblastoid line, two low-coverage replicates": (
        "lcl_chr22_40kb_hg00512_rep1",
        "lcl_chr22_40kb_hg00512_rep2",
    ),
    "Cattle, two animals": ("cattle_chr25_50kb_animal1", "cattle_chr25_50kb_animal2"),
    "GM12878 and IMR90": ("gm12878_chr21_40kb_hic001", "imr90_chr21_40kb_hic050"),
    "HCT116, 20 and 180 minutes after cohesin returns": (
        "hct116_chr22_50kb_washout020min",
        "hct116_chr22_50kb_washout180min",
    ),
}


def fit_model(name):
    contact_map = open_map(DATA / "pairs" / f"{name}.cool")
    (band,) = read_bands(contact_map, next(iter(contact_map.chromsizes)), [BandShape(contact_map.resolutions[0], 50)])
    return fit_map(band, 50, NO_INTERVALS)


if __name__ == "__main__":
    print("| Maps | Correlation | Fused |\n|---|---|---|")
    for label, names in PAIRS.items():
        pairs = [tuple(map(fit_model, names))]
        correlation, _ = estimate_disattenuated_correlation(pairs)
        is_fused = detect_low_correlation(pairs) is None
        print(f"| {label} | {correlation.value:.2f} | {'Yes' if is_fused else 'No'} |")
