"""Playing hands or games just to keep their records."""

from collections.abc import Iterator, Sequence

import numpy as np

from hearts_agents.arena.play import Player, play_episodes
from hearts_agents.loading import AgentLike, load, name_of
from hearts_env.engine.dealing import dealt_tables
from hearts_env.engine.rng import derive_seed, new_streams
from hearts_env.errors import HeartsError, one_of, whole_number
from hearts_env.game import Game
from hearts_env.records import Record
from hearts_env.rules import RulesLike, as_rules

_TABLES_AT_ONCE = 120
_DEALS_STREAM, _AGENTS_STREAM = 110, 111


def play_records(
    seats: Sequence[AgentLike], episodes: int, episode: str = "hand", rules: RulesLike = "standard", seed: int = 0
) -> Iterator[Record]:
    """Records of fresh deals, with one agent in each of `seats`."""
    rules, whole_games = as_rules(rules), one_of("episode", episode, ("hand", "game")) == "game"
    if len(seats) != rules.players:
        raise HeartsError(f"These rules seat {rules.players} players, but {len(seats)} agents are named.")
    players = [
        Player(name_of(agent), load(agent, derive_seed(seed, _AGENTS_STREAM, seat))) for seat, agent in enumerate(seats)
    ]
    for start in range(0, whole_number("The number of records", episodes, 1), _TABLES_AT_ONCE):
        size = min(_TABLES_AT_ONCE, episodes - start)
        streams = new_streams(seed, size, _DEALS_STREAM, start)
        tables = dealt_tables(rules, streams, 0 if whole_games else start + np.arange(size))
        hands: list[list[Game]] = [[] for _ in range(size)]
        for rows, finished in play_episodes(
            tables, np.tile(np.arange(rules.players), (size, 1)), players, rules, whole_games
        ):
            for row, table in zip(rows, finished, strict=True):
                hands[row].append(Game.from_table(rules, table))
        yield from (Record.of(played, [player.name for player in players], episode) for played in hands)
