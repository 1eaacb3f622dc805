"""The report in Chromium and Firefox, used with keys, mouse and fingers."""

import shlex
from pathlib import Path

import pytest
from browsers import ReportPage, inject_error_listener, launch_browser, wait_until
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.select import Select

import hiclear

FRAGMENT = "#chr1:2000000-4000000"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request):
    with launch_browser(request.param) as driver:
        yield driver


@pytest.fixture
def browser(driver):
    yield (browser := ReportPage(driver))
    assert browser.errors == []


@pytest.fixture(scope="module")
def page(call_run, tmp_path_factory):
    return inject_error_listener(
        hiclear.report(call_run.directory, output=tmp_path_factory.mktemp("page") / "report.html")
    )


def embed_in_iframe(browser, page, style):
    host = page.with_name("host.html")
    host.write_text(f'<iframe src="{page.name}" style="height: 1200px; border: 0; {style}"></iframe>')
    browser.driver.get(host.as_uri())
    return browser["iframe"]


def test_the_page_opens_on_a_map_with_its_axes_and_names_stay_text(browser, page, call_run):
    browser.open(page)
    assert browser.get_warm_fraction() > 0.1 and len(browser.find_all(".color-bar text")) > 1
    assert {"Distance", "Balanced contacts"} <= {text.text for text in browser.find_all("#stage text")}
    assert all(image.get_property("naturalWidth") > 300 for image in browser.find_all("img"))
    assert (
        not browser.find_all("b, i")
        and call_run.markup_chrom in browser["body"].text
        and "<i>" in browser[".summary"].text
    )
    assert "False discovery rate" not in browser["body"].text  # until its section is opened
    browser.find_all("summary")[-1].click()
    assert "False discovery rate\n0.15\nThe fraction of" in browser["body"].text


def test_a_locus_can_be_typed_in_common_notations(browser, page, call_run):
    browser.open(page)
    for shift, text in enumerate(["chr1:1,000,000-2,000,000", " 1:2-3Mb", "CHR1 3000kb 4mb", "4e6..5e6"], 1):
        assert browser.enter_locus(text) == ("chr1", shift * 10**6, (shift + 1) * 10**6)
    _, start, end = browser.enter_locus("chr1:3.1Mb")
    assert start + end == 6_200_000
    assert (
        browser.enter_locus(call_run.markup_chrom) == (call_run.markup_chrom, 0, 3_000_000)
        and Select(browser["select"]).first_selected_option.text == call_run.markup_chrom
    )
    for text, message in {"chr9:1-2": "no chromosome", "chr1:9Mb-10Mb": "outside", "chr1:5-2": "ends before"}.items():
        browser.enter_locus(text.replace("Mb", "000000"))
        assert message in browser["#message"].text and call_run.markup_chrom in browser["#command"].text


def test_a_link_and_back_restore_the_locus(browser, page, call_run):
    assert browser.open(page, FRAGMENT).locus == ("chr1", 2_000_000, 4_000_000)
    Select(browser["#chromosome"]).select_by_index(1)
    browser["#zoom-in"].click()
    selected_locus = browser.wait_for_draw().locus
    assert selected_locus[0] == call_run.markup_chrom
    page.with_name("elsewhere.html").write_text("<p>Elsewhere</p>")
    browser.driver.get(page.with_name("elsewhere.html").as_uri())
    browser.driver.back()
    assert browser.wait_for_draw().locus == selected_locus and browser.get_warm_fraction() > 0.1
    assert Select(browser["#chromosome"]).first_selected_option.text == call_run.markup_chrom
    browser.driver.refresh()
    assert browser.wait_for_draw().locus == selected_locus
    browser.driver.back()
    wait_until(lambda: browser.locus == ("chr1", 2_000_000, 4_000_000))
    assert "no chromosome" in browser.open(page, "#chr9:1-2")["#message"].text and browser.get_warm_fraction() > 0.1


def test_keys_move_the_slider_by_visible_steps(browser, page):
    browser.open(page, "#chr1:1000000-2000000")
    for key, start in [
        (Keys.RIGHT, 1_100_000),
        (Keys.PAGE_UP, 2_000_000),
        (Keys.LEFT, 1_900_000),
        (Keys.END, 5_000_000),
    ]:
        browser["#position"].send_keys(key)
        assert browser.locus == ("chr1", start, start + 1_000_000)


