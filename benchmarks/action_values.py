"""The play-outs a CPU second of `action_values`, beside those of `+search` on the same positions."""

import time
from collections.abc import Callable
from unittest import mock

import click

from hearts_agents import action_values, load
from hearts_agents.search.search import Search
from hearts_env import GameBatch, ViewBatch


def positions(deals: int) -> ViewBatch:
    """From the fourth trick on, where `+search` searches."""
    games, champion, stages = GameBatch(deals, seed=0), load("champion"), []
    while not games.hand_over.all():
        stages.append(games.clone())
        games.play(champion.act_batch(games.views()))
    views = GameBatch.of(stages[24::3]).views()
    return views[~views.trivial]


def play_outs_a_second(work: Callable[[], object]) -> float:
    work()  # compiles
    with mock.patch.object(Search, "values", autospec=True, side_effect=Search.values) as valued:
        started = time.process_time()
        work()
        seconds = time.process_time() - started
    return sum(len(call.args[1]) for call in valued.call_args_list) / seconds


@click.command(help=__doc__)
@click.option("--deals", default=8, help="The hands whose positions are valued.")
def main(deals: int) -> None:
    views, champion, search = positions(deals), load("champion"), load("champion+search", 0)
    peer = play_outs_a_second(lambda: search.act_batch(views))
    click.echo(f"+search: {peer:,.0f} play-outs a second, on {len(views)} positions")
    for name, work in {
        "action_values": lambda: action_values(views, champion),
        "action_values, one view a call": lambda: [action_values([view], champion) for view in views],
    }.items():
        click.echo(f"{name}: {play_outs_a_second(work) / peer:.2f} times that")


if __name__ == "__main__":
    main()
