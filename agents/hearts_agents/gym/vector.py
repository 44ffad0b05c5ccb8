"""`Hearts-v0` as a native vector env, on the batched engine with batched opponents."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from hearts_agents.gym.single_seat import Opponents, SingleSeatGames, row_of
from hearts_env.cards import CARDS
from hearts_env.envs.illegal_moves import as_actions
from hearts_env.errors import HeartsError, one_of, whole_number
from hearts_env.game_batch import MAX_GAMES
from hearts_env.rendering.modes import RENDER_MODES, Renderer

_MODES = {"same_step": AutoresetMode.SAME_STEP, "next_step": AutoresetMode.NEXT_STEP}
_MODES |= {mode.value: mode for mode in _MODES.values()}


class SingleSeatVectorEnv(VectorEnv[Any, Any, Any]):
    """With "same_step" autoreset every transition is a real one. "next_step" adds one per episode to be dropped."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 2, "autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = "heuristic",
        autoreset_mode: str | AutoresetMode = "same_step",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.autoreset_mode = _MODES[one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), _MODES)]
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._games = SingleSeatGames(self.num_envs, opponents, **options)
        self.rules, self.encoding = self._games.rules, self._games.encoding
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        self.single_observation_space = self._games.observation_space()
        self.single_action_space = spaces.Discrete(CARDS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if options:
            raise HeartsError(f"The vector env takes no reset options, but got: {', '.join(map(str, options))}.")
        seed = None if seed is None else whole_number("seed", seed, 0)
        super().reset(seed=seed)
        self._games.start(seed)
        return self._observe()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        games = self._games
        waiting = games.done.copy()  # ended at the last step, with next-step autoreset
        rewards = games.step(as_actions(actions, self.num_envs))
        terminated, truncated = games.done & ~games.truncated & ~waiting, games.truncated & ~waiting
        same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        restarting = terminated | truncated if same_step else waiting
        final = {}
        if restarting.any():
            final = self._final_info(restarting) if same_step else {}
            games.restart(np.flatnonzero(restarting))
        observation, info = self._observe()
        return observation, rewards, terminated, truncated, info | final

    def action_masks(self) -> NDArray[np.bool_]:
        return self._games.dealt().legal

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the pool at once, in the middle of episodes too."""
        self._games.set_opponents(opponents)

    def render(self) -> Any:
        return tuple(self._renderer(self._games.dealt().game(row)) for row in range(self.num_envs))

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        observation, info = self._games.observe()
        return observation, info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}

    def _final_info(self, done: NDArray[np.bool_]) -> dict[str, Any]:
        """In the layout of Gymnasium's own vector envs, where "_key" says which rows have "key"."""
        rows = np.flatnonzero(done)
        observations, infos = self._games.observe(rows)
        final_observations, final_info = np.full(self.num_envs, None, object), {}
        for place, row in enumerate(rows.tolist()):
            final_observations[row] = row_of(observations, place)
        for key, values in infos.items():
            final_info[key], final_info[f"_{key}"] = (
                np.zeros((self.num_envs, *values.shape[1:]), values.dtype),
                done.copy(),
            )
            final_info[key][rows] = values
        return {
            "final_obs": final_observations,
            "_final_obs": done.copy(),
            "final_info": final_info,
            "_final_info": done.copy(),
        }
