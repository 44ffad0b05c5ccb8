"""`Hearts-v0`: one seat against agents."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from hearts_agents.gym.seeding import seed_from_np_random
from hearts_agents.gym.single_seat import SingleSeatGames, checked_options, row_of
from hearts_agents.mixture import Opponents
from hearts_env.cards import card_number
from hearts_env.envs.reset_options import ResetOptions
from hearts_env.errors import HeartsError, whole_number
from hearts_env.game import Game
from hearts_env.rendering.modes import RENDER_MODES, Renderer
from hearts_env.view import SeatView


class SingleSeatEnv(gymnasium.Env[Any, Any]):
    """One seat as a Gymnasium env: a step plays the learner's card, then the opponents' up to its next turn.

    It takes the arguments of `hearts_env.env`, and these. The info has `action_mask`, `seat`, `hand_points` and
    `scores`.

    Args:
        opponents: An agent, a list, or weights as a dict or pairs. Each other seat is drawn anew for each episode.

    Other Args:
        seat (int | str): The learner's seat, or "random", which is the default.
        dtype (str): Of the observations: "float32" by default, or "int8".
        on_illegal (str): "forfeit" by default, since env checkers ignore the mask. Train with "raise".
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # noqa: RUF012

    def __init__(self, opponents: Opponents = "heuristic", render_mode: str | None = None, **options: Any) -> None:
        self._games = SingleSeatGames(1, opponents, **checked_options(options, "render_mode"))
        self._dealt_with: object = None
        self.rules, self.encoding = self._games.rules, self._games.encoding
        self.observation_space, self.action_space = self._games.observation_space, self._games.action_space
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        given = ResetOptions.read(options, self.rules, self._games.reward.whole_games)
        seed = None if seed is None else whole_number("seed", seed, 0)
        super().reset(seed=seed)
        self._games.start(seed_from_np_random(self, self._dealt_with), given)
        self._dealt_with = self.np_random
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._games.done[0]:
            raise HeartsError("The episode is over: call reset().")
        is_reply = isinstance(action, str) and self.encoding.name == "text"
        (reward,) = self._games.step([action if is_reply else card_number(action)]).tolist()
        observation, info = self._observe()
        done, truncated = self._games.done.item(), self._games.truncated.item()
        return observation, reward, done and not truncated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """bool [52]: the learner's legal cards."""
        return self._games.dealt().legal[0]

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the opponents at once, in the middle of an episode too."""
        self._games.set_opponents(opponents)

    def close(self) -> None:
        self._games.close()

    def view(self) -> SeatView:
        """What the learner knows."""
        return self._game().view(int(self._games.seats[0]))

    def render(self, mode: str | None = None) -> Any:
        return (self._renderer if mode is None else Renderer(mode))(self._game())

    def _game(self) -> Game:
        return self._games.dealt().game(0)

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, info = self._games.observe()
        return row_of(observation, 0), row_of(info, 0)
