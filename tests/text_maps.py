"""Writers of a test map in each format, and a reader of any map into a dense upper triangle.

Each writer takes a directory, a dense upper triangle and a bin table, and returns the path of the map.
"""

import h5py
import numpy as np
import pandas as pd

from hiclear.analyses.simulate_map.planting import plant_map

TSV_OPTIONS = {"sep": "\t", "header": False, "index": False, "na_rep": "nan"}


def make_bin_table(bin_counts, resolution):
    """Return uniform bins. `bin_counts` maps each chromosome to its number of bins."""
    rows = [(chrom, n * resolution, (n + 1) * resolution) for chrom, count in bin_counts.items() for n in range(count)]
    return pd.DataFrame(rows, columns=["chrom", "start", "end"])


def make_random_upper(rng, size, *, integer=True):
    """Return a random upper triangle with a positive diagonal. Fractional values are exact in float32."""
    upper = np.triu(rng.poisson(1.0, (size, size))) + np.eye(size, dtype=int)
    return upper if integer else upper * rng.integers(1, 4000, upper.shape) / 64


def make_planted_upper(size, *, contacts, **options):
    """Return the upper triangle of a simulated map with nested domains."""
    band = plant_map(size, sizes_bins=(8, 30), contacts=contacts, nested_fraction=0.5, **options).counts
    rows, distances = np.nonzero(band)
    upper = np.zeros((size, size), int)
    upper[rows, rows + distances] = band[rows, distances]
    return upper


def symmetrize_upper(upper):
    return upper + np.triu(upper, 1).T


def make_triplets(upper, scale=1, offset=0):
    """Return the non-zero pixels as columns i, j and count, with bin n written as `n * scale + first`."""
    rows, columns = np.nonzero(upper)
    return pd.DataFrame({"i": rows * scale + offset, "j": columns * scale + offset, "count": upper[rows, columns]})


def write_cool(directory, upper, bins, name="map.cool", **options):
    import cooler  # slow to import, and the fuzzer does not need it

    pixels = make_triplets(upper).set_axis(["bin1_id", "bin2_id", "count"], axis=1)
    cooler.create_cooler(str(directory / name), bins, pixels, dtypes={"count": upper.dtype}, **options)
    return directory / name


def write_legacy_cool(directory, upper, bins):
    """Write a cooler whose bins have gaps, overlaps or an offset, as cooler did before 0.12."""
    bins_by_chrom = bins.groupby("chrom", sort=False)
    (bin_size,) = (bins["end"] - bins["start"]).unique()
    path = write_cool(directory, upper, make_bin_table(bins_by_chrom.size().to_dict(), bin_size))
    with h5py.File(path, "r+") as file:
        file["bins/start"][:] = bins["start"]
        file["bins/end"][:] = bins["end"]
        file["chroms/length"][:] = bins_by_chrom["end"].last()
    return path


def write_mcool(directory, upper, bins):
    import cooler

    resolutions = [int(bins.end[0]) * factor for factor in (1, 5)]
    cooler.zoomify_cooler(str(write_cool(directory, upper, bins)), str(directory / "map.mcool"), resolutions, 10**6)
    return directory / "map.mcool"


def write_hic(directory, upper, bins):
    import hictkpy

    chromsizes = bins.groupby("chrom", sort=False).end.max().to_dict()
    writer = hictkpy.hic.FileWriter(
        directory / "map.hic", chromsizes, int(bins.end[0]), tmpdir=directory, compression_lvl=1
    )
    writer.add_pixels(make_triplets(upper).set_axis(["bin1_id", "bin2_id", "count"], axis=1))
    writer.finalize()
    return directory / "map.hic"


def write_rao(directory, upper, bins):
    path = directory / f"{bins.chrom[0]}.RAWobserved"
    make_triplets(upper, bins.end[0]).astype({"count": float}).to_csv(path, **TSV_OPTIONS)
    return path


def write_indexed_triplets(directory, upper, bins):
    path = directory / f"cell_{bins.chrom[0]}_{bins.end[0]}bp.txt.gz"
    make_triplets(upper).to_csv(path, **TSV_OPTIONS)
    return path


def write_hicpro(directory, upper, bins):
    bins.assign(id=bins.index + 1).to_csv(directory / "sample_abs.bed", **TSV_OPTIONS)
    make_triplets(upper, offset=1).to_csv(directory / "sample.matrix", **TSV_OPTIONS)
    return directory / "sample.matrix"


