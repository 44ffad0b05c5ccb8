"""`hearts train` and `hearts exploit`."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hearts_train.cli.options import (
    FILE,
    FOLDER,
    RULES_HELP,
    json_option,
    print_json,
    progress_bar,
    rules_option,
    seed_option,
)

if TYPE_CHECKING:
    from hearts_train.trainer import UpdateCallback

RUNS = Path("runs")
_STOPPED = 130  # the shell's status for Ctrl-C


def _unused_folder(stem: str) -> Path:
    return next(path for number in itertools.count(1) if not (path := RUNS / f"{stem}-{number}").exists())


def _is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


@contextlib.contextmanager
def _training_progress(out: Path) -> Iterator["UpdateCallback | None"]:
    from hearts_train.runs.metrics import MARGIN

    if not _is_first_rank():
        yield None
        return
    with progress_bar(transient=False) as progress:
        task = progress.add_task(f"Training {out}", total=1.0, note="")

        def show(spent: float, row: dict[str, float]) -> None:
            hands = f"{row['hands']:,.0f} hands"
            progress.update(task, completed=spent, note=hands)
            margins = [f"{row[key]:+.2f} against {key.removeprefix(MARGIN)}" for key in row if key.startswith(MARGIN)]
            if margins:
                progress.console.print(f"{spent:4.0%} {hands:>16}  margin {', '.join(margins)}", highlight=False)

        yield show


def _setting(text: str) -> tuple[str, Any]:
    import tomllib

    key, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise click.BadParameter(f"write {text!r} as KEY=VALUE.", param_hint="--set")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value


@click.command()
@click.argument("config_file", metavar="[CONFIG.toml]", required=False, type=FILE)
@click.option("--minutes", type=float, help="The budget in minutes.  [default: 5]")
@click.option("--hands", type=int, help="The budget in hands instead, which makes the run reproducible.")
@click.option("--out", type=FOLDER, help="The run folder.  [default: the next free runs/run-N]")
@click.option("--seed", type=int, help="Fixes the first weights, the deals and all other chance.  [default: 0]")
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of --out, or of the latest run in runs/.")
@click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: cpu]")
@click.option("--rules", help=RULES_HELP)
@click.option("--init", help="Fine-tune this checkpoint, run or `champion`.")
@click.option("--threads", type=int, help="Threads per process.  [default: all cores]")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Any other config key; may be repeated.")
@click.option("--deals", default=600, type=click.IntRange(0), help="Deals per bot in the final results; 0 for none.")
def train_command(
    config_file: Path | None, out: Path | None, resume: bool, changes: tuple[str, ...], deals: int, **flags: Any
) -> None:
    """Train an agent by self-play, then show its results against the bots."""
    from hearts_train.config import Config, read_settings
    from hearts_train.runs.folder import CONFIG, saved_config

    if out is None and resume:
        runs = [path.parent for path in RUNS.glob(f"*/{CONFIG}")]
        if not runs:
            raise click.ClickException(f"There is no run to resume in {RUNS}/. Name one with --out.")
        out = max(runs, key=lambda run: max(entry.stat().st_mtime for entry in run.iterdir()))
    out = out or _unused_folder("run")
    # Only the first rank is sure to see the run folder; the others have been given the same settings.
    config = saved_config(out) if resume and (_is_first_rank() or (out / CONFIG).exists()) else Config()
    config = config.updated(read_settings(config_file) if config_file else {})
    config = config.updated(
        dict(map(_setting, changes)) | {key: value for key, value in flags.items() if value is not None}
    )

    from hearts_agents import evaluate
    from hearts_train.cli.printing import print_evaluation
    from hearts_train.trainer import train

    with _training_progress(out) as show:
        outcome = train(config, out, resume, show)
    if not _is_first_rank():
        return
    if not outcome.finished:
        click.echo(f"Stopped and saved. Go on with: hearts train --resume --out {out}", err=True)
        raise SystemExit(_STOPPED)
    click.echo(f"Trained on {outcome.hands:,} hands in {outcome.seconds / 60:.1f} minutes. The run is in {out}.")
    if deals:
        from hearts_agents.neural.agent import NetworkAgent
        from hearts_agents.neural.checkpoint import open_checkpoint

        agent = NetworkAgent(open_checkpoint(out).policy(trust=True), config.rules)
        result = evaluate(agent, deals=deals, rules=config.rules, workers=1)
        print_evaluation(dataclasses.replace(result, agent=str(out)), details=False)


@click.command()
@click.argument("agent")
@click.option("--minutes", default=5.0, help="How long to train the best response.")
@click.option("--deals", default=4000, type=click.IntRange(1), help="Fresh deals for the result.")
@click.option("--out", type=FOLDER, help="The run folder.  [default: the next free runs/exploit-N]")
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of --out.")
@click.option("--threads", type=int, help="Threads to train with.  [default: all cores]")
@rules_option
@seed_option
@json_option
def exploit_command(agent: str, out: Path | None, as_json: bool, **options: Any) -> None:
    """Train a best response to a frozen AGENT: its margin is a lower bound on exploitability."""
    from hearts_train.cli.printing import print_evaluation
    from hearts_train.exploiter import exploit

    if options["resume"] and out is None:
        raise click.UsageError("--resume needs --out.")
    out = out or _unused_folder("exploit")
    with _training_progress(out) as show:
        result = exploit(agent, out, on_update=show, **options)
    if as_json:
        print_json(result.to_dict())
        return
    print_evaluation(result, details=False)
    least = result.results[0].margin_ci[0]
    if least > 0:
        click.echo(f"{agent} can be exploited by at least {least:+.2f} points a hand (the interval's lower end).")
    else:
        click.echo(f"This best response found no edge over {agent}. A longer one still might.")
