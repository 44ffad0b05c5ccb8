"""Playing games with agents as a user gives them: by name, or as objects."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hearts_agents.loading import AgentLike, is_agent_like, is_name, load
from hearts_agents.turns import OPEN, PlayCallback, Player, Table, play_seats
from hearts_env.errors import HeartsError, brief
from hearts_env.game_batch import GameBatch
from hearts_env.rows import Rows
from hearts_env.seeds import Seed, derive_seed

__all__ = ["OPEN", "Player", "Seating", "play_out"]


class Seating(Table):
    """Who sits where in each of `n` games, for `play_out`.

    Keep one for as long as the episodes last, since it holds the players of the agents that remember. It can be used in
    a `with` statement.

    Args:
        agents: Names or objects.
        seats: int [n, seats]: an index into `agents`, or -1 for a seat that you play yourself.
        seed: Seeds the agents that are given by name.
        names: For the agents, in messages.
        skip_forced: Do not ask an agent of your own when only one card is legal.
        on_illegal: "raise", or "replace" to play a random legal card in place of an illegal one.
    """

    def __init__(
        self,
        agents: Sequence[AgentLike],
        seats: ArrayLike,
        *,
        seed: Seed = None,
        names: Sequence[str] | None = None,
        skip_forced: bool = False,
        on_illegal: str = "raise",
    ) -> None:
        with contextlib.ExitStack() as stack:
            players = _players(agents, seed, stack)
            for player, name in zip(players, names, strict=True) if names else ():
                player.name = name
            super().__init__(players, seats, seed=seed, skip_forced=skip_forced, on_illegal=on_illegal)
            stack.pop_all()
        self._loaded = [player.agent for player, agent in zip(players, agents, strict=True) if is_name(agent)]

    def close(self) -> None:
        """Close the agents that it loaded by name."""
        while self._loaded:
            self._loaded.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()


def play_out(
    games: GameBatch,
    agents: AgentLike | Sequence[AgentLike | None] | Table,
    *,
    seed: Seed = None,
    on_play: PlayCallback | None = None,
    on_hand_end: Callable[[Rows], None] | None = None,
) -> None:
    """Play `games` in place, to the end of each hand. Each agent sees only its own seat's view.

    An agent with the attribute `skips_trivial = True` is asked only where its card can change the points.

    Args:
        games: The games to play.
        agents: One agent for all seats, one for each seat, or a `Seating`. A game stops at a seat that is None, for you
            to play.
        seed: Seeds the agents that are given by name.
        on_play: Called before each batch of moves with the agent's index, the rows and the cards, both int64 [moves].
        on_hand_end: Called with the rows, int64 [ended], whose hands have just ended. If it deals again, play goes on.
    """
    if not isinstance(games, GameBatch):
        raise HeartsError(f"play_out takes a GameBatch, not {brief(games)}. For Games, use GameBatch.of([game]).")
    if isinstance(agents, Table):
        agents.play(games, on_play, on_hand_end)
        return
    different, seats = _different(agents, games.rules.players)
    with contextlib.ExitStack() as stack:
        players = _players(different, seed, stack)
        if set(seats) == {0} and on_play is None and on_hand_end is None:
            play_seats(games, players[0].agent)
        else:
            Table(players, np.tile(seats, (len(games), 1))).play(games, on_play, on_hand_end)


def _different(agents: Any, players: int) -> tuple[list[AgentLike], list[int]]:
    """The agents, and each seat's index into them. One that has several seats is asked once for them all."""
    per_seat = [agents] * players if is_agent_like(agents) or not isinstance(agents, Sequence) else list(agents)
    if len(per_seat) != players:
        raise HeartsError(f"These rules seat {players} players, but {len(per_seat)} agents are given.")
    keys = [agent if agent is None or is_name(agent) else id(agent) for agent in per_seat]
    by_key = {key: agent for key, agent in zip(keys, per_seat, strict=True) if key is not None}
    return list(by_key.values()), [OPEN if key is None else list(by_key).index(key) for key in keys]


def _players(agents: Sequence[AgentLike], seed: Seed, stack: contextlib.ExitStack) -> list[Player]:
    loaded = [
        stack.enter_context(load(agent, derive_seed(seed, index))) if is_name(agent) else load(agent)
        for index, agent in enumerate(agents)
    ]
    return [Player(agent.name, agent) for agent in loaded]
