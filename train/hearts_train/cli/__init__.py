"""The `hearts` command. Each subcommand's module imports only click at the top, which keeps `--help` instant."""

import codecs
import importlib
import io
import sys
import warnings
from typing import Any

import click

# In the order of `hearts --help`. A module's `<name>_command` is the command `hearts <name>`.
_MODULES = ("training", "evaluation", "measures", "experiments", "records", "advice", "serving", "tools", "play")

_PLAIN_SIGNS = {"♣": "C", "♦": "D", "♥": "H", "♠": "S", "±": "+/-", "…": "..."}


def _in_plain_letters(error: Any) -> tuple[str, int]:
    return "".join(_PLAIN_SIGNS.get(sign, "?") for sign in error.object[error.start : error.end]), error.end


def _print_in_any_encoding() -> None:
    """Redirected output on Windows has no suit symbols."""
    codecs.register_error("hearts", _in_plain_letters)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="hearts")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """Report bad input in a line, without a traceback."""
        _print_in_any_encoding()
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error
        except MemoryError as error:
            raise click.ClickException(f"Out of memory. {error}") from error
        except RuntimeError as error:
            if "can't allocate memory" in str(error) or "out of memory" in str(error):  # torch has no class for it
                advice = "Try fewer --threads, or a smaller network, critic or num_envs."
                raise click.ClickException(f"Out of memory. {advice}") from error
            raise
        except ValueError as error:
            from hearts_env.errors import HeartsError

            if isinstance(error, HeartsError):
                raise click.ClickException(str(error)) from error
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="hearts-env")
def main() -> None:
    """Train, evaluate and play Hearts agents."""


for _module in _MODULES:
    for _name, _command in vars(importlib.import_module(f"{__name__}.{_module}")).items():
        if _name.endswith("_command") and isinstance(_command, click.Command):
            main.add_command(_command, _name.removesuffix("_command"))
