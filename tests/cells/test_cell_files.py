"""The inputs and outputs of `cells`."""

import gzip
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hiclear

RESOLUTION_BP = 1_000_000
CELL_COUNT = 24


@pytest.fixture(scope="module")
def simulated():
    return hiclear.simulate_cells(
        cell_counts=(12, 12), chromosomes=2, length="60Mb", resolution="1Mb", switched_fraction=0.3
    )


@pytest.fixture(scope="module")
def scool(simulated, tmp_path_factory):
    path = tmp_path_factory.mktemp("cells") / "cells.scool"
    simulated.write(path)
    return path


@pytest.fixture(scope="module")
def coolers(scool, simulated):
    return {name: cooler.Cooler(f"{scool}::/cells/{name}") for name in simulated.maps}


@pytest.fixture(scope="module")
def pixel_tables(coolers):
    return {name: cell.pixels(join=True)[:] for name, cell in coolers.items()}


@pytest.fixture(scope="module")
def reference(scool, simulated):
    return hiclear.cells(scool, labels=simulated.labels, output=scool.with_name("reference"))


def get_pooled_pixels(directory, cluster):
    return cooler.Cooler(str(directory / f"cluster_{cluster}.cool")).pixels()[:]


def assert_same_result(result, directory, reference, scool):
    pd.testing.assert_frame_equal(result.cells, reference.cells)
    pd.testing.assert_frame_equal(get_pooled_pixels(directory, 0), get_pooled_pixels(scool.with_name("reference"), 0))


def expand_to_reads(pixels):
    reads = pixels.loc[pixels.index.repeat(pixels["count"])]
    offsets = np.random.default_rng(0).integers(1, RESOLUTION_BP + 1, (2, len(reads)))
    return reads.assign(pos1=reads["start1"] + offsets[0], pos2=reads["start2"] + offsets[1], strand="+", tag="ACGT")


def test_pooled_maps_are_the_sums_of_their_cells(reference, coolers, scool):
    assert reference.run["cluster_sizes"] == [12, 12]
    for cluster, cells in reference.cells.groupby("cluster"):
        matrices = [coolers[name].matrix(balance=False)[:] for name in cells["cell"]]
        pooled = cooler.Cooler(str(scool.with_name("reference") / f"cluster_{cluster}.cool"))
        np.testing.assert_array_equal(pooled.matrix(balance=False)[:], sum(matrices))
        assert cells["contacts"].tolist() == [np.triu(matrix).sum() for matrix in matrices]


def test_contact_decay_is_the_mean_of_each_diagonal(reference, scool):
    pooled = cooler.Cooler(str(scool.with_name("reference") / "cluster_0.cool"))
    matrices = [pooled.matrix(balance=False).fetch(chrom) for chrom in pooled.chromnames]
    total = sum(np.triu(matrix, 1).sum() for matrix in matrices)
    expected = [np.mean([matrix.diagonal(offset) for matrix in matrices]) / total for offset in (1, 2, 3)]
    decay = reference.contact_decay.query("cluster == 0").head(3)
    assert decay["distance"].tolist() == [1_000_000, 2_000_000, 3_000_000]
    np.testing.assert_allclose(decay["probability"], expected)


