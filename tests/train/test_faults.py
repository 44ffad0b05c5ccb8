"""Kills, full disks, divergence and rivals; and the same with two ranks on loopback."""

import errno
import multiprocessing
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from hearts_agents import load
from hearts_agents.neural.checkpoint import open_checkpoint, run_checkpoints
from hearts_env import HeartsError
from hearts_train import read_metrics, train
from hearts_train.selfplay.rewards import HandReward
from helpers import hearts, wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def saved_updates(run):
    return int(run_checkpoints(run)[-1].name) if run_checkpoints(run) else 0


@pytest.mark.slow
def test_twenty_kills_at_random_moments_change_nothing(tiny_config, tmp_path):
    config = tiny_config.updated({"hands": 16 * 250, "checkpoint_seconds": 0, "league_share": 0.2, "milestones": 3})
    train(config, tmp_path / "calm")
    rng, run = random.Random(0), tmp_path / "killed"
    for kill in range(20):
        before = saved_updates(run)
        # Forked, so that twenty starts do not each import torch.
        process = multiprocessing.get_context("fork").Process(target=train, args=(config, run, kill > 0))
        process.start()
        wait_until(lambda before=before: saved_updates(run) > before)
        if kill % 2:
            time.sleep(rng.random() / 10)
        else:
            wait_until(lambda: any(run.glob("checkpoints/.*.partial")))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        for checkpoint in run_checkpoints(run):
            load(checkpoint)
    train(config, run, resume=True)
    assert open_checkpoint(run).digests == open_checkpoint(tmp_path / "calm").digests
    assert [row["update"] for row in read_metrics(run)] == list(range(1, 251))
    assert not list(run.rglob("*.partial"))


@pytest.mark.parametrize("full_at", ["policy.safetensors", "trainer.safetensors", "checkpoint.json"])
def test_a_full_disk_leaves_the_last_checkpoint_whole(tiny_config, tiny_run, tmp_path, monkeypatch, full_at):
    train(tiny_config, tmp_path, on_update=lambda *_: True)
    write_bytes = Path.write_bytes

    def run_out(path, data):
        if path.name != full_at:
            return write_bytes(path, data)
        write_bytes(path, data[:100])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", run_out)
        assert "No space left" in hearts("train", "--resume", "--out", tmp_path).stderr
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["0000001"]
    train(tiny_config, tmp_path, resume=True)
    assert open_checkpoint(tmp_path).digests == open_checkpoint(tiny_run).digests


def test_a_non_finite_loss_stops_at_the_last_good_checkpoint(tiny_config, tmp_path, monkeypatch):
    rewards = HandReward.forward

    def poison(spent, row):
        if row["update"] == 3:
            monkeypatch.setattr(HandReward, "forward", lambda *arguments: rewards(*arguments) * float("nan"))

    with pytest.raises(HeartsError, match=r"not finite.*last good checkpoint is .*0000002"):
        train(tiny_config, tmp_path, on_update=poison)
    assert all(tensor.isfinite().all() for tensor in open_checkpoint(tmp_path).tensors("trainer.safetensors").values())


def test_two_runs_on_one_folder_are_refused(tiny_config, tmp_path):
    refusals = []

    def rival(spent, row):
        refusals.append(hearts("train", "--resume", "--out", tmp_path).stderr)
        return True

    train(tiny_config, tmp_path, on_update=rival)
    assert "Another process is training" in refusals[0]


# Trains like the command, and has every rank write down its process, deals and weights after each update.
RANK = """
import hashlib, os, sys, weakref
import torch.distributed as dist
from hearts_train.cli import main
from hearts_train.parallel import ranks
from hearts_train.runs.run import Run

log, groups = Run.log, []
def noting(run, *arguments):
    groups.append(weakref.ref(dist.group.WORLD))
    weights = b"".join(p.numpy().tobytes() for p in run.algorithm.state_dict().values())
    with open(f"rank{ranks.rank()}.log", "a") as file:
        games = run.selfplay.games.tobytes()
        print(os.getpid(), hashlib.md5(games).hexdigest(), hashlib.md5(weights).hexdigest(), file=file)
    log(run, *arguments)
Run.log = noting
main(["train", *sys.argv[1:], "--out", "run", "--deals", "0"], standalone_mode=False)
assert groups[-1]() is None, "the process group outlived the run, and its threads can abort the exit"
"""


def torchrun(folder, *arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "rank.py").write_text(RANK)
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command += [f"--master-port={port}", "--local-addr=127.0.0.1", "rank.py", *map(str, arguments)]
    loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    return subprocess.Popen(command, cwd=folder, env=os.environ | loopback)


@pytest.mark.slow
@pytest.mark.skipif(not torch.distributed.is_available(), reason="this torch has no distributed support")
def test_two_ranks_stay_identical_survive_a_kill_and_resume_with_one(tiny_config, tmp_path):
    changes = {"hands": 10**6, "checkpoint_seconds": 0, "league_share": 0.2, "episode": "game", "reward": "win"}
    changes |= {"duels": 8}
    (tmp_path / "config.toml").write_text(tiny_config.updated(changes).to_toml())
    run, launcher = tmp_path / "run", torchrun(tmp_path, "config.toml")
    try:
        wait_until(lambda: saved_updates(run) >= 5)
        os.kill(int((tmp_path / "rank1.log").read_text().split()[0]), signal.SIGKILL)
        assert launcher.wait(120) != 0
    finally:
        launcher.terminate()
    first, second = (
        [line.split() for line in (tmp_path / f"rank{rank}.log").read_text().splitlines()] for rank in (0, 1)
    )
    for (_, games, weights), (_, other_games, other_weights) in zip(first[:5], second[:5], strict=True):
        assert weights == other_weights
        assert games != other_games

    hands = 32 * saved_updates(run)
    assert hearts("train", "--resume", "--out", run, "--hands", hands + 32, "--deals", 0).exit_code == 0
    assert torchrun(tmp_path, "--resume", "--hands", hands + 96).wait(180) == 0
    assert [row["hands"] - hands for row in read_metrics(run)[-5:]] == [0, 16, 32, 64, 96]
    assert len({(tmp_path / f"rank{rank}.log").read_text().split()[-1] for rank in (0, 1)}) == 1


@pytest.mark.slow
@pytest.mark.skipif(not torch.distributed.is_available(), reason="this torch has no distributed support")
def test_two_ranks_resume_to_the_same_weights_with_all_that_each_holds(plugin_config, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    changes = {"hands": 32 * 40, "milestones": 2, "algorithm": "user_algorithms:Hoarder", "league_share": 0.2}
    (tmp_path / "config.toml").write_text(plugin_config.updated(changes).to_toml())
    assert torchrun(tmp_path, "config.toml").wait(300) == 0
    whole = open_checkpoint(tmp_path / "run")
    held = whole.tensors("trainer.safetensors")
    assert not torch.equal(held["held.0.json"], held["held.1.json"])
    shutil.rmtree(whole.folder)
    assert torchrun(tmp_path, "--resume").wait(300) == 0
    assert open_checkpoint(tmp_path / "run").digests["policy.safetensors"] == whole.digests["policy.safetensors"]