def test_zooming_stops_at_its_limits_without_sliding(browser, page):
    browser.open(page, FRAGMENT)
    for button, limit in [("#zoom-in", (2_800_000, 3_200_000)), ("#zoom-out", (0, 6_000_000))]:
        for _ in range(6):
            browser[button].click()
        assert browser.locus[1:] == limit


def test_the_wheel_zooms_about_the_pointer_and_dragging_moves(browser, page):
    canvas = browser.open(page, FRAGMENT)["canvas"]
    quarter = round(canvas.size["width"] / 4)
    browser.create_actions().scroll_from_origin(ScrollOrigin.from_element(canvas, quarter), 0, -200).perform()
    wait_until(lambda: browser.locus[1] > 2_200_000)
    _, start, end = browser.wait_for_draw().locus
    assert start + 0.75 * (end - start) == pytest.approx(3_500_000, abs=10_000)
    browser.create_actions().drag_and_drop_by_offset(canvas, -quarter, 0).perform()
    assert browser.locus[1] == pytest.approx(start + (end - start) / 4, abs=10_000)


def test_two_fingers_zoom_and_one_moves(browser, page):
    canvas = browser.open(page, FRAGMENT)["canvas"]
    browser.touch(canvas, [-100, -150, -200], [100, 150, 200])
    assert browser.locus[1:] == pytest.approx((2_500_000, 3_500_000), abs=50_000)
    browser.touch(canvas, [0, 100, 200])
    assert browser.locus[1] == pytest.approx(2_500_000 - 200 / canvas.size["width"] * 1_000_000, abs=50_000)


def test_a_mark_shows_its_values_on_hover_tap_and_focus(browser, page, call_run):
    rows = call_run.result.boundaries.query("chrom == 'chr1' and 2_000_000 < start < 3_900_000")
    texts = [f"chr1:{(row.start + row.end) // 2:,}\nStrength\n{row.strength:.2f}" for row in rows.itertuples()]
    browser.open(page, "#chr1:2010000-4000000")

    def find_marker(index):
        return browser[f'.marker [aria-label$="{texts[index].split()[0]}"]']

    browser.create_actions().move_to_element(find_marker(1)).perform()
    assert texts[1] in browser["#tooltip"].text
    browser.create_actions().move_to_element(browser["h1"]).perform()
    assert not browser["#tooltip"].is_displayed()
    browser.touch(find_marker(0), [0])
    wait_until(lambda: texts[0] in browser["#tooltip"].text)
    browser.press_keys(Keys.RIGHT)
    assert texts[1] in browser["#tooltip"].text
    browser.press_keys(*[Keys.RIGHT] * len(texts))  # which leads out of the view, and the view follows
    assert browser.locus[1] > 2_010_000 and "q-value" in browser["#tooltip"].text
    browser.press_keys(Keys.TAB)
    assert "Length" in browser["#tooltip"].text and "Level" in browser["#tooltip"].text


def test_stronger_boundaries_have_taller_marks(browser, page, call_run):
    heights = [stroke.size["height"] for stroke in browser.open(page, "#chr1").find_all(".marker .stroke")]
    strengths = call_run.result.boundaries.query("chrom == 'chr1'")["strength"].to_numpy()
    assert len(heights) == len(strengths) and heights[strengths.argmax()] > heights[strengths.argmin()] + 3


def test_a_table_sorts_and_leads_to_the_locus(browser, page, call_run):
    domains = call_run.result.domains.assign(length=lambda rows: rows["end"] - rows["start"])
    longest = domains.loc[domains["length"].idxmax()]
    browser.open(page)
    for _ in range(2):
        browser.find_all("#domains th button")[1].click()
    assert browser["#domains [aria-sort=descending]"].text == "Length"
    assert browser["#domains td"].text == f"{longest['chrom']}:{longest['start']:,}-{longest['end']:,}"
    browser["#domains td button"].click()
    chrom, start, end = browser.wait_for_draw().locus
    assert chrom == longest["chrom"] and start <= longest["start"] < longest["end"] <= end
    assert browser["#domains td"].text in browser["#tooltip"].text
    browser.find_all("#domains .controls button")[1].click()
    assert browser["#domains .controls span"].text.startswith("11 to ")


