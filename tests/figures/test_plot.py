import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from panels import get_axes_by_label, get_outlines, get_pixel, get_texts
from text_maps import make_bin_table, symmetrize_upper, write_cool, write_pairs, write_topdom

import hiclear
from hiclear.viz.scales import CONTACT_COLORMAP

LINKS = pd.DataFrame(
    [["1", 1_200_000, 1_220_000, "1", 1_500_000, 1_520_000], ["1", 0, 10, "1", 1_500_000, 1_520_000]],
    columns=["chrom1", "start1", "end1", "chrom2", "start2", "end2"],
)
PEAKS = pd.DataFrame({"chrom": "1", "start": [5, 1_300_000], "end": [200, 1_300_200]})


def test_pixels_are_drawn_at_their_coordinates(call_run, tmp_path):
    doubled = write_cool(tmp_path, 2.0 * call_run.upper, call_run.bins)
    options = {"region": "chr1:1Mb-3Mb", "balance": False, "denoised": doubled}
    raw, denoised = hiclear.plot(call_run.map, **options).axes[:2]
    square = hiclear.plot(call_run.map, square=True, **options).axes[0]
    for first_bin, second_bin in [(60, 61), (70, 75), (120, 123), (140, 148)]:
        first_bp = (first_bin + 0.5) * 20_000
        second_bp = (second_bin + 0.5) * 20_000
        count = call_run.upper[first_bin, second_bin]
        assert (
            get_pixel(raw, (first_bp + second_bp) / 2, second_bp - first_bp)
            == get_pixel(square, second_bp, first_bp)
            == count
        )
        assert (
            get_pixel(denoised, (first_bp + second_bp) / 2, second_bp - first_bp)
            == get_pixel(square, first_bp, second_bp)
            == 2 * count
        )


def test_bins_of_varying_size_are_drawn_to_scale(call_run, tmp_path):
    edges = np.cumsum([0, *[10_000, 30_000] * 20])
    bins = pd.DataFrame({"chrom": "c", "start": edges[:-1], "end": edges[1:]})
    ax = hiclear.plot(write_topdom(tmp_path, call_run.upper[:40, :40], bins), square=True, balance=False).axes[0]
    assert get_pixel(ax, edges[13] + 2000, edges[10] + 8000) == call_run.upper[10, 13]


def test_balancing_removes_a_bin_s_bias_and_greys_masked_bins(call_run):
    matrix = symmetrize_upper(call_run.upper[:300, :300]).astype(float)
    plain = hiclear.plot(matrix, resolution=20_000, region="c:1Mb-3Mb", square=True).axes[0]
    matrix[70] *= 4
    matrix[:, 70] *= 4
    biased = hiclear.plot(matrix, resolution=20_000, region="c:1Mb-3Mb", square=True).axes[0]
    assert get_pixel(biased, 1_450_000, 1_410_000) == pytest.approx(get_pixel(plain, 1_450_000, 1_410_000), rel=0.15)
    assert get_pixel(plain, 2_030_000, 1_990_000) is np.ma.masked


def test_calls_and_tracks_share_the_caller_s_axes(call_run):
    figure = Figure()
    other, ax = figure.subplots(2)
    settings = dict(matplotlib.rcParams.items())
    assert hiclear.plot(call_run.result, region="1:1Mb-4Mb", links=LINKS, peaks=PEAKS, ax=ax) is figure
    figure.draw_without_rendering()
    strength, peaks, links, bar = figure.axes[2:]
    assert not other.has_data() and dict(matplotlib.rcParams.items()) == settings
    assert all(panel.get_position().y1 < other.get_position().y0 for panel in figure.axes[1:])
    assert {panel.get_xlim() for panel in (ax, strength, peaks, links)} == {(1e6, 4e6)}
    assert ax.get_position().width == pytest.approx(strength.get_position().width)
    inside = "chrom == 'chr1' and end > 1e6 and start < 4e6"
    assert all(lines.get_path_effects() for lines in ax.collections)  # a white edge, for where the map is dark
    assert get_outlines(ax) == sorted(call_run.result.domains.query(inside)[["start", "end"]].itertuples(index=False))
    assert list(strength.lines[1].get_xdata()) == list(call_run.result.boundaries.query(inside)["start"] + 20_000)
    assert len(peaks.collections[0].get_paths()) == len(links.collections[0].get_segments()) == 1
    assert (links.get_xlabel(), bar.get_ylabel()) == ("Position on chr1 (Mb)", "Balanced contacts")
    assert {"1", "2", "3", "4"} <= {label.get_text() for label in links.get_xticklabels()}


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")])
def test_each_image_format_is_written_reproducibly(call_run, cli, tmp_path, suffix, magic):
    path = tmp_path / f"figure.{suffix}"
    assert cli("plot", call_run.directory, "-o", path).exit_code == 0
    first = path.read_bytes()
    assert "already exists" in cli("plot", call_run.directory, "-o", path).stderr
    assert cli("plot", call_run.map, "--calls", call_run.directory, "-o", path, "--force").exit_code == 0
    assert first.startswith(magic) and path.read_bytes() == first


