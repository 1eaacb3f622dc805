"""Feed mutated text files to every reader. Any outcome other than a result or a `HiclearError` is a failure.

python fuzz/text_readers.py --seconds 60 --seed 0
"""

import argparse
import faulthandler
import gzip
import logging
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np

from hiclear import evaluate
from hiclear.core.errors import HiclearError
from hiclear.io.annotations.genes import read_gene_table, read_genes
from hiclear.io.annotations.intervals import read_intervals
from hiclear.io.annotations.links import read_links
from hiclear.io.maps.opening import open_map
from hiclear.io.networks.views import read_network
from hiclear.io.sheet import read_sheet

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import text_maps

MAX_MEMORY_BYTES = 3 * 2**30
CASE_TIMEOUT_SECONDS = 10
TOKENS = [
    *'\t\n\r ,;"#%:-|.\0\ufeff\x0c\x85²٣é',
    *("", "NA", "nan", "inf", "-1", "0", "0.5", "1e+05", "1e400", "1e-400", "99999999999", "1000000000000000", "True"),
    *("chr1", "!", "track a=b", "#chromsize: a 5", "#columns: chr1 pos1", "start", "9" * 400, "x" * 200_000),
]


def read_map(path, **options):
    contact_map = open_map(path, **options)
    resolution = contact_map.resolutions[0]
    for chrom, bins in contact_map.get_bin_ranges(resolution).items():
        if len(bins) < 10**6:
            assert len(contact_map.get_edges(chrom, resolution)) == len(bins) + 1
            for block in contact_map.read_rows(resolution, bins.start, bins.stop, None):
                assert (block.columns >= block.get_row_indices()).all() and not (block.values < 0).any()


def read_gene_models(path):
    read_genes(path, "1", (0, 5000), ["1"], map_name="the map")
    read_gene_table(path, ["1"], map_name="the map")


def generate_seed_files(directory):
    """Yield the name, the text and the reader of each valid input file."""
    upper = text_maps.make_random_upper(np.random.default_rng(0), 8)
    bins = text_maps.make_bin_table({"chr1": 8}, 10_000)
    for write in text_maps.SINGLE_CHROMOSOME_WRITERS + text_maps.GENOME_WIDE_WRITERS:
        path = write(directory, upper, bins)
        text = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
        yield path.name, text, read_map
    yield (
        "bins.bed",
        (directory / "sample_abs.bed").read_text(),
        lambda path: read_map(directory / "sample.matrix", bins=path),
    )
    yield "matrix.csv", (directory / "named.csv").read_text(), read_network
    layouts = {
        "a.bed": (read_intervals, "track name=a\n", "chr1\t{0}\t{1}\t7_Enh\n"),
        "arrowhead.txt": (read_intervals, "chr1 x1 x2 chr2 y1 y2 color\n", "1 {0} {1} 1 {0} {1} 255,0,0\n"),
        "a.bedpe": (read_links, "", "chr1,{0},{1},chr1,{1},{2},.,5.5\n"),
        "a.ibed": (read_links, "", "1\t{0}\t{1}\tA\t1\t{1}\t{2}\t.\t9\t5.5\n"),
        "edges.csv": (read_network, "source,target,weight\n", "n{0},n{1},0.{2}\n"),
        "edges.txt": (read_network, "# a network\n", "{0} {1}\n"),
        "a.mtx": (read_network, "%%MatrixMarket matrix coordinate real general\n9000 9000 8\n", "{0} {1} 0.{2}\n"),
        "washu.txt": (read_links, "", "chr1,{0},{1}\tchr1,{1},{2}\t5.5\n"),
        "merged_nodups.txt": (read_map, "", "0 1 {0} 0 16 1 {1} 1 60 50M ACGT 60 50M ACGT r r\n"),
        "scored.txt": (read_map, "", "0 1 {0} 0 16 1 {2}7 1 2.5\n"),
        "chr1_1-9Mb_1kb.txt": (read_map, "", "{0} {1} 4\n"),
        "sample_iced.matrix": (read_map, "", "1 1 0.{0}\n"),
        "loops.txt": (read_links, "chr1 fragmentMid1 chr2 fragmentMid2 contactCount q-value\n", "1 {0} 1 {1} 7 0.01\n"),
        "insulation.tsv": (evaluate, "chrom\tstart\tend\tis_boundary_500\n", "1\t{0}\t{1}\tTrue\n"),
        "topdom.domain": (evaluate, "", "1 1 {0} 2 {1} domain 500\n"),
        "cworld.txt": (evaluate, "header\tstart\tend\n", "b|hg19|chr1:{0}-{1}\t{0}\t{1}\n"),
        "a.gff": (evaluate, "", "1\tHiCExplorer\tboundary\t{0}\t{1}\t0.5\t.\t.\tID=B1\n"),
        "nodes.tsv": (evaluate, "node\tcommunity\n", "#n{0}\t1\n"),
        "sparse.tsv": (read_map, "chr\tregion1\tregion2\tIF\n", "1\t{0}\t{1}\t4\n"),
        "a.sif": (read_network, "", "{0} pp {1} {2}\n"),
        "two_mode.net": (read_network, "*Vertices 11 8\n*Matrix\n", "{0} {1} {2}\n"),
        "genes.gtf": (read_gene_models, "", '1\ts\texon\t{0}\t{1}\t.\t+\t.\tgene_id "g{0}"; transcript_id "t";\n'),
        "genes.gff3": (
            read_gene_models,
            "##gff-version 3\nNC_1\ts\tregion\t1\t9000\t.\t+\t.\tName=1;genome=chromosome\n",
            "NC_1\ts\tgene\t{0}\t{2}\t.\t+\t.\tID=g{0}\nNC_1\ts\tCDS\t{0}\t{1}\t.\t+\t0\tParent=g{0}\n",
        ),
        "genes.bed": (read_gene_models, "", "1\t{0}\t{2}\tg\t0\t+\t{0}\t{1}\t0\t2\t10,20,\t0,880,\n"),
        "tags.csv": (read_network, "source,target\n", "#n{0},#n{1}\n"),
    }
    for write in (nx.write_graphml, nx.write_gexf, nx.write_gml, nx.write_pajek, nx.write_edgelist):
        write(nx.karate_club_graph().subgraph(range(5)), directory / "graph")
        yield write.__name__, (directory / "graph").read_text(), read_network
    yield "sheet.csv", "sample,map,links\nwt,a.cool,a.bedpe\nwt,~/b.mcool::/c,\nko,c.hic,\n", read_sheet
    for name, (reader, header, row) in layouts.items():
        yield (
            name,
            header + "".join(row.format(start, start + 500, start + 900) for start in range(1, 8000, 1000)),
            reader,
        )


