"""Playing one hand at every table, and keeping the learner's decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from hearts_agents.agent import Cards, Rows, play_cards
from hearts_agents.arena.play import Player, Seating, take_turn
from hearts_agents.choices import real_choices
from hearts_agents.neural.agent import pick_cards
from hearts_agents.neural.network import Policy
from hearts_env.cards import CARDS
from hearts_env.engine.intrinsics import count, lowest, put
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import move
from hearts_env.engine.rng import Streams
from hearts_env.engine.table import HAND_OVER, LEGAL, PHASE, TURN, Tables
from hearts_env.rules import Rules

LEARNER = -1  # in a seating; the other numbers index the opponents
_ROWS_PER_CHUNK = 1024


@dataclass
class Decisions:
    """The learner's real choices, in order of time. Features are cheap, so only the tables are stored."""

    states: Tables
    table: Rows
    cards: Cards
    log_probabilities: NDArray[np.float32]


@kernel
def _write_twins(tables: Tables, twins: NDArray[np.float32]) -> None:
    for row in range(len(tables)):
        put(twins[row], 0, tables[row, LEGAL] & ~real_choices(tables[row]), CARDS)


def higher_twins(tables: Tables) -> NDArray[np.float32]:
    """[tables, 52]: 1 for each legal card that plays exactly like a lower one."""
    twins = np.empty((len(tables), CARDS), np.float32)
    _write_twins(tables, twins)
    return twins


@kernel
def _skip_forced(tables: Tables, seating: Seating, rows: Rows) -> int:
    """Play every move that leaves no real choice, and list the tables where the learner is to choose."""
    found = 0
    for row in range(len(tables)):
        table = tables[row]
        while count(table[LEGAL]) == 1 or (seating[row, table[TURN]] == LEARNER and count(real_choices(table)) == 1):
            move(table, lowest(table[LEGAL]))
        rows[found] = row
        found += table[PHASE] != HAND_OVER and seating[row, table[TURN]] == LEARNER
    return found


def chunks(rows: int, network: nn.Module) -> list[slice]:
    """Rows in pieces whose activations stay in the processor's cache. A GPU takes far larger ones."""
    size = _ROWS_PER_CHUNK * (1 if next(network.parameters()).is_cpu else 64)
    return [slice(start, start + size) for start in range(0, rows, size)]


@torch.no_grad()
def play_hands(
    policy: Policy, tables: Tables, seating: Seating, opponents: Sequence[Player], rules: Rules, stream: Streams
) -> Decisions:
    """Play the dealt `tables` to the end, sampling the learner's cards from `policy`."""
    steps = []
    while (tables[:, PHASE] != HAND_OVER).any():
        for index, opponent in enumerate(opponents):
            take_turn(tables, seating, index, opponent, rules)
        rows = np.empty(len(tables), np.int64)
        rows = rows[: _skip_forced(tables, seating, rows)]
        if len(rows):
            states, cards = tables[rows], np.empty(len(rows), np.int64)
            logits = torch.cat([policy(policy.inputs(states[part]))[0] for part in chunks(len(rows), policy)])
            log_probabilities = logits.log_softmax(1).cpu().numpy()
            pick_cards(states, log_probabilities, 1.0, stream, cards)
            steps.append((states, rows, cards, log_probabilities[np.arange(len(rows)), cards]))
            play_cards(tables, rows, cards)
    return Decisions(*map(np.concatenate, zip(*steps, strict=True)))
