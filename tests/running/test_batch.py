import json
import shutil

import numpy as np
import pandas as pd
import pytest
from bands import convert_band_to_dense
from faults import FaultWhileReading, read_contents, read_tables
from text_maps import write_cool, write_hicpro

import hiclear
from hiclear.analyses.simulate_map.planting import plant_map
from hiclear.core.errors import OutputError


def read_summary(directory):
    return pd.read_csv(directory / "summary.tsv", sep="\t", dtype=str, keep_default_na=False).set_index("sample")


def build_sheet(**maps):
    return pd.DataFrame({"sample": list(maps), "map": list(maps.values())})


@pytest.fixture
def sheet(genome, tmp_path):
    shutil.copy(genome.map, tmp_path / "a.cool")
    half = np.random.default_rng(0).binomial(genome.upper, 0.5)
    for name, reads in {"b.cool": half, "c.cool": genome.upper - half}.items():
        write_cool(tmp_path, reads, genome.bins, name=name)
    (tmp_path / "cut.cool").write_bytes(genome.map.read_bytes()[:5000])
    (tmp_path / "links.bedpe").write_text("A\t200000\t201000\tA\t400000\t401000\n")
    rows = ["sample,map,links", "cut,cut.cool,", "pair,c.cool,links.bedpe", "lone,a.cool,", "pair,b.cool,"]
    (tmp_path / "sheet.csv").write_text("\n".join(rows))
    return tmp_path / "sheet.csv"


@pytest.mark.parametrize("where", ["here", "dask"])
def test_each_sample_is_what_call_gives_and_a_bad_one_stops_no_other(genome, sheet, cli, tmp_path, request, where):
    options = ["-p", 2] if where == "here" else ["--scheduler", request.getfixturevalue("cluster").scheduler.address]
    process = cli("batch", sheet, "-o", tmp_path / "out", *options)
    assert process.exit_code == 1 and "2 of 3 samples done" in process.output and "cut.cool" in process.output
    maps = [tmp_path / "c.cool", tmp_path / "b.cool"]
    fused = hiclear.call(maps, links=tmp_path / "links.bedpe", output=tmp_path / "fused", processes=1)
    assert read_tables(tmp_path / "out/lone") == read_tables(genome.serial) != read_tables(tmp_path / "fused")
    assert read_tables(tmp_path / "out/pair") == read_tables(tmp_path / "fused")
    assert json.loads((tmp_path / "out/pair/run.json").read_text())["chromosomes"]["chrA"]["links"] == 1
    rows = read_summary(tmp_path / "out")
    assert list(rows["status"].items()) == [("cut", "failed"), ("pair", "done"), ("lone", "done")]
    assert rows.loc["pair", "boundaries":"resolution"].tolist() == [
        str(count) for count in (len(fused.boundaries), len(fused.domains), 20_000)
    ]
    assert "incomplete" in rows.loc["cut", "message"] and not (tmp_path / "out/cut").exists()


def test_a_second_run_does_only_what_is_left(genome, sheet, cli, tmp_path):
    cli("batch", sheet, "-o", tmp_path / "out")
    first = (tmp_path / "out/lone/run.json").stat().st_mtime_ns
    shutil.copy(genome.map, tmp_path / "cut.cool")
    assert cli("batch", sheet, "-o", tmp_path / "out").exit_code == 0
    assert set(read_summary(tmp_path / "out")["status"]) == {"done"}
    assert read_tables(tmp_path / "out/cut") == read_tables(genome.serial)
    assert (tmp_path / "out/lone/run.json").stat().st_mtime_ns == first