def mutate_text(text, rng):
    """Return `text` as bytes after random edits, and occasionally as corrupt gzip data."""
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        lines = text.split("\n")
        offset = rng.randrange(len(text) + 1)
        line_index = rng.randrange(len(lines))
        match rng.randrange(7):
            case 0:
                text = text[:offset] + rng.choice(TOKENS) + text[offset + rng.randrange(4) :]
            case 1:
                text = text[:offset]
            case 2:
                text = text.replace(rng.choice("\t,\n01 "), rng.choice(TOKENS[:-1]), rng.choice([1, 5, 500]))
            case 3:
                text = "\n".join([*lines[:line_index], rng.choice(lines), *lines[line_index:]])
            case 4:
                text = "\n".join(lines[:line_index] + lines[line_index + rng.randrange(1, 4) :])
            case _:
                separator = "\t" if "\t" in text else ","
                fields = lines[line_index].split(separator)
                fields[rng.randrange(len(fields))] = rng.choice(TOKENS)
                text = "\n".join([*lines[:line_index], separator.join(fields), *lines[line_index + 1 :]])
    data = text.encode()
    if rng.random() < 0.05:
        data = gzip.compress(data, mtime=0)
        offset = rng.randrange(300)
        data = data[:offset] + rng.randbytes(1) + data[offset + rng.choice([1, 10**6]) :]
    return data


def raise_timeout(*_):
    raise RuntimeError(f"the reader did not finish in {CASE_TIMEOUT_SECONDS} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGALRM, raise_timeout)
    directory = Path(tempfile.mkdtemp(prefix="hiclear-fuzz-"))
    rng = random.Random(options.seed)
    cases = list(generate_seed_files(directory))
    warnings.simplefilter("error")
    outcomes = Counter()
    failure_locations = set()
    (directory / "case").mkdir()
    (directory / "case/sample_abs.bed").write_bytes((directory / "sample_abs.bed").read_bytes())
    deadline = time.monotonic() + options.seconds
    while time.monotonic() < deadline:
        name, text, reader = rng.choice(cases)
        path = directory / "case" / name
        path.write_bytes(mutate_text(text, rng))
        if rng.random() >= 0.9:  # use the reader of another format
            reader = rng.choice(cases)[2]
        signal.alarm(CASE_TIMEOUT_SECONDS)
        try:
            reader(path)
            outcomes["read"] += 1
        except HiclearError:
            outcomes["rejected"] += 1
        except Exception as error:
            outcomes["failed"] += 1
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "hiclear" in frame.filename]
            location = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else ""
            if location not in failure_locations:
                failure_locations.add(location)
                saved_path = path.rename(directory / f"{len(failure_locations)}-{name}")
                print(f"{saved_path}: {location}: {error!r:.200}")
        signal.alarm(0)
    print(dict(outcomes), f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
    sys.exit(bool(failure_locations))


if __name__ == "__main__":
    main()
