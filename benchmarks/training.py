"""Where training time goes, and how it scales from one rank to two. Use an idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import torch

from hearts_train import Config, read_metrics
from hearts_train.config import read_settings
from hearts_train.ranks import Ranks
from hearts_train.starting import new_run

CHAMPION = Path(__file__).parents[1] / "train" / "configs" / "champion.toml"
MATRIX_PRODUCTS = ("aten::mm", "aten::addmm", "aten::addmm_", "aten::bmm", "aten::mv")


def share_in_matrix_products(config: Config, updates: int = 5) -> float:
    run = new_run(config, Ranks(torch.device("cpu")))
    for _ in range(3):
        run.update()
    with torch.profiler.profile() as profile:
        started = time.perf_counter()
        for _ in range(updates):
            run.update()
        seconds = time.perf_counter() - started
    return (
        sum(event.self_cpu_time_total for event in profile.key_averages() if event.key in MATRIX_PRODUCTS)
        / 1e6
        / seconds
    )


def decisions_per_second(ranks: int, threads: int, minutes: float) -> float:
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
            f"--minutes={minutes}",
            f"--threads={threads}",
            f"--out={run}",
            "--deals=0",
        ]
        command = [sys.executable, *(torchrun if ranks > 1 else []), *train, "--set=milestones=1"]
        loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
        subprocess.run(command, check=True, capture_output=True, env=os.environ | loopback)
        first, *_, last = read_metrics(run)
    return (last["decisions"] - first["decisions"]) / (last["seconds"] - first["seconds"])


@click.command(help=__doc__)
@click.option("--minutes", default=0.3, help="Per timed run.")
def main(minutes: float) -> None:
    torch.set_num_threads(1)
    for name, config in {"default": Config(), "champion": Config().updated(read_settings(CHAMPION))}.items():
        click.echo(f"{name} config: {share_in_matrix_products(config):.0%} of the time in matrix products")
    alone = decisions_per_second(1, 1, minutes)
    click.echo(f"one rank, one thread: {alone:,.0f} decisions/s")
    click.echo(f"one rank, two threads: {decisions_per_second(1, 2, minutes) / alone:.2f}x")
    click.echo(f"two ranks: {decisions_per_second(2, 1, minutes) / alone:.2f}x")


if __name__ == "__main__":
    main()
