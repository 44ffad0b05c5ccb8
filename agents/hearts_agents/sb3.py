"""A Stable-Baselines3 VecEnv over the native vector env. It needs the `sb3` extra."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from hearts_agents.gym.single_seat import row_of
from hearts_agents.gym.vector import SingleSeatVectorEnv
from hearts_agents.mixture import Opponents
from hearts_env.errors import HeartsError
from hearts_env.rows import picked_rows

__all__ = ["HeartsVecEnv"]


class HeartsVecEnv(VecEnv):  # type: ignore[misc]
    """A Stable-Baselines3 VecEnv that takes the arguments of `Hearts-v0`. MaskablePPO finds its masks without a
    wrapper.

    An illegal card is an error by default: with forfeits, code that ignores the masks prints a plausible score. Its
    envs share their options and opponents, so a call with `indices` that would change those for only some is refused.
    """

    def __init__(self, num_envs: int, opponents: Opponents = "heuristic", **options: Any) -> None:
        options.setdefault("on_illegal", "raise")
        self.vector = SingleSeatVectorEnv(num_envs, opponents, "same_step", **options)
        super().__init__(num_envs, self.vector.single_observation_space, self.vector.single_action_space)

    def reset(self) -> Any:
        observation, info = self.vector.reset(seed=self._seeds[0])
        self._reset_seeds()
        self.reset_infos = [{"action_mask": mask} for mask in info["action_mask"]]
        return observation

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observation, rewards, terminated, truncated, info = self.vector.step(self._actions)
        infos: list[dict[str, Any]] = [{"action_mask": mask} for mask in info["action_mask"]]
        for row in np.flatnonzero(terminated | truncated).tolist():
            final = row_of(info["final_info"], row)
            infos[row] |= {key: final[key] for key in ("seat", "hand_points", "scores")}
            infos[row] |= {
                "terminal_observation": info["final_obs"][row],
                "TimeLimit.truncated": bool(truncated[row] and not terminated[row]),
            }
        return observation, rewards.astype(np.float32), terminated | truncated, infos

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **options: Any) -> list[Any]:
        """`action_masks` and `render` answer for each env. Any other method runs once, and so only for all of them."""
        rows = self._rows(indices)
        if method_name == "action_masks":
            return list(self.vector.action_masks()[rows])
        if method_name == "render":
            return list(self.vector.render(rows))
        self._check_all(rows, method_name)
        return [getattr(self.vector, method_name)(*arguments, **options)] * len(rows)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.vector, attr_name) for _ in self._rows(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._check_all(self._rows(indices), f"set_attr({attr_name!r})")
        setattr(self.vector, attr_name, value)

    def set_options(self, options: Any = None) -> None:
        if any([options] if isinstance(options, dict) else options or ()):
            raise HeartsError("HeartsVecEnv takes no reset options. For those, use a DummyVecEnv of Hearts-v0 envs.")

    def _rows(self, indices: Any) -> list[int]:
        return picked_rows(list(self._get_indices(indices)), self.num_envs).tolist()

    def _check_all(self, rows: list[int], what: str) -> None:
        if len(set(rows)) != self.num_envs:
            raise HeartsError(f"The envs of a HeartsVecEnv are one batch, so {what} cannot be for only some indices.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Any:
        return self.vector.render()

    def close(self) -> None:
        self.vector.close()
