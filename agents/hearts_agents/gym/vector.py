"""`Hearts-v0` as a native vector env, on the batched engine with batched opponents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from hearts_agents.gym.seeding import seed_from_np_random
from hearts_agents.gym.single_seat import SingleSeatGames, checked_options, row_of
from hearts_agents.mixture import Opponents
from hearts_env.errors import HeartsError, one_of, real_array, whole_number
from hearts_env.game_batch import MAX_GAMES
from hearts_env.rendering.modes import RENDER_MODES, Renderer
from hearts_env.seeds import derive_seed

_OWN_OPTIONS = "autoreset_mode", "render_mode", "max_episode_steps"
_MODES = {
    "same_step": AutoresetMode.SAME_STEP,
    "next_step": AutoresetMode.NEXT_STEP,
    "disabled": AutoresetMode.DISABLED,
}
_MODES |= {mode.value: mode for mode in _MODES.values()}


class SingleSeatVectorEnv(VectorEnv[Any, Any, Any]):
    """Many single-seat envs as one Gymnasium vector env. It also takes their arguments.

    Args:
        num_envs: The number of games, `n`.
        autoreset_mode: With "same_step" every transition is a real one. "next_step" adds one for each episode, which
            must be dropped. "disabled" waits for the reset option `reset_mask`.
        max_episode_steps: Truncate an episode after so many of the learner's steps.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 2, "autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = "heuristic",
        autoreset_mode: str | AutoresetMode = "same_step",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.autoreset_mode = _MODES[one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), _MODES)]
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._games = SingleSeatGames(self.num_envs, opponents, **checked_options(options, *_OWN_OPTIONS))
        unlimited = max_episode_steps in (None, -1)  # as in gymnasium.make
        self.max_episode_steps = None if unlimited else whole_number("max_episode_steps", max_episode_steps, 1)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._ended = np.zeros(self.num_envs, bool)  # and not yet dealt again
        self._dealt_with: object = None
        self.rules, self.encoding = self._games.rules, self._games.encoding
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        self.single_observation_space = self._games.observation_space
        self.single_action_space = self._games.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`seed` is one for all, or a list with one for each env. The only option is Gymnasium's `reset_mask`."""
        for option in options or ():
            one_of("reset option of the vector env", option, ["reset_mask"])
        mask = real_array("reset_mask", options["reset_mask"], (self.num_envs,), "b") if options else None
        if mask is None and not isinstance(seed, Sequence | np.ndarray):
            super().reset(seed=None if seed is None else whole_number("seed", seed, 0))
            self._start()
        else:
            seeds = self._seed_for_each(seed)
            if mask is None and (self._games.games is None or None not in seeds):
                known = [own for own in seeds if own is not None]
                super().reset(seed=derive_seed(np.random.SeedSequence(known), 0) if known else None)
                self._start()
            self._games.restart(np.arange(self.num_envs) if mask is None else np.flatnonzero(mask), seeds)
        restarted = slice(None) if mask is None else mask
        self._steps[restarted], self._ended[restarted] = 0, False
        return self._observe()

    def _start(self) -> None:
        self._games.start(seed_from_np_random(self, self._dealt_with))
        self._dealt_with = self.np_random

    def _seed_for_each(self, seed: Any) -> list[int | None]:
        if not isinstance(seed, Sequence | np.ndarray):  # as Gymnasium's own vector envs count
            return [None if seed is None else whole_number("seed", seed, 0) + row for row in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise HeartsError(f"A list of seeds needs one for each of the {self.num_envs} envs, not {len(seed)}.")
        return [None if own is None else whole_number("A seed", own, 0) for own in seed]

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        games, waiting = self._games, self._ended
        if waiting.any():
            if self.autoreset_mode == AutoresetMode.DISABLED:
                raise HeartsError(
                    f"The episode of env {waiting.argmax()} is over: reset it with the option reset_mask."
                )
            games.cut_short(np.flatnonzero(waiting))
        rewards = games.step(actions)
        self._steps += 1
        terminated, truncated = games.done & ~games.truncated & ~waiting, games.truncated & ~waiting
        if self.max_episode_steps:
            truncated |= (self._steps >= self.max_episode_steps) & ~waiting
        same_step, ended, final = self.autoreset_mode == AutoresetMode.SAME_STEP, terminated | truncated, {}
        restarting = ended if same_step else waiting
        if restarting.any():
            final = self._final_info(restarting) if same_step else {}
            games.restart(np.flatnonzero(restarting))
            self._steps[restarting] = 0
        self._ended = ended & ~restarting
        observation, info = self._observe()
        return observation, rewards, terminated, truncated, info | final

    def action_masks(self) -> NDArray[np.bool_]:
        """bool [n, 52]: the learner's legal cards."""
        return self._games.dealt().legal

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the opponents at once, in the middle of episodes too."""
        self._games.set_opponents(opponents)

    def close_extras(self, **options: Any) -> None:
        self._games.close()

    def render(self, rows: Sequence[int] | None = None) -> Any:
        games = self._games.dealt()
        return tuple(self._renderer(games.game(row)) for row in (range(self.num_envs) if rows is None else rows))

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
