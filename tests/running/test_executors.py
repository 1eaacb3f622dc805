"""Any executor, and a Dask cluster, give the bytes of a serial run."""

import importlib
import multiprocessing
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from faults import FaultWhileReading, raise_input_error, read_contents, read_tables
from text_maps import assert_same_calls, write_hic, write_hicpro

import hiclear
from hiclear.core.errors import InputError, WorkerError
from hiclear.pipeline.executors import run_tasks

SPAWN = multiprocessing.get_context("spawn")


def test_threads_give_the_same_bytes(genome, tmp_path):
    hiclear.call(genome.map, output=tmp_path / "cores", processes=2)
    with ThreadPoolExecutor(3) as pool:
        hiclear.call(genome.map, output=tmp_path / "pool", executor=pool)
        assert pool.submit(abs, -1).result() == 1  # it is the caller's to shut down
    assert read_tables(tmp_path / "cores") == read_tables(tmp_path / "pool") == read_tables(genome.serial)


def test_processes_take_every_kind_of_map(genome, tmp_path):
    sources = genome.map, *(write(tmp_path, genome.upper, genome.bins) for write in (write_hic, write_hicpro))
    with ProcessPoolExecutor(2, mp_context=SPAWN) as pool:
        for source in sources:
            assert_same_calls(hiclear.call(source, executor=pool), genome.result)


def test_a_killed_process_names_its_chromosome_and_spares_the_earlier_result(genome, tmp_path):
    earlier = shutil.copytree(genome.serial, tmp_path / "out")
    with ProcessPoolExecutor(1, mp_context=SPAWN, initializer=FaultWhileReading("map.cool")) as pool:
        for _ in range(2):  # the second time, the pool is broken from the start
            with pytest.raises(WorkerError, match=r"a worker died.*chrB"):
                hiclear.call(genome.map, chrom="chrB", output=earlier, force=True, executor=pool)
    assert read_contents(earlier) == read_contents(genome.serial)


