"""Time and memory of every command and format, beside other tools:  python benchmarks/speed.py [TABLE...]"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

from markdown_tables import print_heading, print_row
from speed_inputs import FORMATS, Inputs, get_phase_track
from stopwatch import HICLEAR, Cost, Job, measure_medians, time_command, time_statement

READ_PIXELS = """with h5py.File({0!r}) as file:
    for column in file["pixels/bin2_id"], file["pixels/count"]:
        for start in range(0, len(column), 10**7):
            column[start : start + 10**7]"""
FETCH_BAND = """file = hictkpy.File({0!r}, 10_000)
for chrom in file.chromosomes():
    file.fetch(chrom, diagonal_band_width=401).to_arrow()"""
READ_BANDS = """source = open_map({0!r}, resolution=10_000)
for chrom in (chrom for chrom, size in source.chromsizes.items() if size > 100_000):
    read_bands(source, chrom, [BandShape(10_000, 400)])"""
OUR_READER = "from hiclear.io.maps.bands import BandShape, read_bands\nfrom hiclear.io.maps.opening import open_map\n"
LOAD_PIXELS = "import cooler\nsource = cooler.Cooler({0!r})\nbins, pixels = source.bins()[:], source.pixels()[:]"
WRITE_PIXELS = """chunks = (pixels[start : start + 10**7] for start in range(0, len(pixels), 10**7))
quickest = dict(boundscheck=False, triucheck=False, dupcheck=False, h5opts=dict(compression_opts=1))
cooler.create_cooler({0!r}, bins, chunks, dtypes={{"count": "float32"}}, ordered=True, **quickest)"""
PARSE_WITH_PANDAS = "pandas.read_csv({0!r}, sep='\\t', header=None, skiprows={1})"
PARSE_WITH_PYARROW = """reading = csv.ReadOptions(autogenerate_column_names=True, skip_rows={1}, block_size=2**24)
csv.read_csv({0!r}, reading, csv.ParseOptions(delimiter='\\t'))"""
PAIRS_HEADER_LINES = 3  # of a file with one chromosome

TABLES = []


def register_table(method):
    TABLES.append(method.__name__.removeprefix("print_"))
    return method


class Tables:
    def __init__(self, options, temporary_directory):
        self.inputs = Inputs(options.work)
        self.temporary_directory = temporary_directory
        self.peer = options.cooltools
        self.measure_medians = partial(measure_medians, options.repeats)
        self.only = options.only
        self.small = self.inputs.get_genome("21", millions=1, seed=3)
        self.create_call_job(self.small).time_process()  # fills the compile cache

    def create_call_job(self, path, processes=1, **options):
        return Job("call", path, output=self.temporary_directory / "call", processes=processes, **options)

    def create_compartments_job(self, path, **options):
        return Job(
            "compartments",
            path,
            phase=get_phase_track(path),
            output=self.temporary_directory / "compartments",
            **options,
        )

    def create_insulation_timer(self, path, processes, timeout_seconds=None):
        # cooltools cannot read the default of --ignore-diags from the weights that cooler 0.12 stores.
        options = (
            "--threshold",
            "Li",
            "--ignore-diags",
            2,
            "-p",
            processes,
            "-o",
            self.temporary_directory / "insulation.tsv",
        )
        return partial(time_command, self.peer, "insulation", path, 100_000, *options, timeout_seconds=timeout_seconds)

    def _compare_with_cooltools(self, name, path, processes=1, timeout_seconds=None, **options):
        job = self.create_call_job(path, processes, **options)
        peer_cost, own_cost, api, floor = self.measure_medians(
            self.create_insulation_timer(path, processes, timeout_seconds),
            job.time_process,
            partial(job.time_api, self.create_call_job(self.small)),
            partial(time_statement, READ_PIXELS.format(str(path)), "import h5py"),
        )
        ratio = peer_cost.format_ratio(own_cost)
        if timeout_seconds and peer_cost.seconds >= timeout_seconds:
            peer_cost = f"stopped at {timeout_seconds} s"
            ratio = f"over {ratio}"
        print_row(name, processes, peer_cost, own_cost, ratio, api.formatted_time, floor.formatted_time)

    def _print_peer_heading(self):
        print_heading("Map", "Cores", "cooltools", "`hiclear call`", "Faster by", "API", "h5py's read of the pixels")

    @register_table
    def print_cooltools(self):
        self._print_peer_heading()
        for processes in (1, 2):
            self._compare_with_cooltools(
                "Genome, 10 kb, 200 M contacts", self.inputs.get_genome(), processes, resolution="10kb"
            )

    @register_table
    def print_other_maps(self):
        self._print_peer_heading()
        genome = self.inputs.get_genome
        self._compare_with_cooltools("Genome, 25 kb, 20 M", genome(resolution=25_000, millions=20, seed=1))
        self._compare_with_cooltools("chr17 to chr22, 5 kb, 80 M", genome("17-22", 5000, 80, seed=2))
        self._compare_with_cooltools("Real chr20, 25 kb", self.inputs.get_real_map("gm12878_chr20_25kb"))
        self._compare_with_cooltools("Real chr21, 10 kb", self.inputs.get_real_map("gm12878_chr21_10kb"))

    @register_table
    def print_fine(self):
        self._print_peer_heading()
        self._compare_with_cooltools(
            "chr1, 1 kb, 100 M", self.inputs.get_genome("1", 1000, 100), timeout_seconds=60, resolution="1kb"
        )

    def _compare_jobs(self, first, second, warm_ups):
        """A row for the command line and one for the API, each with the ratio of the first job to the second."""
        apis = (partial(job.time_api, warm_up) for job, warm_up in zip((first, second), warm_ups, strict=True))
        one, other, one_api, other_api = self.measure_medians(first.time_process, second.time_process, *apis)
        print_row("Process", one, other, one.format_ratio(other))
        print_row("API", one_api.formatted_time, other_api.formatted_time, one_api.format_ratio(other_api))

    @register_table
    def print_hic(self):
        print_heading("`call` on the genome, two cores", ".hic", ".cool", "Ratio")
        cool = self.inputs.get_genome()
        hic, small_hic = (self.inputs.get_converted(path, ".hic") for path in (cool, self.small))
        self._compare_jobs(
            self.create_call_job(hic, 2),
            self.create_call_job(cool, 2),
            [self.create_call_job(small_hic), self.create_call_job(self.small)],
        )
        setup = "import pyarrow\nfrom hiclear.io.maps.hictk_helper import hictkpy"
        (fetch,) = self.measure_medians(partial(time_statement, FETCH_BAND.format(str(hic)), setup))
        print_row("hictkpy's fetch of a 4 Mb band alone, one core", fetch.formatted_time, "", "")

    @register_table
    def print_cores(self):
        print_heading("`call` on chr1 at 10 kb, 16 M contacts", "One core", "Two cores", "Faster by")
        chromosome = self.inputs.get_genome("1", millions=16, seed=5)
        self._compare_jobs(
            self.create_call_job(chromosome),
            self.create_call_job(chromosome, 2),
            [self.create_call_job(self.small)] * 2,
        )

    @register_table
    def print_denoise(self):
        print_heading("`denoise` on chr17 to chr22 at 10 kb, two cores", "To .hic", "To .cool", "Ratio")
        source = self.inputs.get_genome("17-22", millions=25, seed=7)
        written = self.temporary_directory / "denoised.cool"
        jobs, warm_ups = (
            [Job("denoise", path, output=written.with_suffix(end), processes=2) for end in (".hic", ".cool")]
            for path in (source, self.small)
        )
        self._compare_jobs(*jobs, warm_ups)
        write = WRITE_PIXELS.format(str(self.temporary_directory / "rewritten.cool")), LOAD_PIXELS.format(str(written))
        print_row(
            "cooler's writing of the same pixels alone",
            "",
            self.measure_medians(partial(time_statement, *write))[0].formatted_time,
            "",
        )

    @register_table
    def print_elements(self):
        print_heading(
            "65,000 elements on chr1 to chr12", "`cooltools insulation`", "`hiclear elements`", "Ratio", "API"
        )
        source = self.inputs.get_genome("1-12", millions=140, seed=8)
        output = self.temporary_directory / "elements"
        warm_up = Job("elements", self.small, states=self.inputs.get_sites(self.small), output=output)
        for cores in (1, 2):
            job = Job("elements", source, states=self.inputs.get_sites(source, 65_000), output=output, processes=cores)
            peer_cost, own_cost, api = self.measure_medians(
                self.create_insulation_timer(source, cores), job.time_process, partial(job.time_api, warm_up)
            )
            print_row(
                f"{cores} core{'s' * (cores > 1)}",
                peer_cost,
                own_cost,
                own_cost.format_ratio(peer_cost),
                api.formatted_time,
            )

    @register_table
    def print_compare(self):
        print_heading("Two genomes at 10 kb, two cores", "`compare`", "Their two `call` runs", "Ratio")
        pair = (self.inputs.get_genome(), self.inputs.get_genome(seed=1))
        output = self.temporary_directory / "compare"
        jobs = (
            Job("compare", a=pair[0], b=pair[1], output=output, processes=2),
            *(self.create_call_job(path, 2) for path in pair),
        )
        small = Job("compare", a=self.small, b=self.inputs.get_genome("21", millions=1, seed=4), output=output)
        apis = (
            partial(jobs[0].time_api, small),
            *(partial(job.time_api, self.create_call_job(self.small)) for job in jobs[1:]),
        )
        for way, measures in {"Process": [job.time_process for job in jobs], "API": apis}.items():
            own_cost, first, second = self.measure_medians(*measures)
            calls = Cost(first.seconds + second.seconds, max(first.megabytes, second.megabytes))
            print_row(way, own_cost, calls, own_cost.format_ratio(calls))

    @register_table
    def print_compartments(self):
        print_heading("Map", "Cores", "`cooltools eigs-cis`", "`hiclear compartments`", "Faster by", "API")
        genome = partial(self.inputs.get_genome, compartments=True)
        warm_up = self.create_compartments_job(genome("20-21", millions=8))
        for name, path, resolution in (
            ("Genome, 100 kb, 200 M contacts", genome(resolution=100_000), "100kb"),
            ("chr15 to chr22, 25 kb, 120 M", genome("15-22", 25_000, 120), "25kb"),
        ):
            jobs = [self.create_compartments_job(path, resolution=resolution, processes=n) for n in (1, 2)]
            peer_cost, *own_cost = self.measure_medians(
                partial(
                    time_command, self.peer, "eigs-cis", path, "-o", self.temporary_directory / "eigs"
                ),  # it has no option for cores
                *(way for job in jobs for way in (job.time_process, partial(job.time_api, warm_up))),
            )
            for cores, process, api in zip((1, 2), own_cost[::2], own_cost[1::2], strict=True):
                print_row(name, cores, peer_cost, process, peer_cost.format_ratio(process), api.formatted_time)

    def _time_reading(self, path, warm_up):
        return time_statement(READ_BANDS.format(str(path)), OUR_READER + READ_BANDS.format(str(warm_up)))

    @register_table
    def print_text(self):
        print_heading(
            "Text", "pandas' parse", "pyarrow's parse", "Our reading", "Over the faster", "All of `call`, API"
        )
        for kind, cool, skipped in (
            (".pairs.gz", self.inputs.get_genome("4", millions=12, seed=4), PAIRS_HEADER_LINES),
            ("Dense text", self.inputs.get_genome("17", millions=6, seed=9), 0),
        ):
            path, small = (self.inputs.get_converted(source, kind) for source in (cool, self.small))
            by_pandas, by_pyarrow, own_cost, api = self.measure_medians(
                partial(time_statement, PARSE_WITH_PANDAS.format(str(path), skipped), "import pandas"),
                partial(time_statement, PARSE_WITH_PYARROW.format(str(path), skipped), "from pyarrow import csv"),
                partial(self._time_reading, path, small),
                partial(self.create_call_job(path, 2).time_api, self.create_call_job(small)),
            )
            print_row(
                kind,
                by_pandas,
                by_pyarrow,
                own_cost,
                own_cost.format_ratio(min(by_pandas, by_pyarrow)),
                api.formatted_time,
            )

    @register_table
    def print_formats(self):
        print_heading("`call` on chr17 at 10 kb, 6 M contacts, one core", "Process", "API", "Reading")
        for kind in FORMATS:
            cools = self.inputs.get_genome("17", millions=6, seed=9), self.small
            path, small = (self.inputs.get_converted(cool, kind) for cool in cools)
            job = self.create_call_job(path)
            ways = (
                job.time_process,
                partial(job.time_api, self.create_call_job(small)),
                partial(self._time_reading, path, small),
            )
            process, api, reading = self.measure_medians(*ways)
            print_row(kind, process, api.formatted_time, reading.formatted_time)

    def _create_jobs(self, cool, other, nodes, length):
        """In an order that makes each one's input first."""
        out = self.temporary_directory / cool.stem
        sites = self.inputs.get_sites(cool)
        out.mkdir(exist_ok=True)
        return {
            "call": Job("call", cool, output=out / "call"),
            "compare": Job("compare", a=cool, b=other, output=out / "compare"),
            "compartments": self.create_compartments_job(cool),
            "batch": Job("batch", self.inputs.get_sheet(cool), output=out / "batch"),
            "denoise": Job("denoise", cool, output=out / "map.cool"),
            "plot": Job("plot", out / "call", output=out / "figure.png"),
            "report": Job("report", out / "call", output=out / "report.html"),
            "evaluate": Job("evaluate", out / "call/domains.bed", reference=out / "call/domains.bed", ctcf=sites),
            "elements": Job("elements", cool, states=sites, output=out / "elements"),
            "network": Job("network", self.inputs.get_network(nodes), output=out / "network"),
            "simulate map": Job("simulate map", length=length, output=out / "map"),
            "simulate network": Job("simulate network", nodes=nodes // 10, output=out / "blocks"),
        }

    def _time_every_command(self, title, cool, nodes, length):
        """Once each, after a small run that fills the compile cache."""
        print_heading(f"{title}, two cores", "Process", "API")
        small = [self.inputs.get_genome("20-21", millions=8, seed=seed, compartments=True) for seed in (0, 1)]
        jobs = self._create_jobs(cool, self.inputs.get_genome(seed=1, compartments=True), nodes, length)
        for name, warm_up in self._create_jobs(*small, 2000, "46Mb").items():
            if not self.only or name in ("call", *self.only):
                api = jobs[name].time_api(warm_up)
                print_row(f"`{name}`", jobs[name].time_process(), api.formatted_time)

    @register_table
    def print_commands(self):
        self._time_every_command("Genome, 10 kb", self.inputs.get_genome(compartments=True), 20_000, "250Mb")

    @register_table
    def print_tenfold(self):
        self._time_every_command(
            "Ten times deeper", self.inputs.get_genome(millions=2000, compartments=True), 200_000, "2500Mb"
        )

    @register_table
    def print_start(self):
        print_heading("`hiclear --help`", "`hiclear demo`", "A small `call`", "The same as the first run after install")

        def time_first_run():
            with tempfile.TemporaryDirectory() as empty:
                return self.create_call_job(self.small).time_process(os.environ | {"NUMBA_CACHE_DIR": empty})

        demo = Job("demo", output=self.temporary_directory / "demo")
        print_row(
            *self.measure_medians(
                partial(time_command, HICLEAR, "--help"),
                demo.time_process,
                self.create_call_job(self.small).time_process,
                time_first_run,
            )
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--cooltools", default="cooltools", help="its executable")
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"), help="where the inputs are kept")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", action="append", help="a command to time in `commands` and `tenfold`, beside call")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}")
    with tempfile.TemporaryDirectory() as temporary_directory:
        tables = Tables(options, Path(temporary_directory))
        for name in options.tables or TABLES:
            getattr(tables, f"print_{name}")()


if __name__ == "__main__":
    main()
