"""Several maps in one figure: samples, denoised maps, comparisons and pileups."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from panels import get_axes_by_label, get_outlines, get_pixel, get_texts
from text_maps import make_bin_table, write_cool

import hiclear
from hiclear.core.band import Band
from hiclear.viz import map_transforms

REGION = "chr1:1Mb-5Mb"


def test_samples_get_their_labels_and_one_depth(call_run, tmp_path):
    high_coverage = write_cool(tmp_path, 3 * call_run.upper, call_run.bins)
    figure = hiclear.plot({"WT": call_run.map, "KO": [high_coverage, high_coverage]}, region=REGION)
    wt, ko = figure.axes[:2]
    assert (get_texts(wt)[0], get_texts(ko)[0]) == (
        "WT",
        "KO",
    ) and "Balanced contacts, at equal depth" in get_axes_by_label(figure)
    assert get_pixel(ko, 3e6, 50_000) == pytest.approx(get_pixel(wt, 3e6, 50_000), rel=1e-3)
    wt, ko = hiclear.plot(
        [high_coverage, call_run.map, high_coverage], labels=["KO", "WT", "KO"], region=REGION, balance=False
    ).axes[1::-1]
    assert get_pixel(ko, 3e6, 50_000) == 6 * get_pixel(wt, 3e6, 50_000)


def test_files_name_their_panels_and_other_bins_are_matched(call_run, cli, tmp_path):
    coarse = write_cool(tmp_path, call_run.upper[:150, :150], make_bin_table({"1": 150}, 40_000), "ko.1.cool")
    assert cli("plot", call_run.directory, coarse, "--region", REGION, "-o", tmp_path / "a.svg").exit_code == 0
    assert {"out", "ko.1", "40 kb bins"} <= set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())


def test_samples_of_different_assemblies_are_rejected(call_run, tmp_path):
    other = write_cool(tmp_path, call_run.upper[:280, :280], make_bin_table({"chr1": 280}, 20_000))
    with pytest.raises(hiclear.InputError, match="same genome assembly"):
        hiclear.plot({"hg19": call_run.map, "hg38": other})


def test_each_result_is_outlined_on_its_own_map(call_run):
    strict = hiclear.call(call_run.map, chrom="chr1", region="chr1:0-3Mb", processes=1)
    figure = hiclear.plot({"All": call_run.result, "Part": strict}, region="chr1")
    assert max(get_outlines(figure.axes[0]))[1] > 3e6 >= max(get_outlines(figure.axes[1]))[1]
    assert {"All: Boundary strength", "Part: Boundary strength"} <= set(get_axes_by_label(figure))


def test_another_tool_s_domains_get_a_copy_of_the_map(call_run, tmp_path):
    (tmp_path / "topdom.bed").write_text(
        "1\t1200000\t1800000\tdomain\n1\t1800000\t2000000\tgap\n1\t2000000\t3000000\tdomain\n"
    )
    called_ax, topdom_ax = hiclear.plot(call_run.result, region=REGION, domains=tmp_path / "topdom.bed").axes[:2]
    assert (get_texts(called_ax)[0], get_texts(topdom_ax)[0]) == ("hiclear", "topdom") and len(
        get_outlines(called_ax)
    ) > 2
    assert get_outlines(topdom_ax) == [(1_200_000, 1_800_000), (2_000_000, 3_000_000)]


@pytest.fixture(scope="module")
def denoised(call_run):
    return hiclear.denoise(call_run.map, region="chr1:0-4Mb", reach="600kb", processes=1)


@pytest.mark.parametrize("resolution", ["20kb", "100kb"])
def test_no_raw_pixel_is_shown_as_denoised(call_run, denoised, resolution):
    options = {"denoised": denoised, "region": REGION, "resolution": resolution}
    smooth = hiclear.plot(call_run.map, **options).axes[1]
    assert get_texts(smooth) == ["Denoised"] and 400_000 <= smooth.get_ylim()[1] <= 600_000
    assert get_pixel(smooth, 3e6, 200_000) > 0 and get_pixel(smooth, 4.6e6, 200_000) is np.ma.masked
    square = hiclear.plot(call_run.map, square=True, **options).axes[0]
    assert get_texts(square)[1].startswith("Denoised, up to ")
    assert get_pixel(square, 2.51e6, 3.41e6) is np.ma.masked and get_pixel(square, 3.41e6, 2.51e6) > 0


def test_a_chromosome_that_was_not_denoised_is_rejected(call_run, denoised):
    with pytest.raises(hiclear.InputError, match="holds only raw pixels"):
        hiclear.plot(call_run.map, denoised=denoised, chrom=call_run.markup_chrom)


def test_a_raw_map_is_never_labelled_denoised(call_run, tmp_path):
    other = shutil.copy(call_run.map, tmp_path / "mutant.cool")
    assert [get_texts(ax)[0] for ax in hiclear.plot(call_run.map, denoised=other).axes[:2]] == ["map", "mutant"]


def test_a_comparison_opens_at_its_most_significant_change(compare_run):
    top_change = compare_run.result.surest.iloc[0]
    midpoint = (top_change["start"] + top_change["end"]) / 2
    a, b, difference = hiclear.plot(compare_run.directory, labels=["WT", "KO"]).axes[:3]
    assert [get_texts(ax)[0] for ax in (a, b, difference)] == ["WT", "KO", "KO / WT"]
    assert a.get_xlim()[0] < midpoint < a.get_xlim()[1] and any(midpoint in line.get_xdata() for line in b.lines)
    assert get_pixel(difference, midpoint, 120_000) > 1.2  # contacts now cross the boundary that was lost


def test_depth_bias_and_decay_make_no_difference():
    rng = np.random.default_rng(0)
    bins = 400
    distance = np.arange(41)
    structure = rng.lognormal(0, 0.3, (bins, 41)) * (np.arange(bins)[:, None] + distance < bins)

    def simulate_model(depth, slope):
        bias = rng.lognormal(0, 0.2, bins + 41)
        mean = (
            depth * structure * (1 + distance) ** slope * bias[:bins, None] * bias[np.arange(bins)[:, None] + distance]
        )
        return map_transforms.fit_band(
            Band(rng.poisson(mean).astype("f4"), np.arange(bins + 1), np.ones((1, 41), "f4"))
        )

    folds = np.log(map_transforms.compute_fold_change(simulate_model(5000, -1.0), simulate_model(500, -1.3)).values)
    assert abs(np.nanmean(folds)) < 0.01 and np.nanstd(folds) < 0.08


def test_compartments_are_a_square_with_their_score_or_a_track(compartment_run):
    figure = hiclear.plot(compartment_run.directory)
    assert figure.axes[0].get_ylabel() == "Position (Mb)" and np.diff(figure.axes[0].get_xlim()) > 38e6
    drawn_scores = sum(steps.get_data().values for steps in get_axes_by_label(figure)["A/B score"].patches)[::2]
    np.testing.assert_allclose(drawn_scores, compartment_run.result.bins["score"])
    assert "WT: A/B score" in get_axes_by_label(
        hiclear.plot(compartment_run.map, tracks={"WT": compartment_run.result})
    )


def test_changes_of_compartment_show_both_conditions_on_one_axis(compartment_changes):
    figure = hiclear.plot(compartment_changes, labels=["WT", "KO"])
    tracks = get_axes_by_label(figure)
    assert get_texts(figure.axes[0])[:2] == ["WT", "KO"]
    assert tracks["A/B score in WT"].get_ylim() == tracks["A/B score in KO"].get_ylim()
    assert len(tracks["Changes"].collections[0].get_paths()) == len(compartment_changes.changed) > 0


def test_a_map_with_too_low_coverage_to_balance_is_drawn_as_counts(call_run):
    low_coverage = np.random.default_rng(0).binomial(call_run.upper[:300, :300].astype(int), 0.0002)
    figure = hiclear.plot(low_coverage, resolution="20kb", region="c:2Mb-4Mb", square=True)
    assert "Contacts" in get_axes_by_label(figure) and not np.ma.is_masked(figure.axes[0].images[0].get_array())


def test_the_pileup_shows_insulation_at_boundaries_and_none_elsewhere(call_run):
    sites = call_run.result.boundaries
    ax = hiclear.plot(call_run.map, average=sites, flank="200kb").axes[0]
    assert ax.get_xlim() == (-200_000, 200_000) and ax.get_title("left") == f"{len(sites)} sites"
    assert get_pixel(ax, 30_000, -30_000) < 0.85 < 1 < get_pixel(ax, 70_000, 10_000)
    everywhere = pd.DataFrame({"chrom": "1", "start": np.arange(0, 6e6, 20_000), "end": np.arange(0, 6e6, 20_000) + 1})
    assert get_pixel(hiclear.plot(call_run.map, average=everywhere).axes[0], 30_000, -30_000) == pytest.approx(
        1, abs=0.02
    )


def test_the_average_domain_fills_the_middle_of_its_square(call_run):
    figure = hiclear.plot(
        {"One": call_run.map, "Two": call_run.result}, average=call_run.result.domains.query("level == 0")
    )
    for ax in figure.axes[:2]:
        assert get_pixel(ax, 0.4, -0.4) > 1.2 and get_pixel(ax, 0.6, 0.4) < 0.9
