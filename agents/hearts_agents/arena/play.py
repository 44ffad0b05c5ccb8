"""Playing many tables to the end, with any agent in any seat."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import Agent, Rows, choose_cards, play_cards
from hearts_env.engine.dealing import next_hands
from hearts_env.engine.jit import kernel
from hearts_env.engine.scoring import GOES_ON, settle
from hearts_env.engine.table import HAND_OVER, PHASE, TURN, Tables
from hearts_env.rules import Rules

Seating = NDArray[np.int64]  # [tables, seats]: which player sits there


@dataclass
class Player:
    """An agent at the table, and the time that it has taken."""

    name: str
    agent: Agent
    moves: int = 0
    seconds: float = 0.0


@kernel
def _rows_waiting_for(tables: Tables, seating: Seating, player: int, rows: Rows) -> int:
    found = 0
    for row in range(len(tables)):
        rows[found] = row
        found += tables[row, PHASE] != HAND_OVER and seating[row, tables[row, TURN]] == player
    return found


def rows_waiting_for(tables: Tables, seating: Seating, player: int) -> Rows:
    rows = np.empty(len(tables), np.int64)
    return rows[: _rows_waiting_for(tables, seating, player, rows)]


def take_turn(tables: Tables, seating: Seating, index: int, player: Player, rules: Rules) -> bool:
    """Let player number `index` make one move wherever it is on turn. False if that is nowhere."""
    rows = rows_waiting_for(tables, seating, index)
    if not len(rows):
        return False
    started = time.perf_counter()
    cards = choose_cards(player.agent, tables, rows, rules, player.name)
    player.seconds += time.perf_counter() - started
    player.moves += len(rows)
    play_cards(tables, rows, cards)
    return True


def finish_hands(tables: Tables, seating: Seating, players: Sequence[Player], rules: Rules) -> None:
    moved = True
    while moved:
        moved = False
        for index, player in enumerate(players):
            moved |= take_turn(tables, seating, index, player, rules)


def play_episodes(
    tables: Tables, seating: Seating, players: Sequence[Player], rules: Rules, whole_games: bool
) -> Iterator[tuple[Rows, Tables]]:
    """Play dealt tables out. After each hand, yield the rows that played it and their finished tables."""
    rows = np.arange(len(tables))
    while len(rows):
        finish_hands(tables, seating[rows], players, rules)
        yield rows, tables
        going_on = (settle(tables)[1] == GOES_ON) & whole_games
        rows, tables = rows[going_on], tables[going_on]
        next_hands(tables)
