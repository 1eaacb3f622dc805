"""The files that the speed benchmark reads. Each is made once, and kept."""

import gzip
import runpy
import shutil
import subprocess
import sys

import cooler
import numpy as np
import pandas as pd
from yardstick import DATA, SHARED

import hiclear
from hiclear.io.maps.hictk_helper import hictkpy  # a plain import would keep a core busy while we time

TABS = {"sep": "\t", "header": False, "index": False}
SCAFFOLDS = 3000
COMPARTMENT_BP = 1_500_000  # on average
KEPT_BETWEEN_COMPARTMENTS = 0.55


def get_phase_track(cool):
    """Return the track that is high in A, beside a genome with compartments."""
    return cool.with_suffix(".phase.bedgraph")


def _plant_compartments(tables, kind, rng):
    """The yardstick's genome has no compartments. Downsampling the contacts between A and B plants them."""
    for table in tables:
        unlike = kind[table["bin1_id"]] != kind[table["bin2_id"]]
        table.loc[unlike, "count"] = rng.binomial(table.loc[unlike, "count"], KEPT_BETWEEN_COMPARTMENTS)
        yield table[table["count"] > 0]


def _write_genome(path, chroms, resolution, millions, seed, compartments):
    script = SHARED / "yardstick" / "make_genome.py"
    if not compartments:
        options = f"--chroms={chroms}", f"--resolution={resolution}", f"--contacts={millions}e6", f"--seed={seed}"
        subprocess.run([sys.executable, script, path, *options], check=True)
        return
    generator = runpy.run_path(str(script))
    rng = np.random.default_rng(seed)
    ends = chroms.split("-")
    sizes = {f"chr{k}": generator["HUMAN_MB"][k - 1] * 10**6 for k in range(int(ends[0]), int(ends[-1]) + 1)}
    bins = cooler.binnify(pd.Series(sizes), resolution)
    bias = generator["bin_bias"](bins, resolution, rng)
    kind = np.cumsum(rng.random(len(bins)) < resolution / COMPARTMENT_BP) % 2
    bins.assign(kind=kind).to_csv(get_phase_track(path), **TABS)
    tables = _plant_compartments(generator["pixels"](bins, bias, resolution, millions * 1e6, rng), kind, rng)
    cooler.create_cooler(str(path), bins.assign(weight=1 / np.where(bias > 0, bias, np.nan)), tables, ordered=True)
    with cooler.Cooler(str(path)).open("r+") as file:
        file["bins/weight"].attrs["ignore_diags"] = 2


def _to_mcool(source, path):
    cooler.zoomify_cooler(source.uri, str(path), [source.binsize * step for step in (1, 2, 5, 10)], 10**7)


def _to_hic(source, path):
    options = {"compression_lvl": 4, "skip_all_vs_all_matrix": True, "tmpdir": path.parent}  # quicker to make
    writer = hictkpy.hic.FileWriter(path, source.chromsizes.to_dict(), int(source.binsize), **options)
    for start in range(0, source.info["nnz"], 10**7):
        writer.add_pixels(source.pixels()[start : start + 10**7])
    writer.finalize()


def _to_hicpro(source, path):
    bins = source.bins()[["chrom", "start", "end"]][:]
    bins.assign(id=bins.index + 1).to_csv(path.with_name(f"{path.stem}_abs.bed"), **TABS)
    (source.pixels()[:] + np.array([1, 1, 0])).to_csv(path, **TABS)


def _to_rao(source, path):
    (source.pixels()[:] * [source.binsize, source.binsize, 1]).astype({"count": float}).to_csv(path, **TABS)


def _to_numbered(source, path):
    source.pixels()[:].to_csv(path, **TABS)


def _to_dense(source, path):
    np.savetxt(path, source.matrix(balance=False)[:], fmt="%d", delimiter="\t")


