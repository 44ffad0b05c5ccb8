"""Check in a few minutes that a GPU agrees with the CPU, trains and resumes, and say how fast it is.

It checks torch, and then JAX. Each needs its own build for the GPU.
"""

import copy
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import torch

from hearts_agents import evaluate, load
from hearts_agents.neural.agent import NetworkAgent
from hearts_env import GameBatch
from hearts_train import Config, read_metrics, train

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / "train" / "configs" / "gpu.toml"


def check(passed: bool, finding: str) -> None:
    if not passed:
        raise click.ClickException(finding)
    click.echo(finding)


def check_logits(device: str) -> None:
    champion, games, worst = load("champion"), GameBatch(256, seed=0), 0.0
    assert isinstance(champion, NetworkAgent)
    policy = copy.deepcopy(champion.policy).to(device)
    while not games.hand_over.all():
        views = games.views()
        with torch.no_grad():
            worst = max(worst, np.abs(policy.logits(views).cpu().numpy() - champion.logits(views)).max())
        games.play(champion.act_batch(views))
    check(worst < 1e-2, f"The champion's logits on {device} are within {worst:.1e} of the CPU's.")


def check_update(device: str, folder: Path) -> None:
    """With no step taken, both devices play the same hands, up to rare ties, and so report the same losses."""
    config = Config(hands=256, num_envs=256, learning_rate=0, precision="float32", eval_opponents=(), duels=64)
    rows = [
        read_metrics(train(config.updated({"device": name}), folder / place).path)[0]
        for place, name in (("reference", "cpu"), ("checked", device))
    ]
    worst = max(abs(rows[1][key] / rows[0][key] - 1) for key in ("value_loss", "belief_loss", "points_loss", "entropy"))
    check(worst < 0.02, f"An update's losses on {device} are within {worst:.1%} of the CPU's.")


def check_training(config: Config, folder: Path) -> None:
    stopped = train(config, folder, on_update=lambda spent, row: spent > 0.5)
    resumed = train(config, folder, resume=True)
    check(resumed.finished and resumed.hands > stopped.hands, f"It stopped at {stopped.hands:,} hands, and resumed.")
    (result,) = evaluate(folder, "random", deals=300, workers=1).results
    check(result.margin_ci[0] > 1, f"After {resumed.hands:,} hands its margin against random is {result.margin:+.2f}.")


def hands_per_second(config: Config, folder: Path) -> float:
    """Over five updates, after three in which the optimiser still renews its bases often."""
    train(config.updated({"minutes": 60}), folder, on_update=lambda _, row: row["update"] == 8)
    rows = read_metrics(folder)
    return (rows[-1]["hands"] - rows[2]["hands"]) / (rows[-1]["seconds"] - rows[2]["seconds"])


def compare_speeds(config: Config, folder: Path) -> None:
    rate = hands_per_second(config, folder / "device")
    click.echo(f"It trains on {rate:,.0f} hands a second.")
    for peer, changes in ("with one core beside it", {"threads": 1}), ("on all cores without it", {"device": "cpu"}):
        ratio = rate / hands_per_second(config.updated(changes), folder / peer)
        click.echo(f"That is {ratio:.2f} times as many as {peer}.")


def check_jax(device: str, minutes: float, folder: Path) -> None:
    """In processes of their own, since JAX takes most of a GPU's memory as it starts."""

    def run(*arguments: object) -> subprocess.CompletedProcess[str]:
        env = os.environ | {"JAX_PLATFORMS": device.partition(":")[0], "PYTHONUTF8": "1"}
        return subprocess.run([sys.executable, *map(str, arguments)], env=env, capture_output=True, encoding="utf-8")

    def script(path: str, *arguments: object) -> str:
        done = run(ROOT / path, *arguments)
        check(done.returncode == 0, f"{path}:\n{done.stderr if done.returncode else done.stdout}".rstrip())
        return done.stdout

    if run("-c", "import hearts_env.jax, jax; jax.devices()").returncode:
        click.echo(f"JAX is not installed for {device}, or finds no such device, so nothing was checked in JAX.")
        return
    script("tests/soak_jax.py", "--hands", 20_000)
    script("benchmarks/jax_speed.py")
    printed = script("train/integrations/jax_ppo.py", "--minutes", minutes, "--out", folder / "jax_ppo.safetensors")
    margin, error = map(float, re.findall(r"against random: (\S+) ± (\S+)", printed)[0])
    check(margin - error > 1, f"The margin of JAX's PPO against random is {margin:+.2f}.")


@click.command(help=__doc__)
@click.option("--device", default="cuda", show_default=True)
@click.option("--config", default=CONFIG, type=click.Path(exists=True, path_type=Path))
@click.option("--minutes", default=1.5, show_default=True, help="Of each training.")
def main(device: str, config: Path, minutes: float) -> None:
    settings = Config.read(config).updated(
        {"device": device, "minutes": minutes, "milestones": 1, "eval_opponents": []}
    )
    with tempfile.TemporaryDirectory() as scratch:
        if device.startswith("cuda") and not torch.cuda.is_available():
            click.echo("This build of torch finds no GPU on this machine, so nothing was checked in torch.")
        else:
            check_logits(device)
            check_update(device, Path(scratch))
            check_training(settings, Path(scratch, "run"))
            compare_speeds(settings, Path(scratch))
        check_jax(device, minutes, Path(scratch))


if __name__ == "__main__":
    main()
