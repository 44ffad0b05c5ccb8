"""Whole hands of random play."""

from hearts_env.engine.dealing import next_episode
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import move
from hearts_env.engine.rng import random_card
from hearts_env.engine.state import LEGAL, States
from hearts_env.seeds import Streams

_SIDE_BY_SIDE = 8


@kernel
def play_random_hands(states: States, streams: Streams) -> None:
    """Deal a new hand in every game, and play it to the end."""
    # Each move waits for the one before it, so a few games take turns to keep the processor busy.
    for first in range(0, len(states), _SIDE_BY_SIDE):
        last = min(first + _SIDE_BY_SIDE, len(states))
        for row in range(first, last):
            next_episode(states[row], False)
        playing = True
        while playing:
            playing = False
            for row in range(first, last):
                if states[row, LEGAL]:
                    move(states[row], random_card(streams, row, states[row, LEGAL]))
                    playing = True
