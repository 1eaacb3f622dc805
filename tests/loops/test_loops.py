"""`hiclear loops` on simulated maps."""

import logging
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import cooler
import numpy as np
import pandas as pd
import pytest
from bands import convert_band_to_sparse
from browsers import ReportPage, inject_error_listener, launch_browser
from scipy import sparse
from scipy.spatial import KDTree

import hiclear
from hiclear.analyses.denoise import denoiser
from hiclear.analyses.simulate_map.loops import add_loops
from hiclear.analyses.simulate_map.planting import plant_map
from hiclear.core.errors import InputError
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.model.pileups import compute_central_enrichment


@cache
def simulate(**options):
    return hiclear.simulate_map(**{"length": "20Mb", "depth": 3000, "loops": 0.6, "stripes": 0.3} | options)


def get_centers(table):
    return (table[["start1", "start2"]].to_numpy() + table[["end1", "end2"]].to_numpy()) / 2


def measure_errors(result, simulated):
    """Return the distance in bp from each call to the nearest planted loop."""
    return KDTree(get_centers(simulated.loops)).query(get_centers(result.loops), p=np.inf)[0]


def count_true_calls(result, simulated):
    return (measure_errors(result, simulated) <= 2 * result.run["parameters"]["resolution"]).sum()


def read_counts(contact_map):
    (band,) = read_bands(contact_map, "chr1", [BandShape(10_000, 300)])
    return band.values


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("loops")
    simulate().write(directory / "simulated")
    hiclear.call(directory / "simulated/map.cool", output=directory / "calls")
    hiclear.loops(directory / "simulated/map.cool", calls=directory / "calls", output=directory / "out")
    return directory


@pytest.mark.parametrize("resolution_bp", [10_000, 25_000])
def test_planted_loops_are_called_once_at_their_centres(resolution_bp):
    simulated = simulate(resolution=resolution_bp, depth=8000, length="40Mb")
    result = hiclear.loops(simulated.map, fdr=0.05)
    assert count_true_calls(result, simulated) > 0.7 * len(simulated.loops)
    assert count_true_calls(result, simulated) > 0.85 * len(result.loops)
    assert np.median(measure_errors(result, simulated)) < 0.3 * resolution_bp
    assert not KDTree(get_centers(result.loops)).query_pairs(1.5 * resolution_bp, p=np.inf)


@pytest.mark.parametrize("depth", [200, 2000, 30_000])
def test_corners_stripes_and_gaps_are_no_loops(depth):
    result = hiclear.loops(simulate(loops=0, stripes=0.5, depth=depth).map)
    assert result.loops.empty
    assert "No loop is significant" in result.summary()[1]


def test_more_reads_give_more_loops_and_a_higher_sensitivity():
    simulations = [simulate(depth=depth) for depth in (300, 1000, 3000)]
    results = [hiclear.loops(simulated.map) for simulated in simulations]
    assert (np.diff(list(map(count_true_calls, results, simulations, strict=True))) > 0).all()
    assert (np.diff([result.run["completeness"] for result in results]) > 0).all()


def test_clear_spots_are_called_far_from_any_domain():
    rng = np.random.default_rng(0)
    planted = plant_map(1200, sizes_bins=(20, 60), contacts=1200 * 100_000, gaps=False)
    anchors = np.arange(50, 1000, 50)[:, None] + [0, 170]
    counts = rng.poisson(add_loops(planted, anchors, 10_000, rng).mean)
    loops = hiclear.loops(convert_band_to_sparse(counts), resolution=10_000).loops
    assert (KDTree(get_centers(loops)).query((anchors + 0.5) * 10_000, p=np.inf)[0] < 15_000).mean() > 0.8


def test_a_balanced_map_gives_the_same_loops():
    counts = convert_band_to_sparse(read_counts(simulate().map)).tocsr().astype(float)
    weights = sparse.diags_array(1 / np.sqrt(1 + np.ravel(counts.sum(axis=0)) + np.ravel(counts.sum(axis=1))))
    result = hiclear.loops(weights @ counts @ weights, resolution=10_000)
    assert count_true_calls(result, simulate()) >= 0.9 * count_true_calls(hiclear.loops(simulate().map), simulate())


def test_replicates_are_fused():
    replicates = [simulate(depth=300, replicate=number) for number in (1, 2, 3)]
    fused = hiclear.loops([replicate.map for replicate in replicates])
    single = hiclear.loops(replicates[0].map)
    assert count_true_calls(fused, replicates[0]) > 1.3 * count_true_calls(single, replicates[0])


