"""Invalid input gives one line with the file, the cause and the remedy, a non-zero exit code, and no directory."""

import gzip
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from text_maps import make_bin_table, make_planted_upper, write_cool, write_hic, write_mcool, write_rao

UPPER = make_planted_upper(100, contacts=100_000)
BINS = make_bin_table({"chr5": len(UPPER)}, 20_000)


@pytest.fixture
def assert_rejected(cli, tmp_path, capfd):
    def assert_error(*arguments, file, cause):
        result = cli("call", *arguments, "-o", tmp_path / "new/out")
        lines = (result.output + capfd.readouterr().err).splitlines()
        (line,) = (line for line in lines if not line.startswith("Compiling"))  # printed on the first run only
        assert result.exit_code == 1
        assert re.fullmatch(rf"hiclear: .*{re.escape(Path(file).name)}.*{cause}.*; \w.+", line), line
        assert not (tmp_path / "new").exists()

    return assert_error


@pytest.mark.parametrize("name", ["a.cool", "a.hic", "a.pairs.gz"])
def test_missing_or_empty_file(assert_rejected, tmp_path, name):
    assert_rejected(tmp_path / name, file=name, cause="no such file")
    assert_rejected(f"{tmp_path / name}::/resolutions/5000", file=name, cause="no such file")
    (tmp_path / name).touch()
    assert_rejected(tmp_path / name, file=name, cause="is empty")


def write_gzipped(directory, upper, bins):
    path = directory / "chr5.RAWobserved.gz"
    path.write_bytes(gzip.compress(write_rao(directory, upper, bins).read_bytes()))
    return path


@pytest.mark.parametrize("write", [write_cool, write_mcool, write_hic, write_gzipped])
def test_truncated_file(assert_rejected, tmp_path, write):
    path = write(tmp_path, UPPER, BINS)
    content = path.read_bytes()
    for fraction in (0.002, 0.1, 0.5, 0.9, 0.99):
        path.write_bytes(content[: int(fraction * len(content))])
        assert_rejected(path, file=path, cause="incomplete")


def test_corrupt_hdf5_chunk(assert_rejected, tmp_path):
    path = write_cool(tmp_path, UPPER, BINS)
    with h5py.File(path) as file:
        chunk = file["pixels/count"].id.get_chunk_info(0)
    with path.open("r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"\xff" * 16)
    assert_rejected(path, file=path, cause="damaged")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is an image"),
        (gzip.compress(b"BAM\1\0\0\0\0"), "alignments"),
        (b"<html>\n<head><title>404 Not Found</title></head>\n</html>\n", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS pointer"),
        (b">chr1\nACGT\nACGT\n", "not a contact map"),
        (BINS.assign(id=BINS.index).to_csv(sep="\t", header=False, index=False).encode(), "lists intervals"),
    ],
    ids=["png", "bam", "html", "lfs", "fasta", "bed"],
)
def test_unsupported_file_type(assert_rejected, tmp_path, content, cause):
    (tmp_path / "a.cool").write_bytes(content)
    assert_rejected(tmp_path / "a.cool", file="a.cool", cause=cause)


def test_hdf5_file_that_is_not_a_cooler(assert_rejected, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["matrix/data"] = [1, 2]
    assert_rejected(tmp_path / "a.h5", file="a.h5", cause="not a cooler")


@pytest.mark.parametrize("write", [write_cool, write_hic, write_rao])
def test_negative_counts(assert_rejected, tmp_path, write):
    upper = UPPER.astype(float)
    upper[50, 53] = -2
    path = write(tmp_path, upper, BINS)
    assert_rejected(path, file=path, cause="negative")


@pytest.mark.parametrize("write", [write_cool, write_mcool, write_hic, write_rao])
def test_missing_resolution(assert_rejected, tmp_path, write):
    path = write(tmp_path, UPPER, BINS)
    assert_rejected(path, "-r", "25kb", file=path, cause="no resolution of 25 kb(?=; choose 20 kb)")


@pytest.mark.parametrize("option", [("--chrom", "chr9"), ("--region", "chr9:0-1Mb")])
def test_missing_chromosome(assert_rejected, tmp_path, option):
    assert_rejected(
        write_cool(tmp_path, UPPER, BINS), *option, file="map.cool", cause="no chromosome 'chr9'(?=.*from chr5)"
    )


def test_region_beyond_the_chromosome_end(assert_rejected, tmp_path):
    assert_rejected(
        write_cool(tmp_path, UPPER, BINS), "--region", "chr5:3Mb-4Mb", file="map.cool", cause="ends at 2 Mb"
    )


@pytest.mark.parametrize("option", ["--links", "--blacklist"])
def test_no_common_chromosome_lists_both_name_sets(assert_rejected, tmp_path, option):
    (tmp_path / "a.txt").write_text("2L\t0\t5\t2L\t0\t5\n")
    path = write_cool(tmp_path, UPPER, BINS)
    assert_rejected(path, option, tmp_path / "a.txt", file="a.txt", cause="no chromosome in common.*2L.*chr5")


def test_replicates_on_different_assemblies(assert_rejected, tmp_path):
    longer_map = write_cool(tmp_path, np.pad(UPPER, (0, 9)), make_bin_table({"chr5": 109}, 20_000), name="other.cool")
    assert_rejected(write_cool(tmp_path, UPPER, BINS), longer_map, file=longer_map, cause="bp long")


def test_coordinate_above_the_limit(assert_rejected, tmp_path):
    (tmp_path / "chr1_1kb.txt").write_text("0 0 1\n0 1000000000000000 1\n")
    assert_rejected(tmp_path / "chr1_1kb.txt", file="chr1_1kb.txt", cause="line 2.*past the limit")
