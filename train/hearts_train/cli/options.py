"""Options and output that several commands share."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.progress import Progress

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
RULES_HELP = "standard, classic, strict or omnibus, with any changes: classic:players=3,moon=off."

rules_option = click.option("--rules", default="standard", help=RULES_HELP)
seed_option = click.option("--seed", default=0, type=click.IntRange(0), help="Fixes the deals and all other chance.")
episode_option = click.option("--episode", default="hand", type=click.Choice(["hand", "game"]), help="What to play.")
force_option = click.option("--force", is_flag=True, help="Replace output files, whatever they hold.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of text.")
workers_option = click.option("--workers", type=click.IntRange(1), help="Processes to play in.  [default: all cores]")
skip_forced_option = click.option(
    "--skip-forced", is_flag=True, help="Do not ask your agent when only one card is legal."
)
on_illegal_option = click.option(
    "--on-illegal",
    type=click.Choice(["raise", "replace"]),
    help="Stop, or count and go on.  [default: raise; replace with a language model]",
)
concurrency_option = click.option("--concurrency", default=1, help="Decisions in flight, for an agent that waits.")
journal_option = click.option("--journal", type=FILE, help="Keep each answer in this file, and go on from those in it.")


class _AgentName(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "agent"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from hearts_agents.loading import ambiguity

        if problem := ambiguity(value):
            raise click.ClickException(problem)
        return value


AGENT = _AgentName()


def taking_many(*flags: str, belongs: Callable[[str], bool] = lambda word: True) -> type[click.Command]:
    """A command that reads `--vs a b` as `--vs a --vs b`; click has no option with a varying number of values."""

    class Command(click.Command):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            expanded: list[str] = []
            for word in args:
                latest = (
                    expanded[-2]
                    if expanded[-2:-1] and expanded[-2] in flags
                    else "".join(expanded[-1:]).partition("=")[0]
                )
                more = latest in flags and expanded[-1] not in flags and not word.startswith("-") and belongs(word)
                expanded += [latest, word] if more else [word]
            return super().parse_args(ctx, expanded)

    return Command


def print_json(value: Any) -> None:
    import json

    click.echo(json.dumps(value, indent=2, allow_nan=False))


@contextlib.contextmanager
def progress_bar(transient: bool = True) -> Iterator["Progress"]:
    """On standard error, so that it never mixes with results. A task may have a `note` field."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False)
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=transient,
        disable=not console.is_terminal,
        refresh_per_second=4,
    ) as progress:
        yield progress


@contextlib.contextmanager
def measuring(title: str) -> Iterator[Callable[..., None]]:
    """Yields `show(share done or None, note)`. Meanwhile what a user's agent prints stays out of the results."""
    with progress_bar() as progress, contextlib.redirect_stdout(sys.stderr):
        task = progress.add_task(title, total=None, note="")

        def show(done: float | None, note: str = "") -> None:
            progress.update(task, total=None if done is None else 1.0, completed=done, note=note)

        yield show