def test_the_copied_command_draws_the_view(browser, page, call_run, cli, tmp_path, monkeypatch):
    browser.open(page).enter_locus(f"{call_run.markup_chrom}:1Mb-2Mb")
    browser["#copy-command"].click()
    wait_until(lambda: "Copied" in browser["#message"].text)
    browser["#locus"].send_keys(Keys.CONTROL, "a", "v")
    program, *arguments = shlex.split(browser["#locus"].get_property("value"))
    assert program == "hiclear" and f"{call_run.markup_chrom}:1000000-2000000" in arguments
    monkeypatch.chdir(tmp_path)
    assert cli(*arguments).exit_code == 0 and Path(arguments[-1]).read_bytes().startswith(b"\x89PNG")


def test_the_page_fits_a_phone_and_no_cell_wraps(browser, page):
    browser.driver.switch_to.frame(embed_in_iframe(browser, page, "width: 390px"))
    assert browser.wait_for_draw().get_warm_fraction() > 0.1
    assert browser.driver.execute_script("return document.documentElement.scrollWidth") <= 390
    assert max(row.size["height"] for row in browser.find_all("tbody tr")) < 45


def test_the_page_works_after_loading_in_a_hidden_frame(browser, page):
    frame = embed_in_iframe(browser, page, "width: 900px; display: none")
    browser.driver.execute_script("arguments[0].style.display = 'block'", frame)
    browser.driver.switch_to.frame(frame)
    _, start, end = browser.wait_for_draw().locus
    browser["#zoom-in"].click()
    assert (
        browser.wait_for_draw().get_warm_fraction() > 0.1 and browser.locus[2] - browser.locus[1] == (end - start) // 2
    )


def test_the_page_reports_when_the_map_is_coarser_than_the_calls(browser, call_run, page, tmp_path, monkeypatch):
    assert browser.open(page)["#bins"].text == "The map is shown in 20 kb bins."
    monkeypatch.setattr("hiclear.viz.page.browser_reading._MAX_COARSE_PIXELS", 8000)
    monkeypatch.setattr("hiclear.viz.page.browser_reading._MAX_FINE_PIXELS", 27_000)
    browser.open(hiclear.report(call_run.directory, output=tmp_path / "small.html"), "#chr1")
    assert "coarser than the 20 kb" in browser["#bins"].text
    browser.enter_locus("chr1:2Mb-3Mb")
    assert browser["#bins"].text == "The map is shown in 20 kb bins." and browser.get_warm_fraction() > 0.1


def test_a_comparison_leads_from_its_most_significant_change_to_three_maps(browser, compare_run, tmp_path):
    browser.open(
        inject_error_listener(hiclear.report(compare_run.directory, output=tmp_path / "r.html")), "#chr1:0-1000000"
    )
    top_change = compare_run.result.changes.sort_values("q_value", kind="stable").iloc[0]
    browser["#boundaries td button"].click()
    _, start, end = browser.wait_for_draw().locus
    assert start < top_change["start"] < end and top_change["change"].capitalize() in browser["#tooltip"].text
    assert (
        len(browser.find_all("canvas")) == 3 and min(browser.get_warm_fraction(0), browser.get_warm_fraction(1)) > 0.1
    )
    Select(browser["#boundaries select"]).select_by_visible_text("Same")
    assert browser["#boundaries .controls span"].text.endswith(f"of {compare_run.result.run['changes']['same']}")


def test_compartments_show_their_map_score_and_labels(browser, compartment_run, tmp_path):
    browser.open(inject_error_listener(hiclear.report(compartment_run.directory, output=tmp_path / "r.html")))
    assert browser.get_warm_fraction() > 0.03 and all(
        len(path.get_attribute("d")) > 500 for path in browser.find_all(".track")
    )
    assert {bar.get_attribute("aria-label")[0] for bar in browser.find_all(".bar .mark")} == {"A", "B"}


def test_a_page_without_its_map_still_browses(browser, call_run, tmp_path):
    calls = hiclear.call(call_run.upper[:300, :300], resolution="20kb", chrom="c", processes=1)
    browser.open(inject_error_listener(hiclear.report(calls, output=tmp_path / "r.html")))
    assert (
        "not a file" in browser[".notice"].text
        and browser.find_all(".outline .mark")
        and not browser["canvas"].is_displayed()
    )
