"""Store every command's output on the shared data, to check that a refactoring changes no byte.

python benchmarks/snapshot.py OUTPUT_DIRECTORY [--reference DIRECTORY] [PATTERN...]

With --reference, each case is compared with an earlier snapshot. In `run.json`, only times, paths and prose may differ.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from click.testing import CliRunner

from hiclear.cli.main import hiclear

DATA = (Path(__file__).resolve().parents[2] / "shared/data").resolve()
IGNORED_KEYS = {"seconds", "folder", "fingerprints", "reasons", "detail", "skipped", "inputs", "source", "map", "name"}
CHR20 = "maps/gm12878_chr20_25kb"
LCL = "pairs/lcl_chr22_40kb"
CHR22 = "maps/gm12878_chr22_50kb"
GENOME = "compartments/gm12878_chr17to22_cistrans_100kb.cool"
GC_TRACK = "--phase compartments/hg19_gc_100kb.bedgraph.gz"
LINKS = "--links annotation/gm12878_capture_links.bedpe.gz"
STATES = "--states annotation/gm12878_states_25.bed.gz"
CASES = {
    "call_high_coverage": f"call {CHR20}.cool",
    "call_links": f"call {CHR20}_1of64.cool {LINKS} --blacklist annotation/gm12878_rad21.narrowPeak.gz",
    "call_region": "call maps/gm12878_chr21_10kb.cool --region chr21:20Mb-40Mb",
    "call_fly": "call maps/kc167_chrX_5kb.cool",
    "call_replicates": f"call {CHR22}_primary.cool {CHR22}_replicate.cool",
    "call_single_nuclei": "call pairs/zygote_chr1_40kb_control.cool",
    "call_breakpoints": "call pairs/cattle_chr25_50kb_animal1.cool",
    "format_mcool": "call formats/dm6_genomewide_100kb_1Mb.mcool",
    "format_hic": "call formats/v8_hg19_NSD2_LOW_50kb.hic",
    "format_hicexplorer": "call formats/kc167_hicexplorer.h5",
    "format_yeast": "call formats/yeast.10kb.cool",
    "format_balanced": "call formats/chr1_window_10kb_balanced_floats.cool",
    "format_dense": "call formats/chr19_25kb_dense_balanced.txt",
    "format_triplets": "call formats/chr22_100kb.RAWobserved.gz",
    "format_hicpro": "call formats/duan.SC.10000.raw_sub.matrix",
    "format_pairs": "call formats/test_4dn.pairs.gz",
    "compare_cell_types": "compare --a pairs/gm12878_chr21_40kb_hic001.cool --b pairs/imr90_chr21_40kb_hic050.cool",
    "compare_replicates": f"compare --a {LCL}_gm19238_rep1.cool --a {LCL}_gm19238_rep2.cool"
    f" --b {LCL}_hg00512_rep1.cool --b {LCL}_hg00512_rep2.cool",
    "compare_compartments": f"compare --compartments --a {CHR22}_primary.cool --a {CHR22}_replicate.cool"
    f" --b pairs/hct116_chr22_50kb_washout180min.cool {GC_TRACK}",
    "compartments_trans": f"compartments {GENOME}",
    "compartments_phased": f"compartments {CHR20}_1of16.cool {GC_TRACK}",
    "denoise_cool": "denoise maps/imr90_chr21_40kb_1of16.cool",
    "elements": f"elements maps/gm12878_chr21_10kb.cool {STATES} {LINKS}",
    "network_butterfly": "network networks/butterfly_edges.tsv.gz",
    "network_chr16": "network networks/chr16_5kb_matrix.csv.gz --communities 18",
    "network_preset": "network networks/chr16_5kb_matrix.csv.gz --communities 18 --preset paper",
    "evaluate": "evaluate reference/gm12878_chr20.arrowhead.bed --ctcf annotation/gm12878_ctcf.narrowPeak.gz"
    " --reference annotation/gm12878_arrowhead_domainlist.txt.gz",
    "simulate_map": "simulate map --length 10Mb -r 50kb --compartments --lost 0.2",
    "simulate_network": "simulate network --nodes 200 --noise 1 --noise 2 --planted 0.3 0.02 --links 0.02",
    "network_views": "network OUT/simulate_network/view_1.tsv OUT/simulate_network/view_2.tsv"
    " --links OUT/simulate_network/links.tsv",
    "network_unweighted": "network OUT/simulate_network/view_3.tsv",
    "batch": "batch OUT/samples.tsv",
}


def run_case(name, snapshot_directory):
    arguments = [
        str(DATA / word)
        if "/" in word and not word.startswith("OUT/")
        else word.replace("OUT", str(snapshot_directory))
        for word in CASES[name].split()
    ]
    output_directory = snapshot_directory / name
    if arguments[0] != "evaluate":
        output = output_directory / "denoised.cool" if arguments[0] == "denoise" else output_directory
        arguments += ["-o", str(output), "--force"]
    result = CliRunner().invoke(hiclear, arguments, catch_exceptions=False)
    output_directory.mkdir(exist_ok=True)
    (output_directory / "status.txt").write_text(result.stdout if arguments[0] == "evaluate" else str(result.exit_code))


def flatten_record(value, prefix=""):
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {(prefix, value)}
    kept = (key for key in value if key not in IGNORED_KEYS)
    return {item for key in kept for item in flatten_record(value[key], f"{prefix}/{key}")}


def find_differences(output_directory, reference_directory):
    names = {path.relative_to(root) for root in (output_directory, reference_directory) for path in root.rglob("*.*")}
    for name in sorted(names):
        paths = output_directory / name, reference_directory / name
        if not all(path.exists() for path in paths):
            yield f"{name} is missing on one side"
        elif name.name == "run.json":
            actual, expected = (flatten_record(json.loads(path.read_text())) for path in paths)
            if keys := sorted({key for key, _ in actual ^ expected}):
                yield f"{name}: {' '.join(keys[:8])}"
        elif name.name not in (".hiclear.json", "summary.tsv") and paths[0].read_bytes() != paths[1].read_bytes():
            yield str(name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="Regular expressions that select cases.")
    parser.add_argument("--reference", type=Path, help="An earlier snapshot.")
    options = parser.parse_intermixed_args()
    options.output_directory.mkdir(exist_ok=True)
    (options.output_directory / "samples.tsv").write_text(f"sample\tmap\nk562\t{DATA}/maps/k562_chr21_25kb_1of8.cool\n")
    difference_count = 0
    for name in filter(re.compile("|".join(options.patterns)).search, CASES):
        run_case(name, options.output_directory)
        if options.reference:
            differences = list(find_differences(options.output_directory / name, options.reference / name))
            difference_count += len(differences)
            print(f"{name}: {'; '.join(differences) or 'identical'}")
    sys.exit(difference_count > 0)


if __name__ == "__main__":
    main()
