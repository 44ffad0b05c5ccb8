"""Where training time goes, what all cores gain over one, and what other work costs that. Use an idle machine."""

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

from hearts_train import Config, read_metrics, train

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


def trained(run: Path, *options: str) -> list[dict[str, float]]:
    subprocess.run([sys.executable, "-m", "hearts_train", "train", f"--out={run}", "--deals=0", *options], check=True)
    return read_metrics(run)


def speed_up(folder: Path, budget: str) -> list[tuple[float, float]]:
    """The default run, and then the same hands on one thread: at each milestone, the hands and the ratio so far."""
    shared = trained(folder / "all-cores", budget)
    alone = trained(folder / "one-thread", "--threads=1", f"--hands={shared[-1]['hands']:.0f}")
    pairs = zip(alone, shared, strict=True)
    return [(one["hands"], one["seconds"] / many["seconds"]) for one, many in pairs if "margin/expert" in many]


@click.command(help=__doc__)
@click.option("--minutes", default=5.0, help="Of the run on all cores.")
@click.option("--out", type=click.Path(path_type=Path), help="Keep the runs in this folder.")
def main(minutes: float, out: Path | None) -> None:
    shares = ", ".join(f"{part} {share:.0%}" for part, share in shares_of_time(Config(num_envs=2048)).items())
    click.echo(f"One thread, at 2,048 hands an update: {shares}")
    with tempfile.TemporaryDirectory() as scratch:
        for hands, ratio in speed_up(out or Path(scratch), f"--minutes={minutes}"):
            click.echo(f"The first {hands:,.0f} hands: {ratio:.2f} times as fast as one thread")
        with busy_cores(os.cpu_count() or 2):
            for name, budget in (("short", "--hands=16384"), ("long", "--minutes=2")):
                _, ratio = speed_up(Path(scratch, name), budget)[-1]
                click.echo(f"With every core also busy, and {budget}: {ratio:.2f} times")


if __name__ == "__main__":
    main()
