"""The accuracy of `hiclear compare` on changes that were planted in real replicates, its calls on real maps, its time.

python benchmarks/compare.py [planted] [real] [conditions] [series] [time]
"""

import argparse
import runpy
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_tables import print_heading, print_row
from speed_inputs import Inputs
from stopwatch import Cost, Job, measure_medians
from yardstick import DATA, SHARED

import hiclear

SEEDS = range(3)
HCT116 = "pairs/hct116_chr22_50kb_washout{:03}min"
# As in the yardstick's BENCHMARK: two maps, the fraction of crossing contacts removed, and b's downsampling factor.
HELD_OUT_PAIRS = [
    ("pairs/lcl_chr22_40kb_hg00512_rep1", "pairs/lcl_chr22_40kb_hg00512_rep2", 0.35, 1),
    ("pairs/lcl_chr22_40kb_gm19238_rep1", "pairs/lcl_chr22_40kb_hg00512_rep2", 0.35, 1),
    ("pairs/lcl_chr22_40kb_gm19238_rep2", "pairs/lcl_chr22_40kb_gm19238_rep1", 0.5, 4),
    ("pairs/hepg2_chr17_20kb_rep2", "pairs/hepg2_chr17_20kb_rep1", 0.5, 64),
]
# As in the BENCHMARK of the yardstick for several conditions.
HELD_OUT_REPLICATES = [
    ("pairs/lcl_chr22_40kb_gm19238_rep1", "pairs/lcl_chr22_40kb_gm19238_rep2", 0.4),
    ("pairs/cattle_chr25_50kb_animal1", "pairs/cattle_chr25_50kb_animal2", 0.25),
]
REAL_PAIRS = [
    (["pairs/gm12878_chr21_40kb_hic001", "pairs/gm12878_chr21_40kb_hic002"], ["pairs/imr90_chr21_40kb_hic050"]),
    (["pairs/gm12878_chr21_40kb_hic001"], ["pairs/imr90_chr21_40kb_hic050"]),
    *(([HCT116.format(20)], [HCT116.format(minutes)]) for minutes in (40, 60, 180)),
    (["pairs/flyembryo_chrX_25kb_wt"], ["pairs/flyembryo_chrX_25kb_zld"]),
    (["pairs/zygote_chr1_40kb_control"], ["pairs/zygote_chr1_40kb_scc1ko"]),
    (["pairs/cattle_chr25_50kb_animal1"], ["pairs/cattle_chr25_50kb_animal2"]),
    ([f"pairs/lcl_chr22_40kb_gm19238_rep{n}" for n in "12"], [f"pairs/lcl_chr22_40kb_hg00512_rep{n}" for n in "12"]),
    (["pairs/hepg2_chr17_20kb_rep1"], ["pairs/hepg2_chr17_20kb_rep2"]),
    (["maps/gm12878_chr22_50kb_primary"], ["maps/gm12878_chr22_50kb_replicate"]),
    (["pairs/lcl_chr22_40kb_hg00512_rep1"], ["pairs/lcl_chr22_40kb_hg00512_rep2"]),
    (["maps/gm12878_chr20_25kb"], ["maps/gm12878_chr20_25kb_1of16"]),
]


def get_map_path(name):
    return DATA / f"{name}.cool"


def score_planted_changes(yardstick, a, b, removed_fraction, downsampling_factor, seed):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yardstick["plant"](get_map_path(a), get_map_path(b), directory, removed_fraction, downsampling_factor, seed)
        hiclear.compare(directory / "a.cool", directory / "b.cool", output=directory / "out")
        return yardstick["score"](directory, yardstick["read_changes"](directory / "out/changes.tsv"))


def print_planted_table(yardstick, pairs):
    print_heading(
        "a", "b", "Contacts removed", "Reads of b", "F1", "False among the changes", "Changes with nothing planted"
    )
    all_scores = []
    null_counts = []
    for a, b, removed_fraction, factor in pairs:
        scores = pd.DataFrame([score_planted_changes(yardstick, a, b, removed_fraction, factor, s) for s in SEEDS])
        all_scores.append(scores)
        null_seeds = SEEDS if factor > 1 else SEEDS[:1]  # without downsampling, every seed gives the same two maps
        null_scores = [score_planted_changes(yardstick, a, b, 0, factor, seed) for seed in null_seeds]
        null_counts.append(np.mean([score["called"] for score in null_scores]))
        false_calls = f"{scores['false'].sum()} of {scores['called'].sum()}"
        names = Path(a).name, Path(b).name
        print_row(*names, removed_fraction, f"1/{factor}", scores["f1"].mean(), false_calls, null_counts[-1])
    total = pd.concat(all_scores)
    print_row("All", "", "", "", total["f1"].mean(), total["false"].sum() / total["called"].sum(), np.mean(null_counts))


