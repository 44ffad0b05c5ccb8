import threading

import pytest
import torch

from hearts_agents.neural.network import torch_threads
from hearts_train.parallel.threads import over_rows, side_by_side
from in_memory import InMemory

CPU = torch.device("cpu")


@pytest.mark.parametrize("changes", [{}, {"critic": "foresight", "duels": 256, "league_share": 0.2}])
def test_two_threads_learn_what_one_does(tiny_config, changes):
    config, results = tiny_config.updated({"hands": 10**9, "num_envs": 600, **changes}), []
    for threads in (1, 2):
        with torch_threads(threads):
            run = InMemory(config)
            results.append(([run.update() for _ in range(2)], run.algorithm.saved_state()))
    (metrics, tensors), (threaded_metrics, threaded_tensors) = results
    assert metrics == threaded_metrics
    torch.testing.assert_close(tensors, threaded_tensors, atol=0, rtol=0)


def test_jobs_run_at_once_and_share_torchs_threads():
    both = threading.Barrier(2, timeout=30)

    def job():
        both.wait()
        return torch.get_num_threads()

    for threads in (2, 5, 2):
        with torch_threads(threads):
            assert side_by_side([job, job], CPU) == [threads // 2] * 2
            assert torch.get_num_threads() == threads


def test_one_thread_stays_one_thread():
    with torch_threads(1):
        assert side_by_side([threading.get_ident] * 2, CPU) == [threading.get_ident()] * 2
        assert over_rows(lambda rows: rows, 10_000) == [slice(0, 10_000)]


def test_only_enough_rows_are_shared():
    with torch_threads(2):
        assert over_rows(lambda rows: rows, 10_000) == [slice(0, 5_000), slice(5_000, 10_000)]
        assert over_rows(lambda rows: rows, 100) == [slice(0, 100)]


@pytest.mark.parametrize("jobs", [[int, lambda: 1 / 0], [lambda: 1 / 0, int]])
def test_an_error_in_either_job_reaches_the_caller(jobs):
    with torch_threads(2), pytest.raises(ZeroDivisionError):
        side_by_side(jobs, CPU)
