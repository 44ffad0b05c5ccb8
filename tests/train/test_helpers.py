"""One run on several processes, with no launcher."""

import functools
import os
import signal
import subprocess
import sys

import psutil
import pytest
import torch

from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_env import HeartsError
from hearts_train import Config, read_metrics, train
from hearts_train.algorithms.optimiser import Optimiser
from hearts_train.parallel import ranks
from hearts_train.parallel.helpers import helped
from hearts_train.runs.planning import planned
from helpers import wait_until

ROWS = torch.randn(12, 5, generator=torch.Generator().manual_seed(0))


def descend():
    """Each rank learns from its share of the rows."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(5, 4), torch.nn.Tanh(), torch.nn.Linear(4, 3))
    optimiser = Optimiser([list(network.parameters())], Config(optimiser="adam", max_grad_norm=0.1), False)
    optimiser.rule.param_groups[0]["lr"] = 0.01
    for _ in range(3):
        optimiser.step(network(ROWS[ranks.rank() :: ranks.size()]).square().mean())
    long_sum = ranks.total(torch.arange(700_001).numpy() * (1 + ranks.rank()))  # more than fits at once
    return ranks.gather(network.state_dict()), optimiser.saved_state(network), long_sum


def test_three_processes_take_the_steps_that_one_takes_on_all_their_rows():
    (alone,), alone_state, counted = descend()
    with helped(3, descend):
        weights, state, long_sum = descend()
    torch.testing.assert_close(weights, [weights[0]] * 3, atol=0, rtol=0)
    torch.testing.assert_close([weights[0], state], [alone, alone_state])
    assert (long_sum == 6 * counted).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "error", "words"),
    [(functools.partial(int, "x"), RuntimeError, "invalid literal"), (os.getpid, HeartsError, "process ended")],
)
def test_a_helper_that_fails_or_ends_is_an_error_and_no_hang(work, error, words):
    with pytest.raises(error, match=words), helped(2, work):
        ranks.gather(None)


@pytest.mark.parametrize(
    ("changes", "processes", "threads"),
    [
        ({}, 4, 1),
        ({"league_share": 0.2, "league_agents": ["expert", "champion"], "teacher": "champion+search"}, 4, 1),
        ({"num_envs": 150}, 2, 1),
        ({"hands": 1000}, 1, 1),
        ({"minutes": 0.01}, 1, 1),
        ({"threads": 1}, 1, 1),
        ({"device": "cuda"}, 1, 4),
        ({"device": "cuda:1", "num_envs": 4096}, 2, 2),
        ({"device": "cuda", "num_envs": 65_536, "threads": 16}, 4, 4),
        ({"device": "mps", "num_envs": 4096}, 1, 4),
        ({"network": "user_plugins:Flat"}, 1, 4),
        ({"league_share": 0.2, "league_agents": ["user_agents:Lowest"]}, 1, 4),
    ],
)
def test_helpers_are_for_built_in_parts_and_for_work_that_repays_them(changes, processes, threads, tmp_path):
    with planned(Config(**{"threads": 4} | changes), tmp_path, False) as plan:
        assert (plan.processes, plan.threads) == (processes, threads)


@pytest.mark.slow
def test_a_shared_run_resumes_exactly_and_on_other_cores(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setattr("hearts_train.runs.planning._HANDS_PER_PROCESS", {"cpu": 1})
    monkeypatch.setattr("hearts_train.runs.planning._LEAST_HANDS", 1)
    changes = {
        "threads": 2,
        "num_envs": 17,
        "hands": 17 * 9,
        "grow_every": 3,
        "episode": "game",
        "reward": "win",
        "duels": 9,
    }
    config, helpers = tiny_config.updated(changes | {"league_share": 0.3, "league_snapshots": 2}), []
    before = set(psutil.Process().children())
    train(config, tmp_path / "calm", on_update=lambda *_: helpers.append(set(psutil.Process().children()) - before))
    assert [len(running) for running in helpers] == [1] * 6
    assert set(psutil.Process().children()) == before
    assert [row["hands"] for row in read_metrics(tmp_path / "calm")] == [17, 34, 51, 85, 119, 153]

    train(config, tmp_path / "stopped", on_update=lambda spent, row: row["update"] == 2)
    games = open_checkpoint(tmp_path / "stopped").tensors("trainer.safetensors")["games"]
    assert games[:, -1].tolist() == [2] * 17
    train(config, tmp_path / "stopped", resume=True)
    assert open_checkpoint(tmp_path / "stopped").digests == open_checkpoint(tmp_path / "calm").digests
    assert train(config.updated({"threads": 1, "hands": 200}), tmp_path / "stopped", resume=True).hands == 204


# It has no `if __name__ == "__main__"`.
SCRIPT = """
from hearts_train import Config, train
print("began", flush=True)
print(train(Config(threads=2, num_envs=256, eval_opponents=()), "run").stopped)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize("sent", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_plain_script_runs_once_and_leaves_no_helper(sent, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, stdout=pipe, stderr=pipe, text=True) as first:
        wait_until(lambda: (tmp_path / "run/metrics.jsonl").exists() and read_metrics(tmp_path / "run"))
        (helper,) = psutil.Process(first.pid).children()
        assert not helper.net_connections()
        for process in [first, *[helper] * (sent != "SIGKILL")]:  # a terminal or a scheduler signals both
            process.send_signal(getattr(signal, sent))
        printed, errors = first.communicate(timeout=60)
    wait_until(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)
    assert "Traceback" not in errors
    if sent != "SIGKILL":
        assert printed == "began\nTrue\n"
        assert (
            open_checkpoint(tmp_path / "run").training["progress"]["hands"]
            == read_metrics(tmp_path / "run")[-1]["hands"]
        )
