import json
import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

import hiclear
from hiclear.io.annotations.signals import read_signal
from hiclear.stats.metrics.partitions import compute_nmi


def create_bed(intervals, chrom="chr1"):
    return pd.DataFrame(intervals, columns=["start", "end"]).assign(chrom=chrom)[["chrom", "start", "end"]]


def create_points(positions, chrom="chr1"):
    return create_bed([(position - 5, position + 5) for position in positions], chrom)


def save_table(table, path, header=False):
    table.to_csv(path, sep="\t", header=header, index=False)
    return path


@pytest.mark.parametrize("seed", range(4))
def test_nmi_divides_by_the_larger_entropy(seed):
    first, noise = np.random.default_rng(seed).integers(0, [[3], [2 + seed]], (2, 200))
    expected = normalized_mutual_info_score(first, first + noise, average_method="max")
    assert compute_nmi(first, first + noise) == pytest.approx(expected)


def test_boundaries_match_one_to_one_within_the_tolerance():
    kinds = {"kind": "boundaries", "reference_kind": "boundaries"}
    calls = create_points([990, 1010, 2100, 3101])
    truth = create_points([1000, 2000, 3000], chrom="1")
    scores = hiclear.evaluate(calls, reference=truth, tolerance=100, **kinds).scores
    names = "precision", "recall", "f1", "jaccard"
    assert [scores[f"boundary_{name}"] for name in names] == pytest.approx([2 / 4, 2 / 3, 4 / 7, 2 / 5])


def test_concordance_counts_gaps_as_domains():
    calls = [(0, 40), (60, 100)]
    truth = [(0, 50), (50, 100)]
    scores = hiclear.evaluate(
        create_bed(calls), reference=create_bed(truth), tolerance=0, kind="domains", reference_kind="domains"
    ).scores
    overlap_sum = sum(
        max(min(end1, end2) - max(start1, start2), 0) ** 2 / ((end1 - start1) * (end2 - start2))
        for start1, end1 in [*calls, (40, 60)]
        for start2, end2 in truth
    )
    assert scores["moc"] == pytest.approx((overlap_sum - 1) / (np.sqrt(3 * 2) - 1))


def test_result_scores_one_against_itself():
    nested = create_bed([(0, 500_000), (0, 200_000), (200_000, 500_000), (700_000, 950_000)])
    scores = hiclear.evaluate(nested, reference=nested).scores
    assert [scores[name] for name in ("boundary_f1", "domain_f1", "moc", "nmi")] == pytest.approx([1] * 4)


def test_ctcf_scores_and_profile():
    sites = create_points(range(1000, 11_001, 1000))
    evaluation = hiclear.evaluate(create_points([3000, 5040, 7300, 8500]), ctcf=sites, tolerance=50, kind="boundaries")
    assert (evaluation.scores["ctcf_percent"], evaluation.scores["ctcf_percent_by_chance"]) == pytest.approx((50, 10))
    profile = evaluation.profile.set_index("offset")["sites_per_boundary"]
    assert profile[profile > 0].to_dict() == {-500: 0.25, -300: 0.25, -50: 0.25, 0: 0.25, 500: 0.25}


def test_r_matches_a_direct_calculation_and_exceeds_its_shifted_control():
    rng = np.random.default_rng(0)
    domain = np.repeat(range(6), 10)
    values = np.exp(0.3 * rng.standard_normal((6, 40))[domain] + 0.2 * rng.standard_normal((60, 40)))
    values *= rng.uniform(1, 9, 40)
    signal = create_points(np.arange(60) * 100 + 50).join(pd.DataFrame(values).add_prefix("person"))
    scores = hiclear.evaluate(
        create_bed([(start, start + 1000) for start in range(0, 6000, 1000)]), signal=signal, kind="domains"
    ).scores
    signed = np.corrcoef(values / values.sum(axis=0))
    np.fill_diagonal(signed, np.nan)
    for name, correlation in (("r", signed), ("r_absolute", abs(signed))):
        rows = [(correlation[domain == label], domain == label) for label in range(6)]
        ratios = [np.nanmean(block[:, is_member]) / block[:, ~is_member].mean() for block, is_member in rows]
        assert scores[name] == pytest.approx(np.mean(ratios))
    assert scores["r_absolute"] > 1.3 * scores["r_absolute_shifted"]


