"""Tables at which one seat is the learner's and a pool of agents plays the rest."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray

from hearts_agents.agent import Agent, BatchedAgent, Cards, Rows, choose_cards
from hearts_agents.arena.play import rows_waiting_for
from hearts_agents.loading import AgentLike, load, name_of
from hearts_env.cards import CARDS
from hearts_env.engine.dealing import dealt_tables, next_episode, next_hand
from hearts_env.engine.jit import kernel
from hearts_env.engine.rng import new_streams
from hearts_env.engine.scoring import FINISHED, GOES_ON, settle
from hearts_env.engine.table import HAND_OVER, LEGAL, PHASE, SCORE, Tables
from hearts_env.errors import HeartsError, real_number, switch, whole_number
from hearts_env.observations.encoding import Encoder, Encoding
from hearts_env.rewards import HAND_GOES_ON, Payer, RewardFunction, move_and_pay
from hearts_env.rules import RulesLike, as_rules
from hearts_env.umpire import Umpire

# One agent, a list of them, or weights for them as a dict or as (agent, weight) pairs.
Opponents: TypeAlias = AgentLike | Sequence[AgentLike | tuple[AgentLike, float]] | Mapping[Any, float]
_LEARNER = -1


@kernel
def _move(
    tables: Tables, rows: Rows, cards: Cards, kind: int, whole_games: bool, paid: NDArray[np.float64], status: Rows
) -> int:
    """Returns how many hands these moves finished."""
    finished = 0
    for index in range(len(rows)):
        status[index] = move_and_pay(tables[rows[index]], cards[index], kind, whole_games, paid[index])
        finished += status[index] < HAND_GOES_ON
    return finished


@kernel
def _deal_again(tables: Tables, rows: Rows, same_game: bool, whole_games: bool) -> None:
    for index in range(len(rows)):
        if same_game:
            next_hand(tables[rows[index]])
        else:
            next_episode(tables[rows[index]], whole_games)


class SeatTables:
    """Between calls, every table is either at the learner's turn or at the end of its episode."""

    def __init__(
        self,
        size: int,
        opponents: Opponents = "heuristic",
        seat: int | str = "random",
        rules: RulesLike = "standard",
        episode: str = "hand",
        reward: str | RewardFunction = "penalty",
        observation: str | Encoder = "compact",
        on_illegal: str = "forfeit",
        flat: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.size, self.rules, self.flat = size, as_rules(rules), switch("flat", flat)
        players = self.rules.players
        self.fixed_seat = None if seat == "random" else whole_number("seat, unless 'random',", seat, 0, players - 1)
        self.encoding = Encoding(observation, self.rules, dtype)
        self.payer, self.umpire = Payer(self.rules, episode, reward), Umpire(self.rules, on_illegal)
        self.tables: Tables | None = None
        self.seats = np.zeros(size, np.int64)
        self.status = np.full(size, GOES_ON)  # or FINISHED, or TRUNCATED
        self.scores, self.hand_points, self._seating = np.zeros((3, size, players), np.int64)
        self._rewards = np.zeros(size)
        self._rng = np.random.default_rng()
        self.set_opponents(opponents)

    def observation_space(self) -> spaces.Space[Any]:
        if self.flat:
            return self.encoding.space()
        return spaces.Dict(observation=self.encoding.space(), action_mask=spaces.Box(0, 1, (CARDS,), np.int8))

    def set_opponents(self, opponents: Opponents) -> None:
        listed: Any = [opponents] if isinstance(opponents, str | os.PathLike | Agent) else opponents
        if not isinstance(listed, Mapping | Sequence):
            listed = [listed]  # for `load` to refuse
        entries = list(listed.items()) if isinstance(listed, Mapping) else list(listed)
        pairs = [entry if isinstance(entry, tuple | list) and len(entry) == 2 else (entry, 1.0) for entry in entries]
        weights = np.array([real_number("An opponent's weight", weight, 0, 1e12) for _, weight in pairs])
        if not weights.sum() > 0:
            raise HeartsError("The pool needs at least one opponent with a weight above 0.")
        self._agents = [load(named, self._next_seed()) for named, _ in pairs]
        self._named, self._shares = [named for named, _ in pairs], weights / weights.sum()
        self._draw_opponents(np.arange(self.size))

    def start(self, seed: int | None) -> None:
        """Deal new episodes at all tables. The opponents have not moved yet."""
        if seed is None and self.tables is not None:
            self.restart(np.arange(self.size))
            return
        positions = 0 if self.payer.whole_games else np.arange(self.size)
        self.tables = dealt_tables(self.rules, new_streams(seed, self.size), positions)
        self._rng = np.random.default_rng(seed)
        for index, agent in enumerate(self._agents):
            if isinstance(agent, BatchedAgent):
                agent.reseed(self._next_seed())
            else:
                self._agents[index] = load(self._named[index], self._next_seed())
        self._seat(np.arange(self.size))

    def restart(self, rows: Rows) -> None:
        _deal_again(self.dealt(), rows, False, self.payer.whole_games)
        self._seat(rows)

    def step(self, cards: Cards) -> NDArray[np.float64]:
        """Play the learner's card wherever an episode is on, then the opponents'. Returns the learner's rewards."""
        tables = self.dealt()
        forfeited = self.umpire.forfeited_rows(tables, cards)
        self._rewards = np.zeros(self.size)
        for row in forfeited:
            self._rewards[row] = self.payer.forfeit(tables[row])[self.seats[row]]
            self.status[row], tables[row, PHASE], tables[row, LEGAL] = FINISHED, HAND_OVER, 0
        rows = np.flatnonzero(self.status == GOES_ON)
        self._play(rows, cards[rows])
        self.let_opponents_play()
        return self._rewards

    def let_opponents_play(self) -> None:
        tables, moved = self.dealt(), True
        while moved:
            moved = False
            for index, agent in enumerate(self._agents):
                if len(rows := rows_waiting_for(tables, self._seating, index)):
                    self._play(rows, choose_cards(agent, tables, rows, self.rules, name_of(self._named[index])))
                    moved = True

    def observe(self, rows: Rows | slice = slice(None)) -> tuple[Any, dict[str, Any]]:
        """The learner's observations and infos, in fresh arrays."""
        features, masks = self.encoding.of_tables(self.dealt()[rows], self.seats[rows])
        info: dict[str, NDArray[Any]] = {
            "action_mask": masks,
            "seat": self.seats[rows],
            "hand_points": self.hand_points[rows],
            "scores": self.scores[rows],
        }
        observation = features if self.flat else {"observation": features, "action_mask": masks}
        return observation, {key: value.copy() for key, value in info.items()}

    def masks(self) -> NDArray[np.bool_]:
        return self.dealt()[:, LEGAL, None] >> np.arange(CARDS) & 1 == 1

    def dealt(self) -> Tables:
        if self.tables is None:
            raise HeartsError("Call reset() first.")
        return self.tables

    def _next_seed(self) -> int:
        return int(self._rng.integers(2**32))

    def _seat(self, rows: Rows) -> None:
        self.status[rows], self.scores[rows], self.hand_points[rows] = GOES_ON, 0, 0
        random_seats = self._rng.integers(self.rules.players, size=len(rows))
        self.seats[rows] = random_seats if self.fixed_seat is None else self.fixed_seat
        self._draw_opponents(rows)

    def _draw_opponents(self, rows: Rows) -> None:
        self._seating[rows] = self._rng.choice(len(self._agents), (len(rows), self.rules.players), p=self._shares)
        self._seating[rows, self.seats[rows]] = _LEARNER

    def _play(self, rows: Rows, cards: Cards) -> None:
        tables, payer = self.dealt(), self.payer
        paid, status = np.zeros((len(rows), self.rules.players)), np.empty(len(rows), np.int64)
        if _move(tables, rows, cards, payer.kind, payer.whole_games, paid, status):
            ended = np.flatnonzero(status < HAND_GOES_ON)
            at = rows[ended]
            self.status[at], self.hand_points[at] = status[ended], settle(tables[at])[0]
            self.scores[at] = tables[at, SCORE : SCORE + self.rules.players] + self.hand_points[at]
            for index, row in zip(ended, at, strict=True) if payer.custom else ():
                paid[index] = payer.custom_rewards(self.hand_points[row], self.scores[row], int(status[index]))
            _deal_again(tables, at[status[ended] == GOES_ON], True, True)
        self._rewards[rows] += paid[np.arange(len(rows)), self.seats[rows]]


def row_of(batched: Any, row: int) -> Any:
    """One table's part of an observation or an info."""
    return {key: value[row] for key, value in batched.items()} if isinstance(batched, dict) else batched[row]