def test_links_help_as_far_as_the_map_supports_them():
    simulated = simulate(depth=300, length="40Mb")
    plain = hiclear.loops(simulated.map)
    linked = hiclear.loops(simulated.map, links=simulated.loops)
    assert count_true_calls(linked, simulated) > 1.3 * count_true_calls(plain, simulated)
    assert linked.run["parameters"]["link_odds_ratio"] > 5
    assert hiclear.loops(simulate(loops=0, depth=2000, length="40Mb").map, links=simulated.loops).loops.empty


@pytest.mark.parametrize(
    ("options", "expected_bp"),
    [
        ({"resolution": 1000, "length": "3Mb", "smallest": "15kb", "largest": "90kb"}, {1000, 2000}),
        ({"resolution": 5000, "length": "10Mb", "depth": 100}, {10_000}),
        ({"depth": 60}, {20_000}),
    ],
    ids=["narrow spots", "fine bins with low coverage", "very low coverage"],
)
def test_the_resolution_follows_the_data(options, expected_bp):
    assert hiclear.loops(simulate(**options).map).run["parameters"]["resolution"] in expected_bp


def test_coarse_bins_get_one_line_with_the_remedy(cli, directory, tmp_path):
    process = cli("loops", directory / "simulated/map.cool", "-r", "100kb", "-o", tmp_path / "out")
    (line,) = process.output.splitlines()
    assert process.exit_code == 1
    assert "100 kb are too coarse for loops; use a resolution of 25 kb or finer" in line


@pytest.mark.parametrize(
    ("depth", "remedy"), [(2, "loops need about 150"), (15, "times the reads at 20 kb"), (70, "use bins of 20 kb")]
)
def test_low_coverage_is_explained(depth, remedy):
    result = hiclear.loops(simulate(depth=depth, loops=0).map, resolution=10_000)
    assert result.loops.empty
    assert remedy in " ".join(result.summary())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reach": "30kb"}, "--reach must be at least 100 kb"),
        ({"fdr": 0}, "fdr must be"),
        ({"links": "a.bedpe", "loop_list": "b.bedpe"}, "give one of the two"),
    ],
)
def test_bad_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        hiclear.loops(simulate().map, **options)


def test_a_chromosome_with_too_few_reads_is_skipped(tmp_path):
    bands = {"chr1": read_counts(simulate().map), "chr2": read_counts(simulate(depth=15).map)}
    pixels = sparse.block_diag([sparse.triu(convert_band_to_sparse(band)) for band in bands.values()]).tocsr().tocoo()
    table = pd.DataFrame({"bin1_id": pixels.row, "bin2_id": pixels.col, "count": pixels.data.astype(int)})
    bins = cooler.binnify(pd.Series(dict.fromkeys(bands, 20_000_000)), 10_000)
    cooler.create_cooler(str(tmp_path / "map.cool"), bins, table)
    result = hiclear.loops(tmp_path / "map.cool", resolution=10_000)
    assert set(result.loops["chrom"]) == {"chr1"}
    assert "loops need about 150" in result.run["chromosomes"]["chr2"]["skipped"]


def test_a_short_chromosome_is_analysed():
    result = hiclear.loops(simulate(length="300kb", smallest="100kb", largest="150kb").map)
    assert result.run["chromosomes"]["chr1"]["usable_bins"] == 30


def test_fdr_region_and_reach_select_rows():
    loops = hiclear.loops(simulate().map).loops
    strict = hiclear.loops(simulate().map, fdr=0.01, region="chr1:5Mb-15Mb").loops
    expected = loops.query("q_value <= 0.01 and start1 + 5000 >= 5e6 and end2 - 5000 <= 15e6")
    assert 0 < len(strict) < len(loops)
    pd.testing.assert_frame_equal(strict, expected.reset_index(drop=True))
    assert np.diff(get_centers(hiclear.loops(simulate().map, reach="300kb").loops)).max() <= 310_000


def test_worker_processes_give_the_same_table():
    simulated = simulate(chromosomes=2, length="8Mb")
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        remote = hiclear.loops(simulated.map, executor=executor).loops
    assert set(remote["chrom"]) == {"chr1", "chr2"}
    pd.testing.assert_frame_equal(remote, hiclear.loops(simulated.map, processes=2).loops)