@pytest.mark.parametrize("header", ["", "#Chr\tstart\tend\tpid\tgid\tstrand\tA\tB\tC\n"])
def test_signal_in_qtltools_layout(tmp_path, header):
    (tmp_path / "signal.bed").write_text(f"{header}22\t5\t6\tg1\t120\t+\t1\t2\t3\n22\t8\t9\tg2\t75\t-\t4\t5\t6\n")
    assert read_signal(tmp_path / "signal.bed")[1].tolist() == [[1, 2, 3], [4, 5, 6]]


def test_signal_of_hundreds_of_individuals(tmp_path):
    values = np.arange(600.0).reshape(2, 300)
    table = create_points([100, 900]).join(pd.DataFrame(values).add_prefix("person"))
    np.testing.assert_array_equal(read_signal(save_table(table, tmp_path / "signal.tsv", header=True))[1], values)


def test_text_columns_after_the_signal_are_ignored(tmp_path):
    (tmp_path / "signal.tsv").write_text("chrom\tstart\tend\tA\tB\tC\tnote\n22\t5\t6\t1\t2\t3\tchecked\n")
    assert read_signal(tmp_path / "signal.tsv")[1].tolist() == [[1, 2, 3]]


def test_header_determines_the_node_column(tmp_path):
    truth = pd.DataFrame({"node": list("wxyz"), "community": [0, 0, 1, 1]})
    swapped = truth[["community", "node"]]
    for source in (swapped, save_table(swapped, tmp_path / "swapped.tsv", header=True)):
        assert hiclear.evaluate(source, reference=truth).scores["nmi"] == 1


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        (create_points([100, 900, 2500]), "boundaries"),
        (create_bed([(0, 300), (300, 1000), (1100, 1500)]), "domains"),
        (create_points(range(100, 1000, 100)).assign(name=list("aaabbbccc")), "communities"),
    ],
)
def test_kind_is_detected(tmp_path, table, kind):
    assert hiclear.evaluate(save_table(table, tmp_path / "result.bed")).scores["kind"] == kind


def test_table_and_json_output_agree(cli, tmp_path):
    calls = save_table(create_points([100_000, 300_000, 900_000]), tmp_path / "boundaries.bed")
    command = "evaluate", calls, "--ctcf", save_table(create_points([110_000, 600_000]), tmp_path / "peaks.bed")
    table = dict(line.split("\t") for line in cli(*command).stdout.splitlines())
    assert table["ctcf_percent"] == "33.33"
    assert json.loads(cli(*command, "--json").stdout)["ctcf_percent"] == pytest.approx(100 / 3)


@pytest.mark.parametrize(
    ("result", "option", "option_text", "cause"),
    [
        ("", "--ctcf", "chr1\t1\t2\n", "is empty"),
        ("chr1\t0\t900\n", "--reference", "chr2\t0\t900\n", "in common"),
        ("chr1\t0\t900\n", "--ctcf", "chr2\t1\t2\n", "in common"),
        ("chr1\t0\t900\n", "--signal", "chr1\t1\t2\t5\t6\n", "2 individuals"),
        ("chr1\t0\t900\n", "--signal", "chr1\t1\t2\t5\t6\t7\nchr1\t3\t4\t5\tNA\t7\n", "line 2: a value is missing"),
        ("chr1\t0\t900\n", "--reference", "a\t1\nb\t2\n", "give a reference with intervals"),
        ("a\t1\nb\t2\n", "--reference", "x\t1\ny\t2\n", "no node in common"),
        ("a\t1\na\t2\n", "--reference", "a\t1\nb\t2\n", "already has another community"),
        ("chr1\t0\t10\nchr1\t5000\t5300\n", "--ctcf", "chr1\t1\t2\n", "specify --kind"),
    ],
)
def test_bad_input(get_error_message, tmp_path, result, option, option_text, cause):
    (tmp_path / "result.tsv").write_text(result)
    (tmp_path / "other.tsv").write_text(option_text)
    assert cause in get_error_message("evaluate", tmp_path / "result.tsv", option, tmp_path / "other.tsv", output=False)