@pytest.mark.parametrize("change", ["option", "map"])
def test_a_result_of_other_settings_is_neither_reused_nor_replaced_without_force(genome, tmp_path, change):
    samples = build_sheet(one=write_cool(tmp_path, genome.upper, genome.bins))
    output_directory = tmp_path / "out"
    hiclear.batch(samples, output_directory)
    before = read_contents(output_directory / "one")
    options = {"chrom": "chrB"} if change == "option" else {}
    if change == "map":
        write_cool(tmp_path, genome.upper // 2, genome.bins)
    (message,) = hiclear.batch(samples, output_directory, **options).failed["message"]
    assert (
        "other inputs or options" in message
        and "--force" in message
        and read_contents(output_directory / "one") == before
    )
    assert hiclear.batch(samples, output_directory, force=True, **options).failed.empty
    assert read_tables(output_directory / "one") != read_tables(genome.serial)


def test_names_stay_text_and_inside_the_directory(genome, tmp_path):
    names = ["../escape", "=1+1", "summary.tsv"]
    result = hiclear.batch(build_sheet(**dict.fromkeys(names, genome.map)), tmp_path / "out", chrom="chrC")
    assert result.summary["status"].tolist() == ["failed", "done", "failed"]
    assert read_summary(tmp_path / "out").index.tolist() == ["../escape", "'=1+1", "summary.tsv"]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_someone_else_s_summary_is_kept(genome, tmp_path):
    (tmp_path / "summary.tsv").write_text("mine")
    with pytest.raises(OutputError, match="is no earlier result"):
        hiclear.batch(build_sheet(one=genome.map), tmp_path, force=True)
    assert read_contents(tmp_path) == {"summary.tsv": b"mine"}


def test_a_sample_that_kills_every_worker_stops_no_other(genome, dedicated_cluster, tmp_path):
    fatal_map = shutil.copy(genome.map, tmp_path / "deadly.cool")
    dedicated_cluster.register_worker_callbacks(FaultWhileReading(fatal_map.name))
    samples = build_sheet(deadly=fatal_map, sound=genome.map)
    result = hiclear.batch(samples, tmp_path / "out", scheduler=dedicated_cluster.scheduler.address)
    assert result.summary["status"].tolist() == ["failed", "done"]
    assert "a worker died" in result.summary["message"][0]
    assert read_tables(tmp_path / "out/sound") == read_tables(genome.serial)


def test_a_changed_table_of_bins_is_a_changed_input(genome, tmp_path):
    samples = build_sheet(one=write_hicpro(tmp_path, genome.upper, genome.bins))
    assert hiclear.batch(samples, tmp_path / "out").failed.empty
    (bins,) = tmp_path.glob("*.bed")
    bins.write_text(bins.read_text().replace("chrA", "chrZ"))
    (message,) = hiclear.batch(samples, tmp_path / "out").failed["message"]
    assert "other inputs" in message


def test_the_remedy_for_a_stale_result_keeps_a_map_in_its_directory(genome, tmp_path):
    (tmp_path / "one").mkdir()
    samples = build_sheet(one=shutil.copy(genome.map, tmp_path / "one/map.cool"))
    hiclear.batch(samples, tmp_path)
    (message,) = hiclear.batch(samples, tmp_path, chrom="chrB").failed["message"]
    assert "delete only its run.json" in message and "remove" not in message
    (tmp_path / "one/run.json").unlink()
    assert hiclear.batch(samples, tmp_path, chrom="chrB").failed.empty
    assert set(hiclear.load(tmp_path / "one").boundaries["chrom"]) == {"chrB"}
    assert (tmp_path / "one/map.cool").read_bytes() == genome.map.read_bytes()


def test_a_moved_project_resumes_and_a_lost_file_is_made_again(genome, tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(genome.map, tmp_path / "old/a.cool")
    (tmp_path / "old/sheet.csv").write_text("sample,map\nkept,a.cool\nlost,a.cool\n")
    hiclear.batch(tmp_path / "old/sheet.csv", tmp_path / "old/out")
    new = (tmp_path / "old").rename(tmp_path / "new")
    (new / "out/lost/domains.bed").unlink()
    before = read_contents(new / "out/kept")
    assert hiclear.batch(new / "sheet.csv", new / "out").failed.empty
    assert read_contents(new / "out/kept") == before and read_tables(new / "out/lost") == read_tables(genome.serial)


def test_a_sample_with_every_chromosome_skipped_has_failed_and_the_summary_loads(genome, tmp_path):
    empty = write_cool(tmp_path, np.eye(len(genome.bins), k=300, dtype=int), genome.bins)
    result = hiclear.batch(build_sheet(**{"empty": empty, "-dox": genome.map}), tmp_path / "out")
    assert result.summary["status"].tolist() == ["failed", "done"]
    assert "every chromosome was skipped" in result.summary["message"][0]
    pd.testing.assert_frame_equal(hiclear.load(tmp_path / "out").summary, result.summary)


def test_a_bin_table_can_be_given_and_is_an_input(genome, cli, tmp_path):
    build_sheet(one=write_hicpro(tmp_path, genome.upper, genome.bins)).to_csv(tmp_path / "sheet.csv", index=False)
    (default_table,) = tmp_path.glob("*.bed")
    bin_table = default_table.rename(tmp_path / "other_name.txt")
    arguments = "batch", tmp_path / "sheet.csv", "--bins", bin_table, "-o", tmp_path / "out"
    assert cli(*arguments).exit_code == 0
    assert hiclear.load(tmp_path / "out/one").boundaries.equals(genome.result.boundaries)
    bin_table.write_text(bin_table.read_text().replace("chrA", "chrZ"))
    assert "other inputs" in cli(*arguments).output


def write_planted_map(directory, name, sizes_bins, bin_bp=10_000):
    counts = plant_map(800, sizes_bins=sizes_bins, contacts=800 * 1000, gaps=False).counts[:, :100]
    starts = np.arange(800) * bin_bp
    bins = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + bin_bp})
    return write_cool(directory, convert_band_to_dense(counts), bins, name=f"{name}.cool")