def test_listed_loops_are_measured(directory):
    planted = simulate().loops
    shifted = planted.assign(**{name: planted[name] + 70_000 for name in ("start1", "end1", "start2", "end2")})
    too_long = planted[:1].assign(start2=19_000_000, end2=19_010_000)
    result = hiclear.loops(simulate().map, loop_list=[planted, too_long])
    assert len(result.loops) == len(planted) + 1
    assert result.loops["q_value"].isna().sum() == 1
    assert (result.loops["q_value"] < 0.05).mean() > 0.7
    assert "1 of them cannot be tested" in result.summary()[1]
    control = hiclear.loops(simulate().map, loop_list=shifted).loops
    assert (control["q_value"] < 0.05).mean() < 0.1
    assert control["enrichment"].median() < 1.2 < 1.8 < result.loops["enrichment"].median()
    assert hiclear.loops(simulate().map, loop_list=directory / "out/loops.tsv").loops["enrichment"].min() > 1


def test_loops_name_the_domains_that_they_close(directory):
    result = hiclear.load(directory / "out")
    closing = result.loops.query("domain != '.'")
    domains = hiclear.load(directory / "calls").domains.set_index("name").loc[closing["domain"], ["start", "end"]]
    assert 0.4 * len(result.loops) < len(closing) < len(result.loops)
    assert abs(get_centers(closing) - domains.to_numpy()).max() <= 25_000
    assert f"{len(closing)} loops join the two boundaries" in " ".join(result.summary())


def test_the_bedpe_has_the_anchors_of_the_table(directory):
    table = pd.read_csv(directory / "out/loops.tsv", sep="\t")
    bedpe = pd.read_csv(directory / "out/loops.bedpe", sep="\t")
    assert list(table)[:7] == ["chrom", "start1", "end1", "start2", "end2", "enrichment", "q_value"]
    np.testing.assert_array_equal(bedpe[["x1", "x2", "y1", "y2"]], table.iloc[:, 1:5])


@pytest.mark.parametrize("square", [False, True])
def test_plot_circles_each_loop(directory, square):
    centers = get_centers(hiclear.load(directory / "out").loops)
    figure = hiclear.plot(directory / "out", region="chr1:0-4Mb", square=square)
    circles = next(line for line in figure.axes[0].lines if line.get_marker() == "o")
    first, second = centers[centers[:, 0] < 4e6].T
    expected = (second, first) if square else ((first + second) / 2, second - first)
    np.testing.assert_allclose(circles.get_data(), expected)


def test_the_pileup_gives_the_enrichment(directory, caplog):
    with caplog.at_level(logging.INFO, "hiclear"):
        figure = hiclear.plot(simulate().map, average=directory / "simulated/true_loops.bedpe")
    pileup = np.asarray(figure.axes[0].images[0].get_array())
    enrichment = figure.axes[0].texts[0].get_text().removeprefix("Enrichment ")
    assert pileup.shape == (21, 21)
    assert pileup[10, 10] == pileup.max()
    assert 2.5 < float(enrichment) < 6
    assert f"enrichment {enrichment}" in caplog.text
    with pytest.raises(InputError, match="none of the loops of --average is from 30 kb"):
        hiclear.plot(simulate().map, average=simulate().loops.eval("start2 = start1\nend2 = end1"))


def test_central_enrichment_ignores_stripes_and_unmeasured_pixels():
    pileup = np.full((21, 21), 2.0)
    pileup[10] = pileup[:, 10] = 6
    pileup[-1, 0] = np.nan
    assert compute_central_enrichment(pileup) == 3


def test_the_report_s_table_leads_to_each_circle(directory, tmp_path):
    page = inject_error_listener(hiclear.report(directory / "out", output=tmp_path / "report.html"))
    with launch_browser("chromium") as driver:
        browser = ReportPage(driver).open(page)
        assert browser.find_all(".marks.circle .mark")
        browser["#loops tbody a, #loops tbody button"].click()
        browser.wait_for_draw()
        assert "Enrichment" in browser["#tooltip"].text
        assert len(browser.find_all(".mark.selected")) == 1
        assert browser.errors == []


def test_denoise_keeps_called_loops(monkeypatch):
    contact_map = simulate(depth=1000).map
    rows, columns = (get_centers(hiclear.loops(contact_map).loops) // 10_000).astype(int).T

    def measure_retained_fraction():
        estimates = read_counts(hiclear.denoise(contact_map, reach="1Mb").map)
        return estimates[rows, columns - rows].sum() / read_counts(contact_map)[rows, columns - rows].sum()

    retained_fraction = measure_retained_fraction()
    monkeypatch.setattr(denoiser, "restore_loops", lambda *_: None)
    assert 0.97 < retained_fraction < 1.03
    assert measure_retained_fraction() < retained_fraction - 0.04


def test_simulated_loops_change_no_domain_and_need_domains():
    pd.testing.assert_frame_equal(simulate().domains, simulate(loops=0, stripes=0).domains)
    assert simulate(loops=0, stripes=0).loops is None
    with pytest.raises(InputError, match="no domains to hold loops"):
        simulate(flat=True)
