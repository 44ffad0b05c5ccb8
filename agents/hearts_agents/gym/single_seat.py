"""Games in which one seat is the learner's and a pool of agents plays the rest."""

import contextlib
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hearts_agents.agent import Cards, LoadedAgent
from hearts_agents.loading import is_name, opened
from hearts_agents.mixture import Opponents, with_shares
from hearts_agents.turns import OPEN, Player, Table
from hearts_env.envs.illegal_moves import IllegalMoves, as_actions
from hearts_env.envs.reset_options import ResetOptions
from hearts_env.envs.rewards import Reward, RewardFunction
from hearts_env.errors import HeartsError, IllegalMoveError, brief, one_of, switch, whole_number
from hearts_env.game import Game
from hearts_env.game_batch import GameBatch
from hearts_env.rows import Rows
from hearts_env.rules import RulesLike, as_rules
from hearts_env.text.replies import read_reply
from hearts_env.text.spaces import TextEncoding, action_space, encoding_of, observation_space
from hearts_env.view_batch import Encoder


class SingleSeatGames:
    """Between calls, every game is either at the learner's turn or at the end of its episode."""

    def __init__(
        self,
        size: int,
        opponents: Opponents = "heuristic",
        seat: int | str = "random",
        rules: RulesLike = "standard",
        episode: str = "hand",
        reward: str | RewardFunction | None = None,
        observation: str | Encoder = "compact",
        on_illegal: str = "forfeit",
        flat: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.size, self.rules, self.flat, self.episode = size, as_rules(rules), switch("flat", flat), episode
        players = self.rules.players
        self.fixed_seat = None if seat == "random" else whole_number("seat, unless 'random',", seat, 0, players - 1)
        self.encoding = encoding_of(observation, self.rules, dtype)
        self.observation_space, self.action_space = observation_space(self.encoding, flat), action_space(self.encoding)
        self._reads_replies, self._illegal_replies = isinstance(self.encoding, TextEncoding), np.zeros(size, np.int64)
        self.reward, self._illegal_moves = Reward(self.rules, episode, reward), IllegalMoves(on_illegal, size)
        self.games: GameBatch | None = None
        self.seats = np.zeros(size, np.int64)
        self.done, self.truncated = np.zeros((2, size), bool)
        self.scores, self.hand_points = np.zeros((2, size, players), np.int64)
        self._rewards = np.zeros(size)
        self._paid = np.zeros(size)  # to the learner, for the tricks of the hand in progress
        self._given = ResetOptions()
        self._rng = np.random.default_rng()
        self._own_rngs: dict[int, np.random.Generator] = {}  # of the games that have been seeded one by one
        self._loaded: list[LoadedAgent] = []  # the opponents that are ours to close
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        named, shares = with_shares(opponents)
        with contextlib.ExitStack() as stack:  # so that a bad name leaves the pool as it was
            agents = [stack.enter_context(opened(agent, self._next_seed())) for agent in named]
            stack.pop_all()
        self.close()
        self._named, self._shares = named, shares
        self._seat_pool(agents)
        self._draw_opponents(np.arange(self.size))

    def close(self) -> None:
        while self._loaded:
            self._loaded.pop().close()

    def start(self, seed: int | None, given: ResetOptions | None = None) -> None:
        """Deal new episodes in all games, and let the opponents play up to the learner's turn."""
        self._given = given = given or ResetOptions()
        arranged: dict[str, Any] = {"pass_direction": given.pass_direction, "scores": given.scores}
        arranged["deals"] = [given.deal(0)] * self.size if given.deals else None
        if seed is None and self.games is not None:
            self.games.restart(None, self.episode, **arranged)
        else:
            positions = 0 if self.reward.whole_games else np.arange(self.size)
            self.games = GameBatch(self.size, self.rules, seed, cycle_position=positions, **arranged)
            self._rng, self._own_rngs = np.random.default_rng(seed), {}
            self._reseed_pool()
        self._begin(np.arange(self.size))

    def restart(self, rows: Rows, seeds: Sequence[int | None] | None = None) -> None:
        """`seeds` has one, or None, for every game. A game then deals and seats as a single env with its seed does."""
        games = self.dealt()
        games.restart(rows, self.episode)
        for row in rows.tolist() if seeds else ():
            if seeds and seeds[row] is not None:
                games[row], self._own_rngs[row] = Game(self.rules, seeds[row]), np.random.default_rng(seeds[row])
                self._own_rngs[row].integers(2**32, size=len(self._named))  # a single env seeds its pool first
        self._begin(rows)

    def cut_short(self, rows: Rows) -> None:
        self.dealt().abandon(rows)
        self.done[rows] = True

    def step(self, actions: Any) -> NDArray[np.float64]:
        """Make the learner's move wherever an episode is on, then the opponents'. Returns the learner's rewards."""
        games = self.dealt()
        if self._reads_replies:
            cards, forfeited = self._follow(games, actions)
        else:
            cards = as_actions(actions, self.size)
            forfeited = self._illegal_moves.forfeited_rows(games, cards)
        self._rewards = np.zeros(self.size)
        for row in forfeited:
            self._rewards[row], self.done[row] = self.reward.forfeit(games.game(row))[self.seats[row]], True
            games.abandon([row])
        games.play(cards)
        if len(ended := np.flatnonzero(games.hand_over & ~self.done)):
            self._table.end_hands(games, ended)
            self._end_hands(ended)
        self._table.play(games, on_hand_end=self._end_hands)
        if self.reward.pays_tricks:
            paid = np.where(self.done, self._paid, self.reward.so_far(games)[np.arange(self.size), self.seats])
            self._rewards += paid - self._paid
            self._paid = paid
        return self._rewards

    def observe(self, rows: Rows | None = None) -> tuple[Any, dict[str, Any]]:
        """The learner's observations and infos, in fresh arrays."""
        games, part = (self.dealt(), slice(None)) if rows is None else (self.dealt()[rows], rows)
        features, masks = self.encoding.observe(games, self.seats[part])
        info: dict[str, NDArray[Any]] = {
            "action_mask": masks,
            "seat": self.seats[part],
            "hand_points": self.hand_points[part],
            "scores": self.scores[part],
        }
        if self._reads_replies:
            info["illegal_replies"] = self._illegal_replies[part]
        observation = features if self.flat else {"observation": features, "action_mask": masks}
        return observation, {key: value.copy() for key, value in info.items()}

    def dealt(self) -> GameBatch:
        if self.games is None:
            raise HeartsError("Call reset() first.")
        return self.games

    def _follow(self, games: GameBatch, replies: Any) -> tuple[Cards, list[int]]:
        """Each reply's last card, and the rows that forfeit. The earlier cards of a whole pass are passed here."""
        if isinstance(replies, str) or not isinstance(replies, Sequence | np.ndarray) or len(replies) != self.size:
            raise HeartsError(f"actions must be a list of {self.size} replies, not {brief(replies)}.")
        chosen, forfeited, cards = {}, [], np.zeros(self.size, np.int64)
        for row in np.flatnonzero(~self.done).tolist():  # all are read before any game moves
            game, reply = games.game(row), replies[row]
            try:
                chosen[row] = read_reply(reply, game.view()) if isinstance(reply, str) else (game.check(reply),)
            except IllegalMoveError as error:
                self._illegal_replies[row] += isinstance(reply, str)
                self._illegal_moves.refuse(IllegalMoveError(f"In env {row}: {error}") if self.size > 1 else error)
                forfeited.append(row)
        for row, (*earlier, cards[row]) in chosen.items():
            for card in earlier:
                (game := games.game(row)).play(card)
                games[row] = game
        return cards, forfeited

    def _next_seed(self) -> int:
        return int(self._rng.integers(2**32))

    def _seat_pool(self, agents: list[LoadedAgent]) -> None:
        self._loaded = [agent for agent, named in zip(agents, self._named, strict=True) if is_name(named)]
        nobody = np.full((self.size, self.rules.players), OPEN)
        self._table = Table([Player(agent.name, agent) for agent in agents], nobody)

    def _reseed_pool(self) -> None:
        agents = [player.agent for player in self._table.players]
        for index, agent in enumerate(agents):
            if agent.factory and is_name(self._named[index]):
                agent.close()
                agents[index] = agent.factory(self._next_seed())
            else:
                agent.reseed(self._next_seed())
        self._seat_pool(agents)

    def _begin(self, rows: Rows) -> None:
        self.done[rows] = self.truncated[rows] = self._illegal_replies[rows] = False
        self.scores[rows], self.hand_points[rows], self._paid[rows] = self._given.scores or 0, 0, 0
        for rng, own in self._by_generator(rows):
            random_seats = rng.integers(self.rules.players, size=len(own))
            self.seats[own] = random_seats if self.fixed_seat is None else self.fixed_seat
        self._draw_opponents(rows)
        self._table.play(self.dealt())

    def _draw_opponents(self, rows: Rows) -> None:
        for rng, own in self._by_generator(rows):
            drawn = rng.choice(len(self._shares), (len(own), self.rules.players), p=self._shares)
            drawn[np.arange(len(own)), self.seats[own]] = OPEN
            self._table.reseat(own, drawn)

    def _by_generator(self, rows: Rows) -> list[tuple[np.random.Generator, Rows]]:
        if not self._own_rngs:
            return [(self._rng, rows)]
        return [(self._own_rngs.get(row, self._rng), np.array([row])) for row in rows.tolist()]

    def _end_hands(self, rows: Rows) -> None:
        games = self.dealt()
        finished = games[rows]
        self.hand_points[rows], self.scores[rows] = finished.hand_points, finished.scores
        self._rewards[rows] += self.reward.of_hands(finished)[np.arange(len(rows)), self.seats[rows]] - self._paid[rows]
        self._paid[rows] = 0
        if not self.reward.whole_games:
            self.done[rows] = True
            return
        self.done[rows], self.truncated[rows] = finished.over, finished.over & ~finished.winners.any(1)
        later = [self._given.deal(number + 1) for number in games.hand_number.tolist()] if self._given.deals else None
        games.next_hand(rows, deals=later)


def checked_options(options: dict[str, Any], *more: str) -> dict[str, Any]:
    """`more` are those that the env takes itself."""
    for option in options:
        one_of("option of Hearts-v0", option, [*list(inspect.signature(SingleSeatGames).parameters)[1:], *more])
    return options


def row_of(batched: Any, row: int) -> Any:
    """One game's part of an observation or an info."""
    return {key: value[row] for key, value in batched.items()} if isinstance(batched, dict) else batched[row]
