"""`hearts train` and `hearts exploit`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from hearts_train.cli.options import (
    AGENT,
    FILE,
    FOLDER,
    RULES_HELP,
    json_option,
    print_json,
    progress_bar,
    set_option,
    settings_from,
)
from hearts_train.cli.outputs import STOPPED

if TYPE_CHECKING:
    from hearts_train.trainer import UpdateCallback

RUNS = Path("runs")


def _is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def _run_folder(out: Path | None, stem: str) -> contextlib.AbstractContextManager[Path]:
    from hearts_train.runs.folder import claimed_folder

    return claimed_folder(RUNS, stem) if out is None and _is_first_rank() else contextlib.nullcontext(out or RUNS)


def _stop(*again: object) -> NoReturn:
    from hearts_train.cli.hints import command_line

    if os.environ.get("LOCAL_RANK", "0") == "0":  # once on each machine
        click.echo(f"Stopped and saved. Go on with: {command_line(*again)}", err=True)
    raise SystemExit(STOPPED)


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


@click.command()
@click.argument("config_file", metavar="[CONFIG.toml]", required=False, type=FILE)
@click.option("--minutes", type=float, help="The budget in minutes.  [default: 5]")
@click.option("--hands", type=int, help="The budget in hands instead, which makes the run reproducible.")
@click.option("--out", type=FOLDER, help="The run folder.  [default: the next free runs/run-N]")
@click.option("--seed", type=int, help="Fixes the first weights, the deals and all other chance.  [default: 0]")
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of --out, or of the latest run in runs/.")
@click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: cpu]")
@click.option("--rules", help=RULES_HELP)
@click.option("--init", type=AGENT, help="Fine-tune this checkpoint, run or `champion`.")
@click.option("--threads", type=int, help="Threads per process.  [default: all cores]")
@set_option
@click.option("--deals", default=600, type=click.IntRange(0), help="Deals per bot in the final results; 0 for none.")
def train_command(
    config_file: Path | None, out: Path | None, resume: bool, changes: tuple[str, ...], deals: int, **flags: Any
) -> None:
    """Train an agent by self-play, then show its results against the bots."""
    from hearts_agents import evaluate
    from hearts_train.cli.printing import print_evaluation
    from hearts_train.config import Config
    from hearts_train.runs.folder import latest_run, saved_config
    from hearts_train.trainer import train

    config = Config()
    if _is_first_rank():  # only it is sure to see the run folder and the config file, so `train` hands its config on
        out = out or (latest_run(RUNS) if resume else None)
        config = settings_from(saved_config(out) if out and resume else config, config_file, changes, flags)
    with _run_folder(out, "run") as out, _training_progress(out) as show:
        outcome = train(config, out, resume, show)
    if not outcome.finished:
        _stop("train", "--resume", "--out", outcome.path)
    if not _is_first_rank():
        return
    click.echo(f"Trained on {outcome.hands:,} hands in {outcome.seconds / 60:.1f} minutes. The run is in {out}.")
    if deals:
        from hearts_agents.neural.agent import NetworkAgent
        from hearts_agents.neural.checkpoint import open_checkpoint

        agent = NetworkAgent(open_checkpoint(out).policy(trust=True), config.rules)
        result = evaluate(agent, deals=deals, rules=config.rules, workers=1)
        print_evaluation(result.renamed(str(out)), details=False)


@click.command()
@click.argument("agent", type=AGENT)
@click.option("--minutes", type=float, help="How long to train the best response.  [default: 5, or as before]")
@click.option("--deals", default=4000, type=click.IntRange(1), help="Fresh deals for the result.")
@click.option("--out", type=FOLDER, help="The run folder.  [default: the next free runs/exploit-N]")
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of --out.")
@click.option("--threads", type=int, help="Threads to train with.  [default: all cores]")
@click.option("--rules", help=f"{RULES_HELP}  [default: standard]")
@click.option("--seed", type=click.IntRange(0), help="Fixes the deals and all other chance.  [default: 0]")
@json_option
def exploit_command(agent: str, out: Path | None, as_json: bool, **options: Any) -> None:
    """Train a best response to a frozen AGENT: what it gains is a lower bound on exploitability."""
    from hearts_agents.arena.results import plain
    from hearts_train.cli.printing import print_evaluation
    from hearts_train.exploiter import StoppedError, exploit, gain_of

    if options["resume"] and out is None:
        raise click.UsageError("--resume needs --out.")
    with _run_folder(out, "exploit") as out, _training_progress(out) as show:
        try:
            result = exploit(agent, out, on_update=show, **options)
        except StoppedError:
            _stop("exploit", agent, "--resume", "--out", out, "--deals", options["deals"], *["--json"] * as_json)
    gain, (least, most) = gain_of(result)
    if as_json:
        print_json(result.to_dict() | plain({"gain": gain, "gain_ci": (least, most)}))
        return
    print_evaluation(result, details=False)
    click.echo(f"By deviating alone, a player gains {gain:+.2f} points a hand over the mean of all seats.")
    if least > 0:
        click.echo(f"{agent} can be exploited by at least {least:+.2f} points a hand (that gain's lower 95% bound).")
    else:
        click.echo(f"This best response found no edge over {agent}. A longer one still might.")
