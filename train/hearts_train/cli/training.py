"""`hearts train` and `hearts exploit`."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from hearts_train.cli.options import (
    AGENT,
    FOLDER,
    RULES_HELP,
    json_option,
    print_json,
    progress_bar,
    set_option,
    settings_from,
    typed_settings,
)
from hearts_train.cli.outputs import STOPPED

if TYPE_CHECKING:
    from hearts_train.config import Config
    from hearts_train.recipe import Recipe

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
def _training_progress(out: Path) -> Iterator[Callable[..., None] | None]:
    from hearts_train.runs.metrics import MARGIN

    if not _is_first_rank():
        yield None
        return
    with progress_bar(transient=False) as progress:
        task = progress.add_task(f"Training {out}", total=1.0, note="")

        def show(spent: float, row: dict[str, float], stage: str = "") -> None:
            hands = f"{stage and f'{stage}: '}{row['hands']:,.0f} hands"
            progress.update(task, completed=spent, note=hands)
            margins = [f"{row[key]:+.2f} against {key.removeprefix(MARGIN)}" for key in row if key.startswith(MARGIN)]
            if margins:
                progress.console.print(f"{spent:4.0%} {hands:>16}  margin {', '.join(margins)}", highlight=False)

        yield show


@click.command()
@click.argument(
    "config_file", metavar="[CONFIG.toml | champion]", required=False, type=click.Path(readable=False, path_type=Path)
)
@click.option("--minutes", type=float, help="The budget in minutes.  [default: 5, or the recipe's]")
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
    """Train an agent by self-play, then show its results against the bots.

    `champion` is the recipe of the shipped player: several stages, which share the budget.
    """
    from hearts_train.distributed import joined
    from hearts_train.recipe import Recipe
    from hearts_train.runs.folder import latest_run
    from hearts_train.staged import train_recipe
    from hearts_train.trainer import train

    def planned() -> "tuple[Config | Recipe, Path | None]":
        folder = out or (latest_run(RUNS) if resume else None)
        return _plan(config_file, folder if resume else None, changes, flags), folder

    with joined() as world:
        plan, out = world.from_first(planned)  # only the first rank is sure to see the run folder and the config file
        with _run_folder(out, "run") as out, _training_progress(out) as show:
            if isinstance(plan, Recipe):
                outcome = train_recipe(plan, out, resume, show and (lambda stage, *update: show(*update, stage)))
            else:
                outcome = train(plan, out, resume, show)
    if not outcome.finished:
        _stop("train", "--resume", "--out", outcome.path)
    if _is_first_rank():
        click.echo(f"Trained on {outcome.hands:,} hands in {outcome.seconds / 60:.1f} minutes. The run is in {out}.")
        if deals:
            _show_results(out, deals)


def _plan(
    file: Path | None, resumed: Path | None, changes: tuple[str, ...], flags: dict[str, Any]
) -> "Config | Recipe":
    from hearts_train.config import read_toml
    from hearts_train.recipe import BUILT_IN, STAGES, Recipe
    from hearts_train.runs.folder import RECIPE, saved_config
    from hearts_train.staged import saved_recipe

    if file is not None and not file.is_file():
        file = BUILT_IN.get(str(file), file)
    is_recipe = file is not None and STAGES in read_toml(file)
    if resumed and (is_recipe or (resumed / RECIPE).exists()):
        recipe = saved_recipe(resumed)
        if file is not None and file not in BUILT_IN.values():
            recipe = Recipe.read(file)
    elif file is not None and is_recipe:
        recipe = Recipe.read(file)
    else:
        return settings_from(saved_config(resumed) if resumed else None, file, changes, flags)
    return recipe.updated(typed_settings(changes, flags))


def _show_results(run: Path, deals: int) -> None:
    from hearts_agents import evaluate
    from hearts_agents.neural.agent import NetworkAgent
    from hearts_agents.neural.checkpoint import open_checkpoint, set_members
    from hearts_train.cli.printing import print_evaluation

    for checkpoint in set_members(run) or [open_checkpoint(run)]:
        agent = NetworkAgent(checkpoint.policy(trust=True), checkpoint.rules)
        result = evaluate(agent, deals=deals, rules=checkpoint.rules, workers=1)
        print_evaluation(result.renamed(str(run)), details=False)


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
