"""Two `torchrun` agents on loopback, in folders that they do not share."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest
import torch

from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_env import HeartsError
from hearts_train import read_metrics
from hearts_train.parallel.ranks import own_device
from helpers import wait_until

# Trains like the command. The second node plays a CPU that rounds differently, and each notes what it starts from.
NODE = """
import os, sys, torch
from hearts_train.cli import main
from hearts_train.runs.run import Run

if os.environ["RANK"] == "1":
    eigh = torch.linalg.eigh
    torch.linalg.eigh = lambda matrix: eigh(matrix + 1e-3 * torch.ones_like(matrix))
next_update, log = Run.next_update, Run.log
def before(run):
    if not os.path.exists("games.pt"):
        torch.save(torch.from_numpy(run.selfplay.games), "games.pt")
    return next_update(run)
def after(run, *arguments):
    torch.save(run.algorithm.state_dict(), "state.pt")
    log(run, *arguments)
Run.next_update, Run.log = before, after
main(["train", *sys.argv[1:], "--deals", "0"])
"""


def launch(folders, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--nproc-per-node=1",
        "--master-addr=127.0.0.1",
    ]
    command += [f"--master-port={port}", "--local-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    launchers = []
    for rank, folder in enumerate(folders):
        (folder / "node.py").write_text(NODE)
        (folder / "games.pt").unlink(missing_ok=True)
        with (folder / "log").open("w") as log:
            words = [*command, f"--node-rank={rank}", "node.py", *map(str, arguments)]
            launchers.append(subprocess.Popen(words, cwd=folder, env=os.environ | loopback, stdout=log, stderr=log))
    return launchers


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32" or not torch.distributed.is_available(), reason="needs signals and gloo")
def test_a_run_on_two_nodes_is_saved_on_sigterm_and_resumes(tiny_config, tiny_run, tmp_path):
    first, second = folders = [tmp_path / "first", tmp_path / "second"]
    shutil.copytree(tiny_run, first / "elder")
    second.mkdir()
    changes = {"hands": 10**7, "episode": "game", "reward": "win", "teacher": "elder", "checkpoint_seconds": 10**6}
    (first / "c.toml").write_text(
        tiny_config.updated(changes | {"league_share": 0.3, "league_agents": ["elder"]}).to_toml()
    )
    run, launchers, hands = first / "my run", [], 0
    try:
        # As a scheduler sends it: to the launchers alone, or to every process.
        for arguments, everyone in ((["c.toml"], False), (["--resume"], True)):
            before = open_checkpoint(run).tensors("trainer.safetensors") if hands else None
            launchers = launch(folders, *arguments, "--out", "my run")
            wait_until(
                lambda hands=hands: (
                    (run / "metrics.jsonl").exists() and any(row["hands"] > hands + 100 for row in read_metrics(run))
                )
            )
            for launcher in launchers:
                for process in [psutil.Process(launcher.pid), *(psutil.Process(launcher.pid).children() * everyone)]:
                    process.send_signal(signal.SIGTERM)
            for launcher in launchers:
                launcher.wait(60)
            hands = open_checkpoint(run).training["progress"]["hands"]
            assert hands == read_metrics(run)[-1]["hands"]
            torch.testing.assert_close(*(torch.load(folder / "state.pt") for folder in folders), atol=0, rtol=0)
    finally:
        for launcher in launchers:
            launcher.terminate()
    for folder, key in zip(folders, ("games", "games.1"), strict=True):
        np.testing.assert_equal(torch.load(folder / "games.pt").numpy(), before[key].numpy())
    assert not torch.equal(before["games"], before["games.1"])
    assert not (second / "my run").exists()
    hint = shlex.split((second / "log").read_text().split("Go on with: ")[1].splitlines()[0])
    assert (hint[hint.index("--node-rank") + 1], hint[-3:]) == ("1", ["--resume", "--out", "my run"])


@pytest.mark.parametrize(("name", "local_size", "cause"), [("cuda:1", 2, "share one GPU"), ("mps", 1, "on mps")])
def test_devices_that_several_ranks_cannot_use_are_refused(name, local_size, cause):
    with pytest.raises(HeartsError, match=cause):
        own_device(name, 2, local_size)
