"""`hiclear compare --samples` and `--loops`."""

import cooler
import numpy as np
import pandas as pd
import pytest
from comparison.libraries import BIN_COUNT, BOUNDARIES, RESOLUTION_BP, get_edge_indices, simulate_library
from scipy import sparse

import hiclear

CONDITIONS = ["-auxin", "bins", "<b>$2$ h"]  # a formula, a key of run.json, and markup
RISING_EDGE, TRANSIENT_EDGE = BOUNDARIES[[10, 30]]
GLOBAL_STRENGTHS = [0.6, 0.8, 1.0]


def write_library(path, library, bin_count=BIN_COUNT):
    bins = cooler.binnify(pd.Series({"chr1": bin_count * RESOLUTION_BP}), RESOLUTION_BP)
    pixels = pd.DataFrame({"bin1_id": library.row, "bin2_id": library.col, "count": library.data})
    cooler.create_cooler(str(path), bins, pixels)
    return str(path)


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Three time points with two replicates each, listed from the last to the first."""
    directory = tmp_path_factory.mktemp("study")
    rows = []
    for time, condition in enumerate(CONDITIONS):
        depletions = {RISING_EDGE: 0.4 * time, TRANSIENT_EDGE: 0.6 * (time == 1)}
        for replicate, depth in enumerate((3000, 1000)):
            options = {"depth": depth, "depletions": depletions, "domain_strength": GLOBAL_STRENGTHS[time]}
            path = write_library(directory / f"{time}_{replicate}.cool", simulate_library([time, replicate], **options))
            rows.append({"sample": f"={time}_{replicate}", "map": path, "condition": condition, "time": time})
    return pd.DataFrame(rows[::-1])


@pytest.fixture(scope="module")
def stored(sheet, tmp_path_factory):
    """A result, and the directory that it was written to."""
    directory = tmp_path_factory.mktemp("stored") / "out"
    peak = pd.DataFrame(
        {"chrom": ["chr1"], "start": RISING_EDGE * RESOLUTION_BP, "end": RISING_EDGE * RESOLUTION_BP + 9}
    )
    return hiclear.compare_samples(sheet, annotate=peak, output=directory, processes=1), directory


def test_the_joint_test_finds_both_changes_and_the_trend_test_one(stored):
    result, _ = stored
    assert sorted(get_edge_indices(result.changed)) == [RISING_EDGE, TRANSIENT_EDGE]
    trends = result.by_condition.query("trend_q_value <= 0.05")
    assert get_edge_indices(trends).tolist() == [RISING_EDGE]
    assert trends["trend_slope"].item() > 0.4
    assert trends["feature_distance"].item() == 0
    assert result.run["trends"] == {"rising": 1, "falling": 0}


def test_each_condition_has_its_global_effect(stored):
    result, _ = stored
    effects = result.global_effects.query("feature == 'boundaries'")
    assert effects["condition"].tolist() == CONDITIONS
    assert effects["ratio"].to_numpy() == pytest.approx(np.divide(GLOBAL_STRENGTHS, GLOBAL_STRENGTHS[0]), rel=0.08)
    assert (effects["lower"][1:] > 1).all()
    assert "rises with time" in result.summary()[1]
    assert result.by_condition["change"].mode()[0] == "global"


def test_the_samples_are_on_the_scale_of_their_conditions(stored, sheet):
    result, _ = stored
    assert len(result.by_sample) == len(result.by_condition) == pytest.approx(len(BOUNDARIES), abs=2)
    for sample, condition in zip(sheet["sample"], sheet["condition"], strict=True):
        difference = result.by_sample[sample] - result.by_condition[f"strength_{condition}"]
        assert abs(difference.mean()) < 0.03


def test_the_files_have_the_documented_columns_and_load_unchanged(stored):
    result, directory = stored
    header = list(pd.read_table(directory / "strength_by_condition.tsv"))
    assert header[:7] == ["chrom", "start", "end", "q_value", *(f"strength_{name}" for name in CONDITIONS)]
    assert list(pd.read_table(directory / "strength_by_sample.tsv"))[:5] == ["chrom", "start", "end", "'=0_1", "'=0_0"]
    assert "\t'-auxin\t" in (directory / "global_effects.tsv").read_text()
    loaded = hiclear.load(directory)
    for name in ("by_condition", "by_sample", "domain_enrichment_by_condition", "global_effects", "average_maps"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    assert loaded.summary() == result.summary()


def test_the_figure_and_the_report_name_the_conditions(stored):
    _, directory = stored
    axes = hiclear.plot(directory).axes
    assert [ax.texts[0].get_text() for ax in axes[:3]] == CONDITIONS
    assert len({ax.get_ylim() for ax in axes if ax.get_ylabel().startswith("Strength")}) == 1
    page = hiclear.report(directory).read_text()
    assert "&lt;b&gt;$2$ h" in page
    assert "<b>$2$" not in page


def test_two_conditions_give_the_result_of_a_and_b(sheet):
    pair = sheet[sheet["time"] != 1].sort_values("time", kind="stable")
    study = hiclear.compare_samples(pair.drop(columns="time")).by_condition
    changes = hiclear.compare(list(pair["map"][:2]), list(pair["map"][2:])).changes
    columns = ["start", "q_value", "change"]
    pd.testing.assert_frame_equal(study[columns], changes[columns])
    assert study[f"strength_{CONDITIONS[2]}"].equals(changes["strength_b"])


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("map", "missing.cool", "missing.cool"),
        ("map", "other_assembly.cool", "same genome assembly"),
        ("map", None, "is given twice"),
        ("time", 5, "give each time point its own condition"),
        ("sample", "start", "rename the sample"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_row(column, value, message, sheet, cli, tmp_path):
    write_library(tmp_path / "other_assembly.cool", simulate_library(9), BIN_COUNT + 100)
    edited = sheet.copy()
    edited.loc[1, column] = value or sheet["map"][0]
    edited.to_csv(tmp_path / "sheet.csv", index=False)
    outcome = cli("compare", "--samples", tmp_path / "sheet.csv", "-o", tmp_path / "out")
    (line,) = outcome.stderr.splitlines()
    assert outcome.exit_code == 1
    assert "sheet.csv, row 2 (" in line
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_sheet_needs_two_conditions(sheet):
    with pytest.raises(hiclear.InputError, match=r"row 2 .* give at least two conditions"):
        hiclear.compare_samples(sheet[:2])
    with pytest.raises(hiclear.InputError, match="has no conditions"):
        hiclear.compare_samples(sheet.drop(columns="condition"))


LOOP_BINS = np.array([(row, row + 10 + row % 29) for row in range(20, BIN_COUNT - 60, 13)])


def simulate_loops(seed, enrichments, depth=20_000):
    """Return a library without domains, whose pixels `LOOP_BINS` have the given `enrichments`."""
    counts = simulate_library(seed, depth=4 * depth, domain_strength=0).toarray()
    fractions = np.full(counts.shape, 0.25)
    fractions[*LOOP_BINS.T] *= enrichments
    return sparse.coo_array(np.random.default_rng(seed).binomial(counts, fractions))


def compare_loop_libraries(enrichments_a, enrichments_b, depth_b):
    b = simulate_loops(2, enrichments_b, depth=depth_b)
    return hiclear.compare_loops(simulate_loops(1, enrichments_a), b, resolution=RESOLUTION_BP, processes=1)


def test_lost_and_gained_loops_are_detected():
    enrichments = np.full((2, len(LOOP_BINS)), 4)
    enrichments[1, 10] = enrichments[0, 50] = 1
    result = compare_loop_libraries(*enrichments, depth_b=20_000)
    changed = result.changed.sort_index()
    assert changed["change"].tolist() == ["lost", "gained"]
    assert ((changed["start1"] + changed["end1"]) // 2 // RESOLUTION_BP).tolist() == LOOP_BINS[[10, 50], 0].tolist()
    assert result.run["changes"]["same"] > 0.9 * len(LOOP_BINS)
    assert result.summary()[0].endswith("no significant difference.")


def test_weaker_loops_are_a_global_change():
    result = compare_loop_libraries(4, 2, depth_b=8000)
    assert result.global_effects["ratio"][1] == pytest.approx(1 / 3, abs=0.05)
    assert result.changed.empty
    assert result.run["changes"]["global"] > 0.9 * len(LOOP_BINS)
