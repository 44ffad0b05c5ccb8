"""Playing one hand at every table, and keeping the learner's decisions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hearts_agents.agent import Cards, Rows, play_cards
from hearts_agents.arena.play import Player, Seating, take_turn
from hearts_agents.choices import is_formality, real_choices
from hearts_agents.neural.agent import pick_cards
from hearts_agents.neural.network import Policy, chunks
from hearts_env.cards import CARDS
from hearts_env.engine.intrinsics import count, lowest, put
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import move
from hearts_env.engine.rng import Streams
from hearts_env.engine.table import HAND_OVER, LEGAL, PHASE, TURN, Tables
from hearts_env.rules import Rules

LEARNER = -1  # in a seating; the other numbers index the opponents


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
        while count(table[LEGAL]) == 1 or (seating[row, table[TURN]] == LEARNER and is_formality(table)):
            move(table, lowest(table[LEGAL]))
        rows[found] = row
        found += table[PHASE] != HAND_OVER and seating[row, table[TURN]] == LEARNER
    return found


@torch.no_grad()
def logits_of(policy: Policy, states: Tables) -> Tensor:
    return torch.cat([policy(policy.inputs(states[part]))[0] for part in chunks(len(states), policy)])


def _learners_turns(tables: Tables, seating: Seating, opponents: Sequence[Player], rules: Rules) -> Iterator[Rows]:
    """Make all other moves, and yield the tables where the caller is to play the learner's card."""
    while (tables[:, PHASE] != HAND_OVER).any():
        for index, opponent in enumerate(opponents):
            take_turn(tables, seating, index, opponent, rules)
        rows = np.empty(len(tables), np.int64)
        if found := _skip_forced(tables, seating, rows):
            yield rows[:found]


def play_hands(
    policy: Policy, tables: Tables, seating: Seating, opponents: Sequence[Player], rules: Rules, stream: Streams
) -> Decisions:
    """Play the dealt `tables` to the end, sampling the learner's cards from `policy`."""
    steps = []
    for rows in _learners_turns(tables, seating, opponents, rules):
        states, cards = tables[rows], np.empty(len(rows), np.int64)
        log_probabilities = logits_of(policy, states).log_softmax(1).cpu().numpy()
        pick_cards(states, log_probabilities, 1.0, stream, cards)
        steps.append((states, rows, cards, log_probabilities[np.arange(len(rows)), cards]))
        play_cards(tables, rows, cards)
    return Decisions(*map(np.concatenate, zip(*steps, strict=True)))


def play_out(
    policy: Policy, tables: Tables, seating: Seating, opponents: Sequence[Player], rules: Rules, stream: Streams
) -> None:
    """Play `tables` to the end with the learner's best cards."""
    for rows in _learners_turns(tables, seating, opponents, rules):
        states, cards = tables[rows], np.empty(len(rows), np.int64)
        pick_cards(states, logits_of(policy, states).cpu().numpy(), 0.0, stream, cards)
        play_cards(tables, rows, cards)
