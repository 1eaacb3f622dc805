import html
import re
import shutil

import numpy as np
import pytest
from text_maps import make_bin_table, make_planted_upper, write_cool

import hiclear
from hiclear.core.errors import OutputError


def extract_text(path):
    """Return the text that is visible before any script runs, with a line for each term."""
    page = re.sub(r"<(script|style).*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return html.unescape(re.sub("<.*?>", "", page.replace("</dt>", ": ").replace("</dd>", "\n"), flags=re.DOTALL))


def test_the_summary_comes_first_and_the_settings_last(call_run, tmp_path):
    text = extract_text(hiclear.report(call_run.directory, output=tmp_path / "r.html"))
    calls = call_run.result
    summary, _, rest = text.partition("Genome browser")
    assert f"Results: {len(calls.boundaries)} boundaries and {len(calls.domains)} domains." in summary
    assert f"Coverage: {calls.verdict_on_depth()}" in summary
    assert "2 chromosomes (9 Mb), in 20 kb bins, from map.cool" in summary
    masked = (
        calls.gaps.query("reason == 'masked' and chrom in ['chr1', @call_run.markup_chrom]").eval("end - start").sum()
    )
    assert f"{masked // 1000} kb (" in summary and "1,000 chromosomes skipped" in summary
    assert (
        "Smoothing scale" in rest
        and "Noise fraction" in rest
        and not re.search("α|Converged|[Nn]oise.(share|fraction)|[Pp]rior", summary)
    )


def test_a_region_is_reported_at_its_own_length(call_run, tmp_path):
    calls = hiclear.call(call_run.map, region="chr1:1Mb-4Mb", processes=1)
    text = extract_text(hiclear.report(calls, output=tmp_path / "r.html"))
    assert "Only the region chr1:1,000,000-4,000,000 (3 Mb)" in text and "chr13 Mb" in text and "6 Mb" not in text


def test_a_comparison_gives_its_ratio_changes_and_agreement(compare_run, tmp_path):
    text = extract_text(hiclear.report(compare_run.directory, output=tmp_path / "r.html"))
    result = compare_run.result
    assert "a is wt1/map, wt2/map. b is ko/map." in text and f"{result.strength_ratio:.2f} times" in text
    assert f"{len(result.surest)} of {len(result.changes)} boundaries changed" in text
    assert f"a1: wt1/map1.00{result.run['agreement'][0][1]:.2f}" in text and "around the boundaries of b" in text
    with pytest.raises(hiclear.InputError, match="give --map for each"):
        hiclear.report(compare_run.directory, maps=compare_run.maps[:2])


def test_compartments_give_their_strength_and_saddle(compartment_run, tmp_path):
    text = extract_text(hiclear.report(compartment_run.result, output=tmp_path / "r.html"))
    assert f"Strength: {compartment_run.result.run['strength']:.2f}" in text and "The saddle plot" in text
    assert "compartments.bed: The segments" in text


def test_changes_of_compartment_are_summarised(compartment_changes, tmp_path):
    text = extract_text(hiclear.report(compartment_changes, output=tmp_path / "r.html"))
    assert (
        f"{len(compartment_changes.changed) / len(compartment_changes.bins):.0%} of the bins changed" in text
        and "one map per condition" in text
    )


def test_the_page_is_small_and_needs_no_other_file(call_run, tmp_path):
    page = hiclear.report(call_run.result, output=tmp_path / "r.html").read_text(encoding="utf-8")
    assert len(page) < 400_000 and "scaffold500" not in page
    assert all(target.startswith("data:") for target in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "://" not in page


def test_a_rerun_replaces_only_a_report(call_run, cli, tmp_path):
    directory = shutil.copytree(call_run.directory, tmp_path / "out")
    assert cli("report", directory).exit_code == cli("report", directory).exit_code == 0
    (directory / "report.html").write_text("my notes")
    assert "is no earlier result" in cli("report", directory, "--force").stderr
    assert "end it in .html" in cli("report", directory, "-o", directory / "run.json", "--force").stderr
    assert (directory / "report.html").read_text() == "my notes"
    assert "holds no run.json" in cli("report", tmp_path).stderr
    with pytest.raises(OutputError, match="give output="):
        hiclear.report(call_run.result)


@pytest.mark.parametrize("expected_message", ["is no longer there", "has changed"])
def test_a_map_that_moved_or_was_replaced_is_not_drawn_until_it_is_named(call_run, cli, tmp_path, expected_message):
    hiclear.call(shutil.copy(call_run.map, tmp_path / "map.cool"), output=tmp_path / "out", processes=1)
    (tmp_path / "map.cool").unlink()
    if expected_message == "has changed":
        write_cool(tmp_path, np.triu(call_run.upper[::-1, ::-1].T), call_run.bins)
    page = tmp_path / "out/report.html"
    image = tmp_path / "a.png"
    error_output = cli("plot", tmp_path / "out", "-o", image).stderr
    assert expected_message in error_output and "--map" in error_output and not image.exists()
    assert expected_message in cli("report", tmp_path / "out").stderr
    assert (
        expected_message in extract_text(page)
        and "pileup of" not in extract_text(page)
        and '"zoomLevels":[{' not in page.read_text("utf-8")
    )
    assert cli("plot", tmp_path / "out", "--map", call_run.map, "-o", image).exit_code == 0
    assert cli("report", tmp_path / "out", "--map", call_run.map).exit_code == 0 and "pileup of" in extract_text(page)


def test_a_project_that_is_moved_whole_still_plots_and_reports(call_run, tmp_path):
    (old := tmp_path / "old").mkdir()
    hiclear.call(shutil.copy(call_run.map, old), output=old / "out", processes=1)
    new = old.rename(tmp_path / "new")
    assert hiclear.plot(new / "out").axes[0].images and "pileup of" in extract_text(hiclear.report(new / "out"))


@pytest.mark.parametrize(("resolution", "reason"), [(20_000, "No boundary is significant"), (2_000_000, "too coarse")])
def test_a_result_without_calls_gives_the_reason(tmp_path, resolution, reason):
    path = write_cool(
        tmp_path, make_planted_upper(200, contacts=100_000, flat=True), make_bin_table({"c": 200}, resolution)
    )
    hiclear.call(path, output=tmp_path / "out", processes=1)
    assert reason in hiclear.report(tmp_path / "out").read_text(encoding="utf-8")
    assert hiclear.plot(tmp_path / "out").axes[0].images