@pytest.fixture(scope="module")
def yardstick(shared):
    return runpy.run_path(str(shared / "yardstick" / "score.py"))


@pytest.mark.parametrize("case", ["gm12878_chr20_25kb", "gm12878_chr22_50kb"])
def test_boundaries_and_domains_agree_with_the_yardstick(yardstick, case):
    reference, sites = (yardstick["reference"](case, kind) for kind in ("arrowhead", "ctcf_rad21"))
    truth = yardstick["read_bed"](reference).to_numpy(int)
    chrom = case.split("_")[1]
    intervals = (truth + np.random.default_rng(0).integers(-8, 9, truth.shape) * 5000)[::2]
    intervals = intervals[intervals[:, 0] < intervals[:, 1]]
    options = {"reference": reference, "tolerance": yardstick["tolerance_bp"](case)}

    scores = hiclear.evaluate(create_points(intervals.ravel(), chrom), ctcf=sites, kind="boundaries", **options).scores
    expected = yardstick["score_boundaries"](case, intervals.ravel())
    assert (scores["boundary_f1"], scores["ctcf_percent"] / 100) == pytest.approx(
        (expected["f1"], expected["ctcf_share"])
    )
    scores = hiclear.evaluate(create_bed(intervals, chrom), kind="domains", **options).scores
    assert scores["domain_f1"] == pytest.approx(yardstick["score_domains"](case, intervals)["f1"])


def test_nmi_agrees_with_the_yardstick(yardstick, shared, tmp_path):
    labels = shared / "data" / "networks" / "butterfly_labels.tsv"
    calls = pd.read_csv(labels, sep="\t").sample(frac=0.9, random_state=0)
    calls.iloc[:200, 1] = calls.iloc[200:400, 1].to_numpy()
    path = save_table(calls, tmp_path / "calls.tsv", header=True)
    expected = yardstick["score_communities"](labels, path)["nmi"]
    assert hiclear.evaluate(path, reference=labels).scores["nmi"] == pytest.approx(expected)


TOPDOM = "chr from.id from.coord to.id to.coord tag size\n"
CWORLD = "# cworld::dekker\nheader start end binStart binEnd binMidpoint boundaryHeader boundaryStrength\n"
COOLTOOLS = "chrom start end region is_bad_bin log2_insulation_score_100000 is_boundary_100000"


@pytest.mark.parametrize(
    ("text", "kind", "intervals"),
    [
        (f"{COOLTOOLS}\n7 0 10 7 True nan False\n7 10 20 7 False -0.5 True\n", "boundaries", [(10, 20)]),
        (TOPDOM + "7 1 0 2 20 gap 20\n7 3 20 9 90 domain 70\n", "domains", [(20, 90)]),
        ("7 1 0 2 20 gap 20\n7 3 20 9 90 domain 70\n", "domains", [(20, 90)]),
        (CWORLD + "boundary.0|hg19|chr7:41-81 41 81 1 2 1.5 bin1|hg19|chr7:41-81 0.7\n", "boundaries", [(40, 80)]),
        ("chr7 HiCExplorer boundary 15 25 -1.5 . . ID=B00001;delta=0.9\n", "boundaries", [(15, 25)]),
        ("##gff-version 3\n7 . TAD 21 90 . . . ID=a\n7 . TAD 91 99 . . . ID=b\n", "domains", [(20, 90), (90, 99)]),
    ],
    ids=["cooltools", "TopDom", "bare TopDom", "cworld", "HiCExplorer", "GFF"],
)
def test_other_callers_tables(tmp_path, text, kind, intervals):
    (tmp_path / "calls.txt").write_text(text.replace(" ", "\t"))
    options = {"reference": create_bed(intervals, "chr7"), "reference_kind": kind, "tolerance": 0}
    scores = hiclear.evaluate(tmp_path / "calls.txt", **options).scores
    assert (scores["kind"], scores["boundary_f1"], scores.get("domain_f1", 1)) == (kind, 1, 1)


