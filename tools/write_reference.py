"""Write the reference of the commands and the settings from their help in the code. `make docs` runs this.

The pages are kept in the repository for those who read plain Markdown, and a test holds them to the code.
"""

import ast
import dataclasses
import inspect
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from hearts_env import Rules
from hearts_train import Config
from hearts_train.cli import main
from hearts_train.config import groups

REFERENCE = Path(__file__).parent.parent / "docs" / "reference"
_NOTICE = "<!-- Written by tools/write_reference.py from the help in the code. Change that, and run `make docs`. -->"
_GROUPS = {
    "The game": groups.GameSettings,
    "The run": groups.RunSettings,
    "The network": groups.NetworkSettings,
    "The optimiser": groups.OptimiserSettings,
    "PPO": groups.PPOSettings,
    "The critic": groups.CriticSettings,
    "The league": groups.LeagueSettings,
    "Logging": groups.LoggingSettings,
}


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "This is what `hearts COMMAND --help` prints. An AGENT is [any of these names](../agents.md)."
    top = click.Context(main, info_name="hearts", terminal_width=100, **main.context_settings)
    for name, command in main.commands.items():
        yield f"## {name}"
        yield f"```text\n{command.get_help(click.Context(command, top, name))}\n```"


def settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "A training run takes these in a TOML file, with `--set KEY=VALUE`, or as keywords of `Config`. "
        "[Train](../training.md#change-the-settings) shows how, and [the rules](#rules) are at the end."
    )
    for title, group in _GROUPS.items():
        yield f"## {title}"
        yield _table(group, Config())
    yield "## Rules"
    yield "The defaults are the preset `standard`. [Rules](../rules.md#choosing-rules) shows how to change them."
    yield _table(Rules, Rules())


def _table(group: Any, defaults: object) -> str:
    (definition,) = ast.parse(inspect.getsource(group)).body
    assert isinstance(definition, ast.ClassDef)
    helps = {
        ast.unparse(field.target): " ".join(ast.literal_eval(text.value).split())
        for field, text in itertools.pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }
    names = [field.name for field in dataclasses.fields(group)]
    rows = [f"| `{name}` | {_as_toml(getattr(defaults, name))} | {helps[name]} |" for name in names]
    return "\n".join(["| key | default | meaning |", "|---|---|---|", *rows])


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"`{key} = {json.dumps(entry)}`" for key, entry in value.items()) or "none"
    return "none" if value is None else f"`{json.dumps(value.describe() if isinstance(value, Rules) else value)}`"


def pages() -> dict[Path, str]:
    return {REFERENCE / f"{page.__name__}.md": "\n\n".join([_NOTICE, *page()]) + "\n" for page in (commands, settings)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