@pytest.mark.parametrize(
    ("suffix", "columns", "header"),
    [
        (".txt", "chrom1 start1 chrom2 start2 count", ""),
        (".txt", "chrom1 pos1 chrom2 pos2", ""),
        (".contact.tsv.gz", "tag chrom1 pos1 strand count chrom2 pos2 strand", ""),
        (".pairs", "chrom1 pos1 chrom2 pos2 strand strand tag", ""),
        (".pairs", "tag chrom1 pos1 chrom2 pos2 strand strand", "## pairs format v1.0\n"),
    ],
    ids=["scVI-3D", "scDEC-Hi-C", "scHiCluster", "GAGE-seq", "4DN"],
)
def test_a_directory_of_text_files_matches_the_scool(suffix, columns, header, pixel_tables, reference, scool, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/README.md").write_text("Not a cell.")
    for name, pixels in pixel_tables.items():
        rows = expand_to_reads(pixels) if "pos1" in columns else pixels
        text = (header + rows[columns.split()].to_csv(sep="\t", header=False, index=False)).encode()
        (tmp_path / "in" / f"{name}{suffix}").write_bytes(gzip.compress(text, 1) if suffix.endswith("gz") else text)
    result = hiclear.cells(tmp_path / "in", resolution="1Mb" if "pos1" in columns else None, output=tmp_path / "out")
    assert_same_result(result, tmp_path / "out", reference, scool)


def test_a_table_of_all_cells_matches_the_scool(pixel_tables, reference, scool, tmp_path):
    rows = pd.concat(pixel_tables, names=["cell_name", "cell_id"]).reset_index()
    rows = rows.rename(columns={"start1": "pos1", "start2": "pos2"}).drop(columns=["end1", "end2"])
    rows.to_csv(tmp_path / "data.txt", sep="\t", index=False)
    result = hiclear.cells(tmp_path / "data.txt", output=tmp_path / "out")
    assert_same_result(result, tmp_path / "out", reference, scool)


def test_read_pairs_are_pooled_at_10_kb(pixel_tables, tmp_path):
    reads = pd.concat({name: expand_to_reads(pixels) for name, pixels in pixel_tables.items()}, names=["cell", "row"])
    reads.reset_index()[["cell", "chrom1", "pos1", "chrom2", "pos2"]].to_csv(tmp_path / "all.csv", index=False)
    result = hiclear.cells(tmp_path / "all.csv")
    assert result.run["cluster_sizes"] == [12, 12]
    assert result.get_map(1).resolutions == (10_000,)


@pytest.mark.parametrize("header", ["cell\tmap\tplate\n", "sample\tmap\tplate\n", ""])
def test_a_sheet_matches_the_scool_and_gives_labels(header, coolers, reference, scool, tmp_path):
    sheet = scool.with_name(f"sheet{len(header)}.tsv")
    label = "\tA" if header else ""
    sheet.write_text(header + "".join(f"{name}\tcells.scool::/cells/{name}{label}\n" for name in coolers))
    result = hiclear.cells(sheet, output=tmp_path / "out")
    assert_same_result(result, tmp_path / "out", reference, scool)
    assert list(result.run["associations"]) == (["depth", "plate"] if header else ["depth"])


def test_coolers_at_the_root_match_the_scool(reference, scool, tmp_path):
    with h5py.File(scool) as source, h5py.File(tmp_path / "old.mcool", "w") as target:
        for name, group in source["cells"].items():
            source.copy(group, target, name)
    result = hiclear.cells(tmp_path / "old.mcool", output=tmp_path / "out")
    assert_same_result(result, tmp_path / "out", reference, scool)


def test_two_files_with_the_same_barcodes_are_batches(scool):
    result = hiclear.cells([scool, scool], clusters=2)
    assert result.cells["cell"].iloc[[0, CELL_COUNT]].tolist() == ["cell00000-1", "cell00000-2"]
    assert result.run["associations"]["input"]["explained_fraction"] == 0


def test_each_bad_cell_gets_a_line_and_the_run_goes_on(simulated, pixel_tables, coolers, tmp_path):
    bins = next(iter(coolers.values())).bins()[:]
    cooler.create_cooler(str(tmp_path / "no_pixels.cool"), bins, {"bin1_id": [], "bin2_id": [], "count": []})
    (tmp_path / "no_rows.txt").touch()
    (tmp_path / "damaged.cool").write_bytes((tmp_path / "no_pixels.cool").read_bytes()[:3000])

    def simulate_cell(**options):
        options = {"cell_counts": (1,), "chromosomes": 2, "length": "60Mb", "resolution": "1Mb"} | options
        return hiclear.simulate_cells(**options).maps["cell00000"]

    bad_cells = {
        "no_pixels": (tmp_path / "no_pixels.cool", "empty"),
        "no_rows": (tmp_path / "no_rows.txt", "empty"),
        "damaged": (tmp_path / "damaged.cool", "unreadable"),
        "missing": (tmp_path / "missing.cool", "unreadable"),
        "shallow": (simulate_cell(contacts=20), "too few contacts"),
        "finer": (simulate_cell(resolution="500kb"), "different bins"),
        "other_assembly": (simulate_cell(length="61Mb"), "different bins"),
        "bulk": (simulate_cell(contacts=400_000, depth_ratio=1), "bulk map"),
    }
    result = hiclear.cells(simulated.maps | {name: source for name, (source, _) in bad_cells.items()})
    excluded = result.cells.query("cluster == -1").set_index("cell")["status"]
    assert excluded.to_dict() == {name: status for name, (_, status) in bad_cells.items()}
    assert result.run["cluster_sizes"] == [12, 12]
    assert len(result.embedding) == CELL_COUNT
    lines = [line for line in result.summary() if line.startswith("Left out")]
    assert len(lines) == 5
    assert "its bins are 500 kb, not 1 Mb" in " ".join(lines)


def test_a_damaged_cell_of_a_scool_is_left_out(scool, tmp_path):
    with h5py.File(scool.copy(tmp_path / "damaged.scool"), "r+") as file:
        del file["cells/cell00003/pixels/count"]
        file["cells/cell00005/pixels/bin2_id"][0] = 10**6
        file["cells/cell00007/pixels/count"][0] = -1
    cells = hiclear.cells(tmp_path / "damaged.scool").cells
    assert cells.index[cells["status"] == "unreadable"].tolist() == [3, 5, 7]


def test_a_bulk_map_is_rejected(reference, scool):
    with pytest.raises(hiclear.InputError, match="is a single contact map, not a set of cells"):
        hiclear.cells(scool.with_name("reference") / "cluster_0.cool")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": 0}, "clusters must be 1 or more, got 0"),
        ({"clusters": 25}, "at most the number of usable cells, 24"),
        ({"min_contacts": 10**6}, "has 0 usable cells.*Left out 24 cells with fewer than"),
        ({"resolution": "1500kb"}, "multiple of the cells' bin size, 1 Mb"),
        ({"resolution": "20Mb"}, "no selected chromosome has 8 bins"),
        ({"chrom": "chr9"}, "no chromosome 'chr9'"),
        ({"batch": "plate"}, "batch must be the name of a label"),
        ({"labels": pd.DataFrame({"cell": ["x"], "type": ["y"]})}, "names none of the cells"),
    ],
)
def test_a_bad_option_is_named(options, message, scool):
    with pytest.raises(hiclear.InputError, match=message):
        hiclear.cells(scool, **options)


