"""Playing hands or games just to keep their records."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from hearts_agents.agent import LoadedAgent
from hearts_agents.arena.episodes import play_episodes
from hearts_agents.loading import AgentLike, opened
from hearts_agents.play_out import Seating
from hearts_env.errors import HeartsError, one_of, whole_number
from hearts_env.game import Game
from hearts_env.game_batch import GameBatch
from hearts_env.records import Record
from hearts_env.rules import Rules, RulesLike, as_rules
from hearts_env.seeds import derive_seed, seed_for

_GAMES_AT_ONCE = 120
_DEALS_STREAM, _AGENTS_STREAM = 110, 111


def play_records(
    seats: Sequence[AgentLike], episodes: int, episode: str = "hand", rules: RulesLike = "standard", seed: int = 0
) -> Iterator[Record]:
    """Play `episodes` fresh hands or games with one agent in each of `seats`, and yield their records."""
    rules, episode = as_rules(rules), one_of("episode", episode, ("hand", "game"))
    if len(seats) != rules.players:
        raise HeartsError(f"These rules seat {rules.players} players, but {len(seats)} agents are named.")
    numbers = range(whole_number("The number of records", episodes, 1))
    with contextlib.ExitStack() as stack:
        seeds = (derive_seed(seed, _AGENTS_STREAM, seat) for seat in range(rules.players))
        agents = [stack.enter_context(opened(agent, own)) for agent, own in zip(seats, seeds, strict=True)]
        for start in numbers[::_GAMES_AT_ONCE]:
            yield from _played(agents, numbers[start : start + _GAMES_AT_ONCE], episode, rules, seed)


def _played(agents: list[LoadedAgent], numbers: range, episode: str, rules: Rules, seed: int) -> Iterator[Record]:
    whole_games, names = episode == "game", [agent.name for agent in agents]
    positions = 0 if whole_games else np.array(numbers)
    games = GameBatch(len(numbers), rules, seed_for(seed, _DEALS_STREAM, numbers.start), cycle_position=positions)
    seating = Seating(agents, np.tile(np.arange(rules.players), (len(games), 1)))
    hands: list[list[Game]] = [[] for _ in numbers]
    try:
        for rows, finished in play_episodes(games, seating, whole_games):
            for index, row in enumerate(rows):
                hands[row].append(finished.game(index))
    finally:  # when an agent fails, the episodes that had already ended are still given
        for row in np.flatnonzero(games.over if whole_games else games.hand_over).tolist():
            last = games.game(row)
            yield Record.of([*hands[row][: last.hand_number], last], names, episode)
