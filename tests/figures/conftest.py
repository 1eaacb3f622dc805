from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import block_diag
from text_maps import make_bin_table, make_planted_upper, write_cool

import hiclear


@pytest.fixture(scope="session")
def call_run(tmp_path_factory):
    """A map and its calls. Of its two chromosomes and many scaffolds, one each has a name that looks like markup."""
    directory = tmp_path_factory.mktemp("call_run")
    markup_chrom = r"</script><b>$\x$&amp;"
    first_counts = make_planted_upper(300, contacts=200_000)
    first_counts[100:104] = first_counts[:, 100:104] = 0
    second_counts = make_planted_upper(150, contacts=100_000, seed=1)
    scaffolds = {f"scaffold{number}": 1 for number in range(999)}
    bins = make_bin_table({"chr1": 300, markup_chrom: 150, "<i>": 1} | scaffolds, 20_000)
    upper = np.pad(block_diag(first_counts, second_counts), (0, 1000))
    path = write_cool(directory, upper, bins)
    result = hiclear.call(path, output=directory / "out", processes=1)
    return SimpleNamespace(
        map=path, directory=directory / "out", result=result, markup_chrom=markup_chrom, upper=upper, bins=bins
    )


@pytest.fixture(scope="session")
def compare_run(tmp_path_factory):
    """Two replicates of a wild type, compared with a mutant that has lost some boundaries."""
    directory = tmp_path_factory.mktemp("compare_run")
    for name, options in {"wt1": {}, "wt2": {"replicate": 2}, "ko": {"replicate": 3, "lost": 0.2}}.items():
        hiclear.simulate_map(length="20Mb", resolution="20kb", depth=2000, output=directory / name, **options)
    maps = [directory / name / "map.cool" for name in ("wt1", "wt2", "ko")]
    result = hiclear.compare(maps[:2], maps[2], output=directory / "out", processes=1)
    return SimpleNamespace(maps=maps, directory=directory / "out", result=result)


@pytest.fixture(scope="session")
def compartment_run(tmp_path_factory):
    """A map with compartments, and their calls."""
    directory = tmp_path_factory.mktemp("compartment_run")
    hiclear.simulate_map(length="40Mb", resolution="50kb", depth=3000, compartments=True, output=directory / "sim")
    result = hiclear.compartments(directory / "sim/map.cool", output=directory / "out", processes=1)
    return SimpleNamespace(map=directory / "sim/map.cool", directory=directory / "out", result=result)


@pytest.fixture(scope="session")
def compartment_changes(compartment_run):
    """The map of `compartment_run`, compared with one that has other compartments."""
    directory = compartment_run.directory.with_name("other")
    hiclear.simulate_map(length="40Mb", resolution="50kb", depth=3000, compartments=True, seed=1, output=directory)
    return hiclear.compare_compartments(compartment_run.map, directory / "map.cool", processes=1)
