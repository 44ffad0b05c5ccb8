"""`hearts advise`."""

import contextlib
import sys
from typing import Any

import click

from hearts_train.cli.options import AGENT, json_option, print_json, rules_option, seed_option, taking_many

_LISTS = "--hand", "--plays", "--passed", "--received"


@click.command(cls=taking_many(*_LISTS))
@click.option("--hand", required=True, multiple=True, metavar="CARDS", help="The cards that you hold now.")
@click.option("--plays", multiple=True, metavar="CARDS", help="All cards played in this hand, from the first lead.")
@click.option("--passed", multiple=True, metavar="CARDS", help="The cards that you passed, or have chosen so far.")
@click.option("--received", multiple=True, metavar="CARDS", help="The cards that you received.")
@click.option("--pass-direction", help="left, right, across or hold.  [default: left before any play, then hold]")
@click.option("--seat", default=0, help="Your seat. Seats count clockwise.")
@click.option("--leader", type=int, help="The seat that led the first trick.  [default: so that it is your turn]")
@click.option("--scores", metavar="A,B,C,D", help="Each seat's score before this hand.")
@rules_option
@click.option("--agent", type=AGENT, help="The adviser.  [default: champion]")
@click.option("--samples", type=int, help="Deals in which each card is played out.  [default: 200]")
@seed_option
@json_option
def advise_command(
    agent: str | None, samples: int | None, seed: int, scores: str | None, as_json: bool, **known: Any
) -> None:
    """Say which card to play or pass in a position from a real game.

    Write cards as QS, qs or 10H, with any separator.
    """
    import re

    import hearts_env
    from hearts_agents.advice import advise
    from hearts_agents.verdicts import recommendation
    from hearts_train.cli.printing import advice_section, print_sections

    known |= {name: " ".join(known[name]) if known[name] else None for name in (flag[2:] for flag in _LISTS)}
    words = None if scores is None else re.split(r"[\s,;/|]+", scores.strip())
    if words and not all(re.fullmatch(r"[+-]?[0-9]{1,15}", word) for word in words):
        raise click.BadParameter("write one whole number for each seat, as in 12,40,7,33.", param_hint="--scores")
    view = hearts_env.position(**known, scores=list(map(int, words)) if words else None)
    with contextlib.redirect_stdout(sys.stderr):
        advice = advise(view, agent, samples, seed)
    if as_json:
        print_json(advice.to_dict() | {"text": recommendation(advice, view.rules)})
    else:
        print_sections([advice_section(advice, view)])
