"""Playing single hands or whole games to their end."""

from collections.abc import Iterator

import numpy as np

from hearts_agents.turns import Table
from hearts_env.game_batch import GameBatch
from hearts_env.rows import Rows


def play_episodes(games: GameBatch, table: Table, whole_games: bool) -> Iterator[tuple[Rows, GameBatch]]:
    """After each hand, yield the rows that played it and a copy of their games."""
    while len(rows := np.flatnonzero(~games.hand_over)):
        table.play(games)
        yield rows, games[rows]
        if whole_games:
            games.next_hand()