def _to_pairs(source, path):
    pixels = source.pixels(join=True)[:]
    reads = pixels.loc[pixels.index.repeat(pixels["count"]), ["chrom1", "end1", "chrom2", "end2"]]
    with gzip.open(path, "wt", compresslevel=4) as file:
        file.write("## pairs format v1.0\n")
        file.writelines(f"#chromsize: {chrom} {size}\n" for chrom, size in source.chromsizes.items())
        file.write("#columns: readID chr1 pos1 chr2 pos2 strand1 strand2\n")
        reads.insert(0, "id", ".")
        reads.assign(strand1="+", strand2="-").to_csv(file, **TABS)


def _add_scaffolds(source, path):
    sizes = pd.concat([source.chromsizes, pd.Series(15_000, [f"scaffold{number}" for number in range(SCAFFOLDS)])])
    bins = cooler.binnify(sizes, source.binsize)
    added = np.arange(source.shape[0], len(bins))
    pixels = pd.concat([source.pixels()[:], pd.DataFrame({"bin1_id": added, "bin2_id": added, "count": 3})])
    cooler.create_cooler(str(path), bins, pixels)


FORMATS = {
    ".cool": (".cool", None),
    ".mcool": (".mcool", _to_mcool),
    ".hic": (".hic", _to_hic),
    f".cool with {SCAFFOLDS:,} scaffolds": (".scaffolds.cool", _add_scaffolds),
    "HiC-Pro": (".matrix", _to_hicpro),
    "Rao triplets": (".RAWobserved", _to_rao),
    "Bin-index triplets": (".triplets.txt", _to_numbered),
    "Dense text": (".dense.txt", _to_dense),
    ".pairs.gz": (".pairs.gz", _to_pairs),
}


class Inputs:
    def __init__(self, directory):
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)

    def _get_or_create(self, name, make):
        path = self.directory / name
        marker_file = self.directory / f"{name}.done"
        if not marker_file.exists():
            print(f"Making {path}", file=sys.stderr)
            path.unlink(missing_ok=True)
            make(path)
            marker_file.touch()
        return path

    def get_genome(self, chroms="1-23", resolution=10_000, millions=200, seed=0, *, compartments=False):
        """Return a synthetic genome with domains, trans contacts, and weights for cooltools."""
        name = f"chr{chroms}_{resolution // 1000}kb_{millions}M_{seed}{'_compartments' * compartments}.cool"
        return self._get_or_create(
            name, lambda path: _write_genome(path, chroms, resolution, millions, seed, compartments)
        )

    def get_real_map(self, case):
        """Return a real map with the weights that cooltools needs."""

        def balance(path):
            shutil.copyfile(DATA / "maps" / path.name, path)
            cooler.balance_cooler(cooler.Cooler(str(path)), store=True)

        return self._get_or_create(f"{case}.cool", balance)

    def get_converted(self, cool, kind):
        suffix, convert = FORMATS[kind]
        return (
            self._get_or_create(cool.stem + suffix, lambda path: convert(cooler.Cooler(str(cool)), path))
            if convert
            else cool
        )

    def get_network(self, nodes):
        planted = 35 / (nodes / 10), 15 / (0.9 * nodes)
        options = {"nodes": nodes, "communities": 10, "planted": planted, "force": True}
        return (
            self._get_or_create(f"net{nodes}", lambda path: hiclear.simulate_network(output=path, **options))
            / "view_1.tsv"
        )

    def get_sites(self, cool, count=None):
        """Return random enhancers; by default, one for every 40 kb."""

        def write(path):
            bins = cooler.binnify(cooler.Cooler(str(cool)).chromsizes, 2000)[::2]  # neighbours would be one element
            bins.sample(count or len(bins) // 10, random_state=0).sort_index().assign(state="Enh").to_csv(path, **TABS)

        return self._get_or_create(f"{cool.stem}.sites{count or ''}.bed", write)

    def get_sheet(self, cool):
        table = pd.DataFrame({"sample": list("abc"), "map": cool.absolute()})
        return self._get_or_create(f"{cool.stem}.sheet.tsv", lambda path: table.to_csv(path, sep="\t", index=False))
