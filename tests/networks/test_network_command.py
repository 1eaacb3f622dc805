import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hiclear

EDGE_LIST = "a\tb\t1\nb\tc\t2\na\tc\t3\nc\td\t1\n"


def test_simulate_network_and_evaluate_commands_compose(cli, tmp_path):
    simulation = tmp_path / "simulation"
    output = tmp_path / "out"
    options = "--nodes", 120, "--communities", 3, "--noise", 0.8, "--noise-views", 1, "--links", 0.1
    assert cli("simulate", "network", *options, "-o", simulation).exit_code == 0
    views = simulation / "view_1.tsv", simulation / "view_2.tsv"
    command = "network", *views, "--links", simulation / "links.tsv", "-o", output
    assert cli(*command).stdout.startswith("3 communities among 120 nodes")
    assert sorted(path.name for path in output.glob("[!.]*")) == ["communities.tsv", "network.tsv", "run.json"]
    scores = json.loads(
        cli("evaluate", output / "communities.tsv", "--reference", simulation / "truth.tsv", "--json").stdout
    )
    assert scores["nmi"] == pytest.approx(1)

    edges = pd.read_csv(output / "network.tsv", sep="\t")
    run = json.loads((output / "run.json").read_text())
    assert list(edges) == ["source", "target", "weight"]
    assert (edges["source"] < edges["target"]).all()
    assert not edges.duplicated(["source", "target"]).any()
    assert 2 * edges["weight"].sum() == pytest.approx(120, rel=1e-3)
    assert run["alpha"][0] > 0.9
    assert run["parameters"]["link_trust"] > 0.5

    original_bytes = [(output / name).read_bytes() for name in ("communities.tsv", "network.tsv")]
    assert "--force" in cli(*command).stderr
    assert cli(*command, "--force").exit_code == 0
    assert [(output / name).read_bytes() for name in ("communities.tsv", "network.tsv")] == original_bytes


def test_options_are_passed_to_the_solver(cli, tmp_path):
    np.save(tmp_path / "w.npy", hiclear.simulate_network(nodes=60, communities=3, noise=0.5).views[0])
    options = "--communities", 2, "--neighbours", 7, "--preset", "paper"
    cli("network", tmp_path / "w.npy", *options, "-o", tmp_path / "out")
    parameters = json.loads((tmp_path / "out" / "run.json").read_text())["parameters"]
    assert [parameters[name] for name in ("communities", "neighbours", "regime")] == [2, 7, "paper"]
    assert (tmp_path / "out" / "communities.tsv").read_text().startswith("node\tcommunity\n0\t0\n1\t")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EDGE_LIST + "d\te\tNaN\n", "line 5: has a missing (NaN) weight"),
        (EDGE_LIST + "d\te\t-2\n", "line 5: has the negative weight -2"),
        (EDGE_LIST + "d\te\tinf\n", "line 5: has an infinite weight"),
        (EDGE_LIST + "d\te\theavy\n", "line 5: column 3 holds 'heavy'"),
        ("0,1,1,1\n1,0,nan,1\n1,1,0,1\n1,1,1,0\n", "row 1, column 2 (counted from 0) has a missing"),
        ("0,1,1,1\n1,0,1,1\n1,1,0,-1\n1,1,1,0\n", "row 2, column 3 (counted from 0) has the negative"),
        ("0,1,1,1,2\n1,0,1,1\n1,1,0,1,2\n1,1,1,0,2\n2,2,2,2,0\n", "line 2: the number of fields is 4, not 5"),
        ("0,1,1,1,2\n1,0,1,1,2,2\n1,1,0,1,2\n1,1,1,0,2\n2,2,2,2,0\n", "line 2: the number of fields is 6, not 5"),
        ("0,1,1,1,2\n1,0,1,1,2\n1,1,0,1,2\n", "not a square matrix"),
        (",a,a,b,c\na,0,1,1,1\na,1,0,1,1\nb,1,1,0,1\nc,1,1,1,0\n", "'a' is on several rows"),
        ("a\tb\t1\t2\nb\tc\t3\t4\n", "unclear which"),
        ("a\ta\t1\nb\tc\t0\n", "has no edge"),
        ("target\tweight\na\t1\nb\t2\n", "one column of nodes"),
        (",a,b,c,d\nb,0,1,1,1\na,1,0,1,1\nc,1,1,0,1\ne,1,1,1,0\n", "rows and columns name different nodes"),
        ("%%MatrixMarket matrix coordinate real general\n% a note\n3 3 1\n1 2 0,5\n", "line 4: holds a value"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 1\n1 2 5\0\n", "line 3: holds a value"),
        ("0 inf 1 1\n1 0 1 1\n1 1 0 1\n1 1 1 0\n", "infinite weight"),
        ("", "is empty"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1\n", "not a complete, valid Matrix Market"),
    ],
)
def test_invalid_text_is_rejected(get_error_message, tmp_path, text, message):
    (tmp_path / "bad.txt").write_text(text)
    line = get_error_message("network", tmp_path / "bad.txt")
    assert "bad.txt" in line
    assert message in line


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.ones((3, 4)), "square"), (np.ones((2, 3, 3)), "square"), (np.full((2, 2), "a"), "real numbers")],
)
def test_invalid_arrays_are_rejected(get_error_message, tmp_path, array, message):
    np.save(tmp_path / "bad.npy", array)
    assert message in get_error_message("network", tmp_path / "bad.npy")


def test_truncated_and_missing_files_are_rejected(get_error_message, tmp_path):
    np.save(tmp_path / "truncated.npy", np.ones((30, 30)))
    sparse.save_npz(tmp_path / "truncated.npz", sparse.csr_array(np.ones((30, 30))))
    for path in tmp_path.glob("truncated.*"):
        path.write_bytes(path.read_bytes()[:300])
        assert "not a complete, valid" in get_error_message("network", path)
    assert "no such file" in get_error_message("network", tmp_path / "absent.tsv")


def test_incompatible_inputs_are_rejected(get_error_message, tmp_path):
    lower_case = tmp_path / "lower_case.tsv"
    upper_case = tmp_path / "upper_case.tsv"
    lower_case.write_text(EDGE_LIST)
    upper_case.write_text(EDGE_LIST.upper())
    assert "no node in common" in get_error_message("network", lower_case, upper_case)
    assert "no link joins two nodes" in get_error_message("network", lower_case, "--links", upper_case)
    assert "4 connected nodes, too few for 5 communities" in get_error_message(
        "network", lower_case, "--communities", 5
    )
    with pytest.raises(hiclear.HiclearError, match="has 4 nodes, network 1 has 3"):
        hiclear.network([np.ones((3, 3)), np.ones((4, 4))])