def write_unlabelled_matrix(directory, upper, bins):
    path = directory / f"{bins.chrom[0]}_{bins.end[0]}bp_dense.txt"
    pd.DataFrame(symmetrize_upper(upper)).to_csv(path, **TSV_OPTIONS)
    return path


def write_topdom(directory, upper, bins):
    pd.concat([bins, pd.DataFrame(symmetrize_upper(upper))], axis=1).to_csv(directory / "topdom.tsv", **TSV_OPTIONS)
    return directory / "topdom.tsv"


def write_labelled_matrix(directory, upper, bins):
    names = [f"{chrom}:{start}-{end}" for chrom, start, end in bins.to_numpy()]
    pd.DataFrame(symmetrize_upper(upper), names, names).to_csv(directory / "named.csv", na_rep="NA")
    return directory / "named.csv"


def write_pairs(directory, upper, bins):
    pixels = make_triplets(upper)
    row_bins, column_bins = (bins.iloc[np.repeat(pixels[end], pixels["count"])].to_numpy() for end in "ij")
    # The last base of one bin and the first base of the other, so that any off-by-one error changes a bin.
    reads = {
        "id": ".",
        "c1": row_bins[:, 0],
        "p1": row_bins[:, 2],
        "c2": column_bins[:, 0],
        "p2": column_bins[:, 1] + 1,
        "s1": "+",
        "s2": "-",
    }
    size_lines = "".join(
        f"#chromsize: {chrom} {end}\n" for chrom, end in bins.groupby("chrom", sort=False).end.max().items()
    )
    header = f"## pairs format v1.0\n{size_lines}#columns: readID chr1 pos1 chr2 pos2 strand1 strand2\n"
    (directory / "reads.pairs").write_text(header + pd.DataFrame(reads).to_csv(**TSV_OPTIONS))
    return directory / "reads.pairs"


def get_pixel_bins(upper, bins):
    """Return the row bins, the column bins and the counts of the non-zero pixels."""
    pixels = make_triplets(upper)
    return *(bins.iloc[pixels[end]].reset_index(drop=True) for end in "ij"), pixels["count"]


def write_bg2(directory, upper, bins):
    pd.concat(get_pixel_bins(upper, bins), axis=1).to_csv(directory / "map.bg2", **TSV_OPTIONS)
    return directory / "map.bg2"


def write_fithic(directory, upper, bins):
    midpoints = bins.assign(midpoint=(bins.start + bins.end) // 2)[["chrom", "midpoint"]]
    pd.concat(get_pixel_bins(upper, midpoints), axis=1).to_csv(directory / "contactCounts.gz", **TSV_OPTIONS)
    return directory / "contactCounts.gz"


def write_hicstuff(directory, upper, bins, *, pixel_count_error=0):
    """Write hicstuff's two files. The header declares `pixel_count_error` more pixels than there are."""
    fragments = {"id": bins.groupby("chrom").cumcount() + 1, "chrom": bins.chrom, "start_pos": bins.start}
    fragments |= {"end_pos": bins.end, "size": bins.end - bins.start, "gc_content": 0.5}
    pd.DataFrame(fragments).to_csv(directory / "fragments_list.txt", sep="\t", index=False)
    path = directory / "abs_fragments_contacts_weighted.txt"
    pixels = make_triplets(upper)
    path.write_text(f"{len(bins)}\t{len(bins)}\t{len(pixels) + pixel_count_error}\n" + pixels.to_csv(**TSV_OPTIONS))
    return path


SINGLE_CHROMOSOME_WRITERS = [write_rao, write_indexed_triplets, write_unlabelled_matrix]
GENOME_WIDE_WRITERS = [
    write_hicpro,
    write_topdom,
    write_labelled_matrix,
    write_pairs,
    write_bg2,
    write_fithic,
    write_hicstuff,
]


def read_dense_upper(contact_map):
    """Return the upper triangle at the finest resolution, and assert that the pixels are sorted and unique."""
    resolution = contact_map.resolutions[0]
    ranges = contact_map.get_bin_ranges(resolution).values()
    dense = np.zeros((max(bins.stop for bins in ranges),) * 2)
    for bins in ranges:
        for block in contact_map.read_rows(resolution, bins.start, bins.stop, None):
            keys = block.get_row_indices() * len(dense) + block.columns
            assert (np.diff(keys) > 0).all()
            dense.flat[keys] = block.values
    return dense


def assert_same_calls(actual, expected):
    pd.testing.assert_frame_equal(actual.boundaries, expected.boundaries, check_exact=True)
    pd.testing.assert_frame_equal(actual.domains, expected.domains, check_exact=True)