def test_window_selects_a_cooltools_column(tmp_path):
    table = create_points([5, 15, 25]).assign(
        is_boundary_100000=[True, True, False], is_boundary_200000=[False, True, False]
    )
    for source in (table, save_table(table, tmp_path / "insulation.tsv", header=True)):
        assert [hiclear.evaluate(source, window=window).scores["boundaries"] for window in ("100kb", 200_000)] == [2, 1]
        with pytest.raises(hiclear.InputError, match="windows 100000, 200000; choose one with --window"):
            hiclear.evaluate(source)


def test_score_track_is_rejected(tmp_path):
    track = create_points(range(5, 500, 10)).assign(score=np.sin(np.arange(50)))
    with pytest.raises(hiclear.InputError, match="a row for every bin"):
        hiclear.evaluate(save_table(track, tmp_path / "domain_score.bedgraph"))


@pytest.mark.parametrize("kind", ["boundaries", "domains"])
def test_result_directory_and_file_give_equal_scores(tmp_path, kind):
    case = hiclear.simulate_map(length="10Mb", output=tmp_path / "case")
    calls = hiclear.call(case.map, output=tmp_path / "out")
    options = {"reference": case, "kind": kind, "reference_kind": kind}
    expected = hiclear.evaluate(tmp_path / f"out/{kind}.bed", ctcf=case.boundaries, **options).scores
    assert expected["boundary_f1"] > 0.5
    for source in (calls, tmp_path / "out"):
        assert hiclear.evaluate(source, ctcf=[case.boundaries[:5], case.boundaries[5:]], **options).scores == expected


def test_special_node_names_round_trip(tmp_path):
    names = ["#a", "=1+1", "'=1+1", '"b', "-c"], list("fghij")
    edges = pd.DataFrame(
        [(source, target) for group in names for source in group for target in group], columns=["source", "target"]
    )
    truth = pd.DataFrame({"node": [*names[0], *names[1]], "community": [0] * 5 + [1] * 5})
    for source in (hiclear.network(edges, output=tmp_path / "out"), tmp_path / "out", tmp_path / "out/communities.tsv"):
        scores = hiclear.evaluate(source, reference=truth).scores
        assert (scores["reference_nodes_missing"], scores["nmi"]) == (0, pytest.approx(1))


def test_repr_and_html_show_the_scores():
    boundaries = create_points([100_000, 300_000])
    evaluation = hiclear.evaluate(boundaries, ctcf=boundaries[:1], kind="boundaries")
    assert repr(evaluation) == "<Evaluation: kind boundaries, ctcf_percent 50>"
    html = evaluation._repr_html_()
    assert all(f"<p>{name}: " in html for name in evaluation.scores)
    assert "sites_per_boundary" in html


def test_a_comparison_is_scored_by_class_of_change(tmp_path):
    options = {"length": "20Mb", "resolution": "25kb", "depth": 2000}
    maps = hiclear.simulate_map(**options).map, hiclear.simulate_map(**options, lost=0.3).map
    changes = hiclear.compare(a=maps[0], b=maps[1], output=tmp_path / "out").changes
    peaks = changes.query("change == 'lost'").assign(chrom="1")
    scores = hiclear.evaluate(tmp_path / "out", ctcf=peaks[["chrom", "start", "end"]]).scores
    assert scores["ctcf_boundaries"] == len(changes)
    assert scores["ctcf_boundaries_lost"] == len(peaks) > 0
    assert scores["ctcf_percent_lost"] == 100
    assert scores["ctcf_percent_same"] == 0
