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

from hearts_train import Config, Recipe, read_metrics, train
from hearts_train.experiments.recipe import BUILT_IN

# By the file and the name of a function.
PARTS = {
    "collecting hands": ("playing.py", "play_hands"),
    "the policy's forward passes": ("ppo.py", "loss"),
    "the critic's": ("ppo.py", "critic_loss"),
    "backward passes": ("_tensor.py", "backward"),
    "the optimiser": ("soap.py", "step"),
}


def shares_of_time(config: Config, updates: int = 5) -> dict[str, float]:
    profile, times = cProfile.Profile(), list[float]()

    def after_update(spent: float, row: dict[str, float]) -> bool:
        if row["update"] in (2, 2 + updates):
            profile.disable() if times else profile.enable()
            times.append(time.perf_counter())
        return len(times) == 2

    with tempfile.TemporaryDirectory() as run:
        train(config.updated({"minutes": 1000, "threads": 1}), run, on_update=after_update)
    seconds = times[1] - times[0]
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
        arguments = [
            "-m",
            "hearts_train",
            "train",
            *([str(config)] if config else []),
            f"--minutes={minutes}",
            f"--threads={threads}",
            f"--out={run}",
            "--deals=0",
        ]
        command = [
            sys.executable,
            *(torchrun if ranks > 1 else []),
            *arguments,
            "--set=milestones=1",
            "--set=eval_deals=2",
        ]
        loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
        subprocess.run(command, check=True, capture_output=True, env=os.environ | loopback)
        first, *_, last = read_metrics(run)
    return (last["decisions"] - first["decisions"]) / (last["seconds"] - first["seconds"])


@click.command(help=__doc__)
@click.option("--minutes", default=0.3, help="Per timed run.")
@click.option("--rounds", default=3, type=click.IntRange(1), help="Of the timed runs, in turn; medians are reported.")
@click.option("--config", type=click.Path(exists=True, path_type=Path), help="Time this config, not the default.")
def main(minutes: float, rounds: int, config: Path | None) -> None:
    champion = Recipe.read(BUILT_IN["champion"]).stages[2].config.updated({"init": None})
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