def test_selections_change_the_embedding_but_not_the_pooled_maps(scool, pixel_tables, tmp_path):
    blacklist = pd.DataFrame({"chrom": ["1"], "start": [0], "end": [9_000_001]})
    result = hiclear.cells(scool, chrom="1", blacklist=blacklist, clusters=1, output=tmp_path)
    query = "chrom1 == 'chr1' and chrom2 == 'chr1' and 10_000_000 <= start1 < start2"
    expected = [pixels.query(query)["count"].sum() for pixels in pixel_tables.values()]
    assert result.cells["informative_contacts"].tolist() == expected
    assert get_pooled_pixels(tmp_path, 0)["count"].sum() == result.cells["contacts"].sum()


def test_sex_chromosomes_are_not_compared(scool, tmp_path):
    with h5py.File(scool.copy(tmp_path / "x.scool"), "r+") as file:
        file["chroms/name"][1] = b"chrX"
    assert hiclear.cells(tmp_path / "x.scool").run["parameters"]["embedding_chromosomes"] == ["chr1"]


def test_another_process_gives_the_same_bytes(reference, scool, simulated, tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        hiclear.cells(scool, labels=simulated.labels, executor=executor, output=tmp_path)
    for name in hiclear.load(tmp_path).run["files"]:
        assert (tmp_path / name).read_bytes() == (scool.with_name("reference") / name).read_bytes()


def test_a_dask_cluster_gives_the_same_result(reference, scool, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        result = hiclear.cells(scool, scheduler=cluster.scheduler_address, output=tmp_path)
    assert_same_result(result, tmp_path, reference, scool)


def test_readers_log_nothing_per_cell(pixel_tables, tmp_path, caplog):
    for name in list(pixel_tables)[:4]:
        pixel_tables[name].to_csv(tmp_path / f"{name}.bg2", sep="\t", header=False, index=False)
    with caplog.at_level("INFO", "hiclear"):
        assert hiclear.cells(tmp_path).run["cluster_sizes"] == [4]
    assert str(tmp_path) not in caplog.text


def test_user_text_stays_text_after_writing_loading_and_reporting(simulated, tmp_path):
    names = ["=1+1", "NA", "<b>", *list(simulated.maps)[3:]]
    labels = pd.DataFrame({"cell": names, "$\\x$": ["<i>", "_a", ""] * 8, "age": np.arange(CELL_COUNT) / 2})
    result = hiclear.cells(dict(zip(names, simulated.maps.values(), strict=True)), labels=labels, output=tmp_path / "a")
    assert "\n'=1+1\t" in (tmp_path / "a/cells.tsv").read_text()
    hiclear.load(tmp_path / "a").write(tmp_path / "b")
    loaded = hiclear.load(tmp_path / "b")
    for table in ("cells", "embedding", "labels"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(result, table))
    assert (tmp_path / "b/cluster_1.cool").read_bytes() == (tmp_path / "a/cluster_1.cool").read_bytes()
    page = hiclear.report(tmp_path / "b").read_text()
    assert "Depth does not explain the clusters" in page
    assert "<i>" not in page


def test_the_figure_has_its_panels_on_given_axes(reference):
    figure = hiclear.plot(reference, ax=Figure().add_subplot())
    titles = {ax.get_title() for ax in figure.axes}
    assert {"Cluster", "Contacts", "type", "batch", "compaction", "P(s) of each cluster"} <= titles
