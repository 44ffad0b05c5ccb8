"""Whether `hearts train` reaches in half the time what the first release, b7df860, reaches. Use an idle machine.

The two train side by side, on one core each, and then play the same fresh deals. Finished runs in --out are kept.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from release import RELEASE, ROOT, environment, released_tree

from hearts_train import compare
from hearts_train.runs.folder import is_finished


def train_seeds(tree: Path, minutes: float, seeds: int, out: Path) -> None:
    for seed in range(seeds):
        if not is_finished(run := out / f"seed-{seed}"):
            options = f"--minutes={minutes}", f"--seed={seed}", f"--out={run}", "--threads=1", "--deals=0"
            command = sys.executable, "-P", "-m", "hearts_train", "train", *options
            subprocess.run([*command, *["--resume"] * run.exists()], env=environment(tree), check=True)


@click.command(help=__doc__)
@click.option("--minutes", default=5.0, help="The release's budget.")
@click.option("--seeds", default=3)
@click.option("--out", default=ROOT / "build" / "learning", type=click.Path(path_type=Path))
def main(minutes: float, seeds: int, out: Path) -> None:
    sides = {RELEASE: (released_tree(), minutes), "today": (ROOT, minutes / 2)}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: train_seeds(*sides[name], seeds, out / name), sides))
    for name, (_, budget) in sides.items():
        (group,) = compare(out / name, "expert-v1", deals=4000, seed=3001).groups
        runs = " ".join(f"{run.margin:+.2f}" for run in group.runs)
        click.echo(f"{name}, {budget} minutes: {group.margin:+.2f} ± {group.margin_ci[1] - group.margin:.2f} ({runs})")


if __name__ == "__main__":
    main()