def read_kernels(result):
    return [hiclear.load(result.directory / name).run["parameters"]["kernel"] for name in result.summary["sample"]]


def test_all_samples_get_one_bandwidth_whichever_were_finished_before(tmp_path):
    maps = {
        name: write_planted_map(tmp_path, name, sizes) for name, sizes in {"large": (20, 80), "small": (4, 9)}.items()
    }
    output_directory = tmp_path / "out"
    assert read_kernels(hiclear.batch(build_sheet(large=maps["large"]), output_directory)) == [25_000]
    result = hiclear.batch(build_sheet(**maps), output_directory)
    small_kernel_bp = hiclear.call(maps["small"]).run["parameters"]["kernel"]
    assert read_kernels(result) == [small_kernel_bp] * 2 != [25_000] * 2
    assert "not its own 25 kb" in result.summary["message"][0]
    hiclear.call(maps["large"], kernel=small_kernel_bp, output=tmp_path / "alone")
    assert read_tables(output_directory / "large") == read_tables(tmp_path / "alone")

    before = read_contents(output_directory / "large")
    assert hiclear.batch(build_sheet(**maps), output_directory).summary.equals(result.summary)
    assert read_contents(output_directory / "large") == before
    assert read_kernels(hiclear.batch(build_sheet(**maps, third=maps["large"]), output_directory)) == [25_000] * 3


def test_the_bandwidth_suits_the_coarsest_sample(tmp_path):
    fine = write_planted_map(tmp_path, "fine", (20, 80))
    coarse = write_planted_map(tmp_path, "coarse", (5, 20), 100_000)
    result = hiclear.batch(build_sheet(fine=fine, coarse=coarse), tmp_path / "out")
    assert result.failed.empty
    assert read_kernels(result) == [50_000] * 2


def test_loops_are_added_to_finished_samples_and_kept(cli, tmp_path):
    hiclear.simulate_map(length="8Mb", depth=3000, loops=0.5, output=tmp_path / "simulated")
    (tmp_path / "sheet.csv").write_text("sample,map\none,simulated/map.cool\n")
    (tmp_path / "peaks.bed").write_text("chr1\t499000\t501000\tpeak\n")
    arguments = "batch", tmp_path / "sheet.csv", "--annotate", tmp_path / "peaks.bed", "-o", tmp_path / "out"
    run_files = [tmp_path / "out/one/run.json", tmp_path / "out/one/loops/run.json"]
    assert cli(*arguments).exit_code == 0
    assert not run_files[1].exists()
    modification_times = [run_files[0].stat().st_mtime_ns]
    assert cli(*arguments, "--loops").exit_code == 0
    modification_times.append(run_files[1].stat().st_mtime_ns)
    assert cli(*arguments, "--loops").exit_code == 0
    assert [path.stat().st_mtime_ns for path in run_files] == modification_times

    expected = hiclear.loops(
        tmp_path / "simulated/map.cool", calls=tmp_path / "out/one", annotate=tmp_path / "peaks.bed"
    )
    assert len(expected.loops) > 1
    assert hiclear.load(tmp_path / "out/one/loops").loops["start1"].equals(expected.loops["start1"])
    assert read_summary(tmp_path / "out")["message"].tolist() == [f"{len(expected.loops)} loops"]
    assert set(hiclear.load(tmp_path / "out/one").boundary_features["features"]) == {"peak"}
