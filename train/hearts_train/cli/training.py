"""`hearts train` and `hearts exploit`."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from hearts_train.cli.options import AGENT, FOLDER, RULES_HELP, json_option, print_json, progress_bar
from hearts_train.cli.outputs import STOPPED

if TYPE_CHECKING:
    from hearts_train import Config, Recipe

set_option = click.option(
    "--set", "changes", multiple=True, metavar="KEY=VALUE", help="Any other config key; may be repeated."
)
RUNS = Path("runs")


def typed_settings(changes: tuple[str, ...], flags: dict[str, Any]) -> dict[str, Any]:
    """From --set, and the flags that were given."""
    from hearts_train.config.typed import parse_value

    typed = {}
    for key, equals, value in (text.partition("=") for text in changes):
        if not equals:
            raise click.BadParameter(f"write {key!r} as KEY=VALUE.", param_hint="--set")
        typed[key.strip()] = parse_value(key.strip(), value)
    return typed | {key: value for key, value in flags.items() if value is not None}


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
    from hearts_train.runs.metrics import HALF_WIDTH, MARGIN, margins_in

    if not _is_first_rank():
        yield None
        return
    with progress_bar(transient=False) as progress:
        task = progress.add_task(f"Training {out}", total=1.0, note="")

        def show(spent: float, row: dict[str, float], stage: str = "") -> None:
            hands = f"{stage and f'{stage}: '}{row['hands']:,.0f} hands"
            progress.update(task, completed=spent, note=hands)
            margins = [
                f"{row[MARGIN + name]:+.2f} ± {row[HALF_WIDTH + name]:.2f} against {name}" for name in margins_in([row])
            ]
            if margins:
                line = f"{spent:4.0%} {hands:>16}  margin {', '.join(margins)}"
                progress.console.print(line, highlight=False, soft_wrap=True)

        yield show
    if not progress.tasks[0].completed:
        click.echo(f"{out} had already spent its budget. To train on, give a larger one.", err=True)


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
@click.option("--threads", type=int, help="The cores to use.  [default: all]")
@set_option
@click.option("--deals", default=600, type=click.IntRange(0), help="Deals per bot in the final results; 0 for none.")
def train_command(
    config_file: Path | None, out: Path | None, resume: bool, changes: tuple[str, ...], deals: int, **flags: Any
) -> None:
    """Train an agent by self-play, then show its results against the bots.

    `champion` is our recipe for a strong player: several stages, which share the budget.
    """
    from hearts_train import Recipe, train, train_recipe
    from hearts_train.parallel import ranks

    with ranks.joined():
        plan, out = ranks.on_first(_plan)(config_file, out, resume, typed_settings(changes, flags))
        with _run_folder(out, "run") as out, _training_progress(out) as show:
            if isinstance(plan, Recipe):
                outcome = train_recipe(plan, out, resume, show and (lambda stage, *update: show(*update, stage)))
            else:
                outcome = train(plan, out, resume, show)
    if not outcome.finished:
        _stop("train", "--resume", "--out", outcome.path)
    if _is_first_rank():
        click.echo(
            f"Trained on {outcome.hands:,} hands in {outcome.seconds / 60:.1f} minutes."
            + f" The run is in {out}." * (not deals)
        )
        if deals:
            _show_results(out, deals)


def _plan(
    file: Path | None, out: Path | None, resume: bool, typed: dict[str, Any]
) -> "tuple[Config | Recipe, Path | None]":
    """What is resumed, overridden by the file, and then by what was typed."""
    from hearts_agents.loading import refuse_outside
    from hearts_train import Config, Recipe
    from hearts_train.config.files import STAGES, read_settings
    from hearts_train.experiments.recipe import BUILT_IN
    from hearts_train.experiments.staged import saved_recipe
    from hearts_train.runs.folder import RECIPE, latest_run, saved_config

    built_in = BUILT_IN.get(str(file)) if file and not file.is_file() else None
    resumed = out or latest_run(RUNS) if resume else None
    if resumed and (built_in or (file is None and (resumed / RECIPE).exists())):
        recipe = saved_recipe(resumed).updated(typed)
        for name in {name for stage in recipe.stages for name in (*stage.needs, *stage.config.eval_opponents)}:
            refuse_outside(name, f"The run {resumed}", f"If you trust it, name {resumed / RECIPE} in the command.")
        return recipe, resumed
    if file and STAGES in read_settings(built_in or file)[0]:
        return Recipe.read(built_in or file).updated(typed), resumed or out
    written = Config.read(file) if file else Config()
    return (saved_config(resumed).updated(written.given) if resumed else written).updated(typed), resumed or out


def _show_results(run: Path, deals: int) -> None:
    from hearts_agents import evaluate, load
    from hearts_agents.loading import name_of
    from hearts_agents.neural.checkpoint import open_checkpoint, set_members
    from hearts_train.cli.printing import print_evaluation

    agent = load(f"{name_of(run)}:trust=true")
    agent.name = agent.version = str(run)
    for checkpoint in set_members(run) or [open_checkpoint(run)]:
        print_evaluation(evaluate(agent, deals=deals, rules=checkpoint.rules, workers=1), details=False)


@click.command()
@click.argument("agent", type=AGENT)
@click.option("--minutes", type=float, help="How long to train the best response.  [default: 5, or as before]")
@click.option("--deals", default=4000, type=click.IntRange(1), help="Fresh deals for the result.")
@click.option("--out", type=FOLDER, help="The run folder.  [default: the next free runs/exploit-N]")
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of --out.")
@click.option("--threads", type=int, help="The cores to train on.  [default: all]")
@click.option("--rules", help=f"{RULES_HELP}  [default: standard]")
@click.option("--seed", type=click.IntRange(0), help="Fixes the deals and all other chance.  [default: 0]")
@json_option
def exploit_command(agent: str, out: Path | None, as_json: bool, **options: Any) -> None:
    """Train a best response to a frozen AGENT: what it gains is a lower bound on exploitability."""
    from hearts_agents.arena.results import plain
    from hearts_train.cli.printing import print_evaluation
    from hearts_train.experiments.exploiter import StoppedError, exploit, gain_of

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
    side = "better" if gain >= 0 else "worse"
    click.echo(f"By deviating alone, a player does {abs(gain):.2f} points a hand {side} than the mean of all seats.")
    if least > 0:
        click.echo(f"{agent} can be exploited by at least {least:+.2f} points a hand (that gain's lower 95% bound).")
    else:
        click.echo(f"This best response found no edge over {agent}. A longer one still might.")
