"""`hearts serve`."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import IO

import click

from hearts_train.cli.options import AGENT


@contextlib.contextmanager
def _stdout_for_answers() -> Iterator[IO[bytes]]:
    """Whatever else is printed meanwhile, also by compiled code or a child process, goes to stderr."""
    answers = sys.stdout.buffer
    if sys.stdout is sys.__stdout__:
        answers = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
    with contextlib.redirect_stdout(sys.stderr):
        yield answers


@click.command()
@click.argument("agent", type=AGENT)
@click.option("--seed", default=0, type=click.IntRange(0), envvar="HEARTS_SEED", help="Fixes the agent's chance.")
def serve_command(agent: str, seed: int) -> None:
    """Play AGENT for another program: one JSON request a line on stdin, and one answer a line on stdout."""
    from hearts_agents.loading import load
    from hearts_agents.programs.serving import serve

    with _stdout_for_answers() as answers, load(agent, seed) as loaded:
        serve(loaded, sys.stdin.buffer, answers)
