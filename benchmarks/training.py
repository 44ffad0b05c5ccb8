"""Where training time goes, how it scales from one rank to two, and what other work costs it. Use an idle machine."""

import contextlib
import cProfile
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import torch

from hearts_train import Config, read_metrics
from hearts_train.config import read_settings
from hearts_train.distributed import World
from hearts_train.starting import new_run

CHAMPION = Path(__file__).parents[1] / "train" / "configs" / "champion.toml"
# By the file and the name of a function.
PARTS = {
    "collecting hands": ("rollout.py", "play_hands"),
    "the policy's forward passes": ("update.py", "loss"),
    "the critic's": ("update.py", "critic_loss"),
    "backward passes": ("_tensor.py", "backward"),
    "the optimiser": ("soap.py", "step"),
}


def shares_of_time(config: Config, updates: int = 5) -> dict[str, float]:
    run = new_run(config, World(torch.device("cpu")))
    for _ in range(2):
        run.update()
    with cProfile.Profile() as profile:
        started = time.perf_counter()
        for _ in range(updates):
            run.update()
        seconds = time.perf_counter() - started
    profile.create_stats()
    spent = {(Path(file).name, name): times[3] for (file, _, name), times in profile.stats.items()}
    return {part: spent[function] / seconds for part, function in PARTS.items()}


@contextlib.contextmanager
def busy_cores(cores: int) -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def decisions_per_second(ranks: int, threads: int, minutes: float, config: Path | None) -> float:
    torchrun = [
        "-m",
        "torch.distributed.run",
        f"--nproc-per-node={ranks}",
        "--master-addr=127.0.0.1",
        "--local-addr=127.0.0.1",
    ]
    with tempfile.TemporaryDirectory() as run:
        train = [
            "-m",
            "hearts_train",
            "train",
            *([str(config)] if config else []),
            f"--minutes={minutes}",
            f"--threads={threads}",
            f"--out={run}",
            "--deals=0",
        ]
        command = [sys.executable, *(torchrun if ranks > 1 else []), *train, "--set=milestones=1", "--set=eval_deals=2"]
        loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
        subprocess.run(command, check=True, capture_output=True, env=os.environ | loopback)
        first, *_, last = read_metrics(run)
    return (last["decisions"] - first["decisions"]) / (last["seconds"] - first["seconds"])


@click.command(help=__doc__)
@click.option("--minutes", default=0.3, help="Per timed run.")
@click.option("--rounds", default=3, type=click.IntRange(1), help="Of the timed runs, in turn; medians are reported.")
@click.option("--config", type=click.Path(exists=True, path_type=Path), help="Time this config, not the default.")
def main(minutes: float, rounds: int, config: Path | None) -> None:
    torch.set_num_threads(1)
    champion = Config().updated(read_settings(CHAMPION))
    for name, profiled in {"default": Config(), "champion": champion}.items():
        shares = ", ".join(f"{part} {share:.0%}" for part, share in shares_of_time(profiled).items())
        click.echo(f"{name} config: {shares}")
    setups = (1, 1), (1, 2), (2, 1)
    alone, threads, ranks = np.array(
        [[decisions_per_second(*setup, minutes, config) for setup in setups] for _ in range(rounds)]
    ).T
    click.echo(f"one rank, one thread: {np.median(alone):,.0f} decisions/s")
    for name, ratios in {"one rank, two threads": threads / alone, "two ranks": ranks / alone}.items():
        click.echo(f"{name}: {np.median(ratios):.2f}x, from {ratios.min():.2f}x to {ratios.max():.2f}x")
    with busy_cores(os.cpu_count() or 2):
        busy = decisions_per_second(1, 2, minutes, config)
    click.echo(f"two threads, with every core also busy: {busy / np.median(threads):.2f}x their idle rate")


if __name__ == "__main__":
    main()
