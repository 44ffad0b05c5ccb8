"""The PettingZoo parallel view of the turn-based game."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from hearts_env.envs.aec import HeartsEnv, Observation
from hearts_env.envs.infos import Infos
from hearts_env.errors import HeartsError
from hearts_env.view import SeatView

PerAgent = dict[str, Any]


class ParallelHeartsEnv(ParallelEnv):  # type: ignore[misc]
    """The PettingZoo parallel env. It takes the arguments of `hearts_env.env`.

    Every seat is observed and paid at every step, but only the action of the seat on turn counts. The others have an
    all-zero mask.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._turns = HeartsEnv(*arguments, **options)
        self.metadata, self.render_mode = dict(self._turns.metadata), self._turns.render_mode
        self.possible_agents, self.state_space = self._turns.possible_agents, self._turns.state_space
        self.observation_spaces, self.action_spaces = self._turns.observation_spaces, self._turns.action_spaces
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[PerAgent, PerAgent]:
        self._turns.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations(), Infos(self._turns.infos)

    def step(self, actions: Mapping[str, Any]) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        turns = self._turns
        if not self.agents:
            raise HeartsError("No episode is in progress: call reset().")
        on_turn = turns.agent_selection
        if on_turn not in actions:
            raise HeartsError(f"There is no action for {on_turn}, whose turn it is.")
        turns.step(actions[on_turn])
        if turns.terminations[on_turn] or turns.truncations[on_turn]:
            self.agents = []
        ended = dict(turns.terminations), dict(turns.truncations)
        return self._observations(), dict(turns.rewards), *ended, Infos(turns.infos)

    def view(self, agent: str) -> SeatView:
        """What that agent knows."""
        return self._turns.view(agent)

    def state(self) -> NDArray[np.float32]:
        return self._turns.state()

    def render(self, mode: str | None = None) -> str | NDArray[np.uint8] | None:
        return self._turns.render(mode)

    def _observations(self) -> dict[str, Observation]:
        return {agent: self._turns.observe(agent) for agent in self.possible_agents}
