import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

from tests.reference import rule_of

POINTS = [{"a": 1, "b": 1}, {"a": 1.5, "b": 2.5}]


def simulated(executor, runs=200_000, **options):
    return rule_of("uniform-midrange").simulate(POINTS, 1e-3, runs=runs, seed=1, executor=executor, **options)


def test_one_seed_gives_one_result_on_any_threads_or_processes():
    def everything(executor):
        calibration = rule_of("uniform-midrange").calibrate(
            0.05, 0.1, seed=1, tolerance=0.3, executor=executor
        )
        weighed = rule_of("uniform-midrange").simulate(
            POINTS[0], 1e-3, runs=7000, seed=1, importance=True, executor=executor
        )
        return simulated(executor), weighed, calibration

    expected = everything(1)
    with ThreadPoolExecutor(3) as threads:
        assert everything(threads) == expected
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        assert everything(processes) == expected


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_result():
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster, set_as_default=False) as client:
        victim, lost_at = min(client.run(os.getpid).values()), []

        def kill_midway(share):
            if share > 0.2 and not lost_at:
                lost_at.append(share)
                os.kill(victim, signal.SIGKILL)

        assert simulated(client, 1_000_000, progress=kill_midway) == simulated(None, 1_000_000)
        assert lost_at[0] < 0.5
        assert simulated(cluster.scheduler_address, 100) == simulated(None, 100)


def test_progress_rises_to_one():
    shares = []
    simulated(None, progress=shares.append)
    assert shares == sorted(set(shares))
    assert (len(shares) > 2, shares[-1]) == (True, 1)


def test_an_interrupt_ends_runs_that_would_never_stop():
    def stuck_off_the_main_thread(generator, size):
        if threading.current_thread() is threading.main_thread():
            return generator.random(size)
        begun.set()
        return np.zeros(size)

    def interrupt(share):
        begun.wait()
        raise KeyboardInterrupt

    begun, before = threading.Event(), threading.active_count()
    laws = [POINTS[0], stuck_off_the_main_thread]
    with pytest.raises(KeyboardInterrupt):
        rule_of("uniform-midrange").simulate(laws, 1e-3, runs=100, max_n=10**15, progress=interrupt)
    assert threading.active_count() <= before
