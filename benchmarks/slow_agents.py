"""What concurrency gains for an agent that waits, and what a move costs through the line protocol."""

import asyncio
import sys
import time
from typing import Any

import click

import hearts_agents
from hearts_env import GameBatch, SeatView

WAIT = 0.05


class Blocking:
    def act(self, view: SeatView) -> int:
        time.sleep(WAIT)
        return view.legal[0]


class Async:
    async def act(self, view: SeatView) -> int:
        await asyncio.sleep(WAIT)
        return view.legal[0]


def seconds_to_evaluate(agent: Any, deals: int, concurrency: int) -> float:
    started = time.perf_counter()
    hearts_agents.evaluate(agent, "expert", deals=deals, concurrency=concurrency)
    return time.perf_counter() - started


def timed_cards(name: str, views: list[SeatView]) -> tuple[list[int], float]:
    """The cards, and the microseconds for each."""
    with hearts_agents.load(name, seed=0) as agent:
        agent.act(views[0])
        started = time.perf_counter()
        cards = [agent.act(view) for view in views]
        return cards, 1e6 * (time.perf_counter() - started) / len(views)


@click.command()
@click.option("--deals", default=12, help="For concurrency. At 1, a deal takes about nine seconds.")
def main(deals: int) -> None:
    views: list[SeatView] = []
    games = GameBatch(100, seed=0)
    hearts_agents.play_out(games, "champion", on_play=lambda _, rows, cards: views.extend(games.views()[rows]))
    served, through_pipe = timed_cards(f'program:command="{sys.executable}" -m hearts_train serve champion', views)
    cards, direct = timed_cards("champion", views)
    same = sum(one == other for one, other in zip(served, cards, strict=True))
    print(f"champion: {direct:.0f} µs a move, and {through_pipe:.0f} µs served; {same:,} of {len(views):,} cards alike")
    for agent in (Blocking(), Async()) if deals else ():
        one, many = (seconds_to_evaluate(agent, deals, concurrency) for concurrency in (1, 32))
        print(f"{type(agent).__name__}: {one:.1f} s at 1, {many:.1f} s at 32, {one / many:.1f} times as fast")


if __name__ == "__main__":
    main()
