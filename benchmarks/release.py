"""Today's speed as a ratio to the first release's, b7df860. Use an idle machine and a clone with its history.

Each side is a process of its own. They take turns, and the median of the rounds is reported.
Name parts of the rows' names to time only those.
"""

import os
import statistics
import subprocess
import sys
import zipfile
from pathlib import Path

import click
from workloads import WORKLOADS

RELEASE = "b7df860"
ROOT = Path(__file__).parents[1]


def released_tree() -> Path:
    """Kept under build/, so that its kernels compile only once."""
    tree = ROOT / "build" / RELEASE
    if not tree.exists():
        tree.parent.mkdir(exist_ok=True)
        subprocess.run(["git", "archive", f"--output={tree}.zip", RELEASE], cwd=ROOT, check=True)
        with zipfile.ZipFile(f"{tree}.zip") as archive:
            archive.extractall(tree)
    return tree


def environment(tree: Path) -> dict[str, str]:
    """In which `python -P` imports that tree's packages."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(str(tree / part) for part in ("", "agents", "train"))}


def _rate(side: "subprocess.Popen[str]", name: str, seconds: float) -> float:
    assert side.stdin and side.stdout
    print(seconds, name, file=side.stdin, flush=True)
    return float(side.stdout.readline())


@click.command(help=__doc__)
@click.argument("parts", nargs=-1)
@click.option("--seconds", default=0.2, help="Per side and round.")
@click.option("--rounds", default=7)
def main(parts: tuple[str, ...], seconds: float, rounds: int) -> None:
    command, pipe = [sys.executable, "-P", str(ROOT / "benchmarks" / "workloads.py")], subprocess.PIPE
    today, release = (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment(tree))
        for tree in (ROOT, released_tree())
    )
    with today, release:
        click.echo(f"{'':<40}{'ratio':>7}{'range':>14}{'today':>16}{RELEASE:>16}")
        for name in (name for name in WORKLOADS if not parts or any(part in name for part in parts)):
            rates = [[_rate(side, name, seconds) for side in (today, release)] for _ in range(rounds)]
            ratios = sorted(new / old for new, old in rates)
            shown = "".join(f"{statistics.median(side):>14,.1f}/s" for side in zip(*rates, strict=True))
            click.echo(f"{name:<40}{statistics.median(ratios):>6.2f}x{ratios[0]:>7.2f}{ratios[-1]:>7.2f}{shown}")


if __name__ == "__main__":
    main()
