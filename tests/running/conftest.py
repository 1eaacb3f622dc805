from types import SimpleNamespace

import pytest
from scipy.linalg import block_diag
from text_maps import make_bin_table, make_planted_upper, write_cool

import hiclear


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    """A map of three chromosomes, and the directory of its serial run."""
    directory = tmp_path_factory.mktemp("genome")
    sizes = {"chrA": 150, "chrB": 120, "chrC": 100}
    upper = block_diag(*(make_planted_upper(size, contacts=600 * size, seed=size) for size in sizes.values()))
    bins = make_bin_table(sizes, 20_000)
    path = write_cool(directory, upper, bins)
    result = hiclear.call(path, output=directory / "serial", processes=1)
    assert set(result.boundaries["chrom"]) == set(sizes)
    return SimpleNamespace(map=path, upper=upper, bins=bins, serial=directory / "serial", result=result)


def start_cluster(tmp_path_factory):
    """A real scheduler and two worker processes on loopback. A worker that dies is replaced."""
    distributed = pytest.importorskip("distributed")
    with (
        pytest.importorskip("dask").config.set({"distributed.scheduler.no-workers-timeout": "120s"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path_factory.mktemp("dask")),
            scheduler_kwargs={"allowed_failures": 1, "dashboard": False},
        ) as local_cluster,
        distributed.Client(local_cluster, set_as_default=False) as client,
    ):
        yield client


cluster = pytest.fixture(start_cluster, scope="session", name="cluster")
# For a test that kills workers again and again, after which Dask may not replace them all.
dedicated_cluster = pytest.fixture(start_cluster, name="dedicated_cluster")