def test_names_stay_text(call_run, tmp_path):
    hiclear.plot(call_run.directory, chrom=call_run.markup_chrom, output=tmp_path / "a.svg")
    assert f"Position on {call_run.markup_chrom} (Mb)" in set(
        ElementTree.parse(tmp_path / "a.svg").getroot().itertext()
    )


def test_the_default_region_has_contacts(call_run, tmp_path):
    upper = np.pad(call_run.upper[:300, :300], (900, 0))
    start, end = hiclear.plot(upper, resolution="20kb").axes[0].get_xlim()
    assert start >= 900 * 20_000 and end - start == 200 * 20_000
    pairs = write_pairs(tmp_path, call_run.upper[:300, :300] // 40, make_bin_table({"c": 300}, 20_000))
    assert get_texts(hiclear.plot(pairs).axes[0])[0] in ("10 kb bins", "20 kb bins", "50 kb bins")


def test_a_long_region_gets_larger_bins(call_run):
    ax = hiclear.plot(np.pad(call_run.upper[:300, :300], (0, 1200)), resolution="20kb", region="c").axes[0]
    assert ax.get_xlim() == (0, 30e6)
    assert get_texts(hiclear.plot(call_run.map, region="chr1", resolution="100kb").axes[0]) == ["100 kb bins"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--region", "chr9:1-2"], "there is no chromosome 'chr9'"),
        (["--region", "chr1:9Mb-10Mb"], "chr1 ends at 6 Mb"),
        (["--region", "chr1:1000-2000"], "under two bins"),
        (["--chrom", "scaffold3"], "no contacts"),
        (["-r", "30kb"], "has no resolution of 30 kb"),
        (["--calls", "."], "holds no run.json"),
        (["--peaks", "absent.bed"], "no such file"),
        (["--cmap", "Redz"], "--cmap must be a matplotlib colour map, such as Reds or viridis, got 'Redz'"),
        (["--vmin", "1e9"], "give a --vmin below --vmax"),
        (["--label", "a", "--label", "b"], "there are 2 labels"),
        (["--flank", "1Mb"], "add --average"),
        (["--map", "other.cool"], "give that result's directory alone"),
        (["--track", "CTCF=absent.bw"], "absent.bw: there is no such file"),
        (["--genes", "absent.gtf"], "no such file"),
        (["-o", "figure.jpg"], "end it in .png, .svg or .pdf"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(call_run, cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    run = cli("plot", call_run.map, "-o", "figure.png", *options)
    assert run.exit_code == 1 and message in run.stderr and run.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_title_colours_and_limits_can_be_overridden(call_run):
    ax = hiclear.plot(call_run.result, title="$5 for WT$", cmap="viridis", vmin=0, vmax=40).axes[0]
    assert "$5 for WT$" in get_texts(ax) and ax.images[0].cmap.name == "viridis" and ax.images[0].norm(10) == 0.25
    assert hiclear.plot(call_run.result, vmin=2, vmax=200).axes[0].images[0].norm(20) == pytest.approx(0.5)


def test_observed_over_expected_removes_the_distance_decay():
    distance = abs(np.subtract.outer(np.arange(300), np.arange(300)))
    matrix = 5000 / (1 + distance)
    matrix[140, 160] = matrix[160, 140] = 3 * matrix[140, 160]
    figure = hiclear.plot(
        matrix, resolution="10kb", region=("c", 10**6, 2 * 10**6), observed_expected=True, square=True
    )
    observed = [get_pixel(figure.axes[0], x, 1_405_000) for x in (1_425_000, 1_805_000, 1_605_000)]
    assert observed == pytest.approx([1, 1, 3], rel=0.07) and "Observed / expected" in get_axes_by_label(figure)


def test_a_nearly_empty_bin_does_not_look_depleted():
    mean = 300 / (1 + abs(np.subtract.outer(np.arange(200), np.arange(200))))
    mean[100] = mean[:, 100] = 0.2 * mean[100]
    upper = np.triu(np.random.default_rng(0).poisson(mean))
    ax = hiclear.plot(upper, resolution="10kb", region="c", observed_expected=True, square=True).axes[0]
    assert min(get_pixel(ax, x, 1_005_000) for x in range(1_700_000, 1_990_000, 10_000)) > 0.45


def test_a_blacklisted_region_is_grey_in_the_strength_track(call_run):
    blacklist = pd.DataFrame({"chrom": ["chr1"], "start": 3_000_000, "end": 3_200_000})
    figure = hiclear.plot(hiclear.call(call_run.map, blacklist=blacklist, processes=1), region="chr1:2.5Mb-4Mb")
    (grey,) = get_axes_by_label(figure)["Boundary strength"].collections[0].get_paths()
    assert set(grey.vertices[:, 0]) == {3_000_000, 3_200_000}


def test_the_contact_colormap_darkens_monotonically():
    lightness = CONTACT_COLORMAP(np.linspace(0, 1, 32))[:, :3] ** 2.2 @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(lightness) < 0).all()


def test_pyplot_is_never_loaded(call_run, tmp_path):
    script = (
        "import sys, hiclear; hiclear.plot(sys.argv[1], output=sys.argv[2]); print('matplotlib.pyplot' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script, call_run.directory, tmp_path / "a.png"], capture_output=True)
    assert run.stdout.strip() == b"False"
