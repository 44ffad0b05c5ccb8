"""`Hearts-v0`: one seat against agents."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from hearts_agents.gym.seat_tables import Opponents, SeatTables, row_of
from hearts_env.aec import read_reset_options
from hearts_env.cards import CARDS, card_number
from hearts_env.engine.scoring import FINISHED, GOES_ON, TRUNCATED
from hearts_env.engine.table import SCORE
from hearts_env.errors import HeartsError, whole_number
from hearts_env.game import Game, arrange
from hearts_env.render import RENDER_MODES, Renderer
from hearts_env.view import SeatView


class SingleSeatEnv(gymnasium.Env[Any, Any]):
    """A step plays the learner's card, then the opponents' up to its next turn. See docs/integrations.md."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # noqa: RUF012

    def __init__(self, opponents: Opponents = "heuristic", render_mode: str | None = None, **options: Any) -> None:
        self._table = SeatTables(1, opponents, **options)
        self.rules, self.encoding = self._table.rules, self._table.encoding
        self.observation_space = self._table.observation_space()
        self.action_space = gymnasium.spaces.Discrete(CARDS)
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        arrangement = read_reset_options(options)
        if any(given is not None for given in arrangement):
            arrange(Game(self.rules, 0).table, self.rules, *arrangement)  # refuse it before anything changes
        seed = None if seed is None else whole_number("seed", seed, 0)
        super().reset(seed=seed)
        self._table.start(seed)
        table = self._table.dealt()[0]
        arrange(table, self.rules, *arrangement)
        self._table.scores[0] = table[SCORE : SCORE + self.rules.players]
        self._table.let_opponents_play()
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._table.status[0] != GOES_ON:
            raise HeartsError("The episode is over: call reset().")
        (reward,) = self._table.step(np.array([card_number(action)], np.int64)).tolist()
        observation, info = self._observe()
        status = int(self._table.status[0])
        return observation, reward, status == FINISHED, status == TRUNCATED, info

    def action_masks(self) -> NDArray[np.bool_]:
        return self._table.masks()[0]

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the pool at once, in the middle of an episode too."""
        self._table.set_opponents(opponents)

    def view(self) -> SeatView:
        return self._game().view(int(self._table.seats[0]))

    def render(self, mode: str | None = None) -> Any:
        return (self._renderer if mode is None else Renderer(mode))(self._game())

    def _game(self) -> Game:
        return Game.from_table(self.rules, self._table.dealt()[0])

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, info = self._table.observe()
        return row_of(observation, 0), row_of(info, 0)
