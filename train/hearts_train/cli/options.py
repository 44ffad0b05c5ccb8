"""Options and output that several commands share."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.progress import Progress

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
RULES_HELP = "standard, classic, strict or omnibus, with any changes: classic:players=3,moon=off."

rules_option = click.option("--rules", default="standard", help=RULES_HELP)
seed_option = click.option("--seed", default=0, type=click.IntRange(0), help="Fixes the deals and all other chance.")
episode_option = click.option("--episode", default="hand", type=click.Choice(["hand", "game"]), help="What to play.")
force_option = click.option("--force", is_flag=True, help="Replace the output file if it exists.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of tables.")
workers_option = click.option("--workers", type=click.IntRange(1), help="Processes to play in.  [default: all cores]")


class ManyAfterVs(click.Command):
    """Reads `--vs a b` as `--vs a --vs b`; click has no option with a varying number of values."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        expanded: list[str] = []
        for argument in args:
            after_value = expanded[-2:-1] == ["--vs"] or (expanded and expanded[-1].startswith("--vs="))
            expanded += ["--vs", argument] if after_value and not argument.startswith("-") else [argument]
        return super().parse_args(ctx, expanded)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def check_writable(*paths: Path | None) -> None:
    """Fail before the work, not after it."""
    for path in filter(None, paths):
        if not path.parent.is_dir():
            raise click.ClickException(f"Cannot write {path}: the folder {path.parent} does not exist.")


def check_new(path: Path, force: bool, advice: str = "Use --force to replace it.") -> None:
    check_writable(path)
    if path.exists() and not force:
        raise click.ClickException(f"{path} already exists. {advice}")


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