def print_real_table():
    print_heading(
        "a",
        "b",
        "Changed boundaries",
        "Global",
        "Same",
        "Undetermined",
        "Changed domains",
        "strength_ratio",
        "95% interval",
    )
    for a, b in REAL_PAIRS:
        result = hiclear.compare(list(map(get_map_path, a)), list(map(get_map_path, b)))
        print_row(
            *(" + ".join(Path(name).name for name in condition) for condition in (a, b)),
            len(result.surest),
            result.run["changes"]["global"],
            result.run["changes"]["same"],
            result.run["changes"]["undetermined"],
            len(result.domain_changes.query("change not in ['global', 'same', 'undetermined']")),
            result.strength_ratio,
            " to ".join(f"{limit:.2f}" for limit in result.strength_ratio_interval or ()),
        )


def print_planted_tables():
    yardstick = runpy.run_path(str(SHARED / "yardstick/changes.py"))
    print_planted_table(yardstick, yardstick["BENCHMARK"])
    print_planted_table(yardstick, HELD_OUT_PAIRS)


def find_changed_sites(sheet):
    result = hiclear.compare_samples(sheet)
    table = result.by_condition.query("q_value <= 0.05")
    strengths = table[[f"strength_{condition}" for condition in result.conditions]].to_numpy()
    strongest = np.take(result.conditions, strengths.argmax(axis=1))
    return pd.DataFrame({"position": (table["start"] + table["end"]) / 2, "strongest": strongest})


def print_conditions_table():
    sys.path.append(str(SHARED / "yardstick"))  # the script imports its neighbour
    sys.dont_write_bytecode = True
    yardstick = runpy.run_path(str(SHARED / "yardstick/conditions.py"))
    print_heading("Replicates", "F1", "False among the changes", "Strongest condition right", "With nothing planted")
    for name, cases in {"The yardstick's": yardstick["BENCHMARK"], "Held out": HELD_OUT_REPLICATES}.items():
        paths = [(get_map_path(first), get_map_path(second), drop) for first, second, drop in cases]
        print_row(name, *yardstick["score_comparison"](find_changed_sites, paths).values())


def print_series():
    times = [20, 40, 60, 180]
    names = [f"{minutes}min" for minutes in times]
    maps = [get_map_path(HCT116.format(minutes)) for minutes in times]
    sheet = pd.DataFrame({"sample": names, "map": maps, "condition": names, "time": times})
    print("", *hiclear.compare_samples(sheet).summary(), sep="\n")


def write_sheet(path, maps):
    """List two consecutive `maps` as the replicates of each time point."""
    times = np.arange(len(maps)) // 2
    sheet = {
        "sample": range(len(maps)),
        "map": [Path(uri).absolute() for uri in maps],
        "condition": times,
        "time": times,
    }
    pd.DataFrame(sheet).to_csv(path, sep="\t", index=False)
    return path


def print_time_table():
    print_heading(
        "Eight maps of chr17 to chr22 at 10 kb, two cores", "`compare --samples`", "Eight `call` runs", "Ratio"
    )
    inputs = Inputs(Path("build/benchmark"))
    maps = [inputs.get_genome("17-22", millions=25, seed=seed) for seed in range(8)]
    small_maps = [inputs.get_genome("21", millions=1, seed=seed) for seed in range(3, 6)]
    with tempfile.TemporaryDirectory() as name:
        options = {"output": Path(name, "out"), "processes": 2}
        sheet = write_sheet(Path(name, "samples.tsv"), maps)
        warm_up = Job("compare_samples", write_sheet(Path(name, "small.tsv"), small_maps))
        call_options = options | {"output": Path(name, "calls")}
        calls = [Job("call", path, **call_options) for path in maps]
        measures_by_way = {
            "Process": [job.time_process for job in (Job("compare", samples=sheet, **options), *calls)],
            "API": [partial(job.time_api, warm_up) for job in (Job("compare_samples", sheet, **options), *calls)],
        }
        for way, measures in measures_by_way.items():
            cost, *call_costs = measure_medians(3, *measures)
            total = Cost(sum(call.seconds for call in call_costs), max(call.megabytes for call in call_costs))
            print_row(way, cost, total, cost.format_ratio(total))


TABLES = {
    "planted": print_planted_tables,
    "real": print_real_table,
    "conditions": print_conditions_table,
    "series": print_series,
    "time": print_time_table,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=TABLES, help="by default all but time")
    tables = parser.parse_args().tables or [name for name in TABLES if name != "time"]
    if not DATA.is_dir():
        sys.exit("Skipped: the real data and the yardstick in ../shared are absent.")
    for name in tables:
        TABLES[name]()


if __name__ == "__main__":
    main()