def test_dask_gives_the_same_bytes(genome, cluster, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(genome.map.parent)  # the workers are elsewhere
    before = cluster.cluster.scheduler.n_tasks
    process = cli("call", genome.map.name, "-o", tmp_path / "option", "--scheduler", cluster.scheduler.address)
    assert process.exit_code == 0 and cluster.cluster.scheduler.n_tasks == before + 3
    hiclear.call(genome.map, output=tmp_path / "executor", executor=cluster.get_executor())
    assert read_tables(tmp_path / "option") == read_tables(tmp_path / "executor") == read_tables(genome.serial)


def test_dask_denoises_to_the_same_bytes(genome, cluster, tmp_path):
    hiclear.denoise(genome.map, output=tmp_path / "here.cool", processes=1)
    hiclear.denoise(genome.map, output=tmp_path / "there.cool", scheduler=cluster.scheduler.address)
    assert (tmp_path / "here.cool").read_bytes() == (tmp_path / "there.cool").read_bytes()


def test_dask_finds_the_same_elements(genome, cluster):
    states = genome.bins.assign(end=genome.bins["start"] + 500, name="Enh")
    local, remote = (
        hiclear.elements(genome.map, states=states, scheduler=address) for address in (None, cluster.scheduler.address)
    )
    assert local.communities["community"].nunique() > 3
    assert local.communities.equals(remote.communities) and local.network.equals(remote.network)


def test_dask_gives_the_same_bytes_when_a_worker_is_killed_midway(genome, cluster, tmp_path):
    source = shutil.copy(genome.map, tmp_path / "deadly_once.cool")
    cluster.wait_for_workers(2, timeout=120)
    cluster.run(FaultWhileReading(source.name, tmp_path / "died"))
    hiclear.call(source, output=tmp_path / "out", scheduler=cluster.scheduler.address)
    assert (tmp_path / "died").exists()
    assert read_tables(tmp_path / "out") == read_tables(genome.serial)


def test_an_unreachable_scheduler_is_one_line(genome, cli, tmp_path):
    dask = pytest.importorskip("dask")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        process = cli("call", genome.map, "-o", tmp_path / "out", "--scheduler", address)
    (line,) = process.output.splitlines()
    assert process.exit_code == 1 and line.startswith(f"hiclear: {address}: no Dask scheduler answers")
    assert not any(tmp_path.iterdir())


def test_a_fault_on_a_worker_is_one_line_and_the_process_ends(genome, cluster, tmp_path):
    source = shutil.copy(genome.map, tmp_path / "refused.cool")
    cluster.wait_for_workers(2, timeout=120)
    cluster.run(FaultWhileReading(source.name, fault=raise_input_error))
    options = ["call", source, "-o", tmp_path / "out", "--scheduler", cluster.scheduler.address, "--quiet"]
    process = subprocess.run([sys.executable, "-m", "hiclear", *options], capture_output=True, text=True, timeout=300)
    assert (process.returncode, process.stderr) == (1, "hiclear: found on a worker\n") and not (
        tmp_path / "out"
    ).exists()


def test_a_worker_of_another_version_is_rejected(genome, cluster, monkeypatch):
    monkeypatch.setattr("hiclear.pipeline.dask_cluster.__version__", "0.0.1")
    with pytest.raises(WorkerError, match=rf"has hiclear {hiclear.__version__}, not 0\.0\.1"):
        hiclear.call(genome.map, scheduler=cluster.scheduler.address)


def test_a_cluster_that_lacks_a_module_says_what_to_install(cluster):
    from hiclear.pipeline.dask_cluster import connect_cluster

    with connect_cluster(cluster.scheduler.address) as executor, pytest.raises(WorkerError, match="install hiclear"):
        executor.submit(importlib.import_module, "hiclear.absent").result()


def test_a_scheduler_that_goes_away_does_not_hang_the_run():
    distributed = pytest.importorskip("distributed")
    from hiclear.pipeline.dask_cluster import connect_cluster

    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty_cluster,
        connect_cluster(empty_cluster.scheduler_address) as executor,
    ):
        future = executor.submit(abs, -1)
        empty_cluster.close()
        assert isinstance(future.exception(timeout=120), BrokenExecutor)


def test_an_executor_and_a_scheduler_exclude_each_other(genome, cluster):
    with pytest.raises(InputError, match="give one"):
        hiclear.call(genome.map, executor=cluster.get_executor(), scheduler=cluster.scheduler.address)


class FailingQueueExecutor(ThreadPoolExecutor):
    """As on Dask, the task that kills the worker fails those that were queued behind it."""

    def __init__(self):
        super().__init__(1)
        self.queued = 0

    def submit(self, task, *arguments):
        self.queued += 1
        return super().submit(task if self.queued > 3 else kill_worker, *arguments)


def kill_worker(threads):
    raise BrokenExecutor


def test_tasks_lost_with_a_fatal_one_are_retried_singly():
    tasks = {"deadly": kill_worker, "first": abs, "second": abs}
    with FailingQueueExecutor() as executor:
        results = run_tasks(tasks, dict.fromkeys(tasks, 1), executor=executor, on_lost_worker=str)
    assert "before deadly finished" in results["deadly"] and (results["first"], results["second"]) == (1, 1)


def test_a_gap_between_workers_is_waited_out(caplog):
    distributed = pytest.importorskip("distributed")
    from hiclear.pipeline.dask_cluster import connect_cluster

    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, **options) as jobs, connect_cluster(jobs.scheduler_address) as executor:
        assert executor.submit(abs, -1).result(timeout=120) == 1
        jobs.scale(0)
        while "no workers at the moment" not in caplog.text:
            time.sleep(0.1)
        future = executor.submit(abs, -2)
        jobs.scale(1)
        assert future.result(timeout=120) == 2
