"""Whole hands of random play."""

from hearts_env.engine.dealing import next_episode
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import move
from hearts_env.engine.rng import Streams, random_card
from hearts_env.engine.table import LEGAL, Tables

_SIDE_BY_SIDE = 8


@kernel
def play_random_hands(tables: Tables, streams: Streams) -> None:
    """Deal a new hand at every table, and play it to the end."""
    # Each move waits for the one before it, so a few tables take turns to keep the processor busy.
    for first in range(0, len(tables), _SIDE_BY_SIDE):
        last = min(first + _SIDE_BY_SIDE, len(tables))
        for row in range(first, last):
            next_episode(tables[row], False)
        playing = True
        while playing:
            playing = False
            for row in range(first, last):
                if tables[row, LEGAL]:
                    move(tables[row], random_card(streams, row, tables[row, LEGAL]))
                    playing = True
