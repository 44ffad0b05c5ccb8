"""The PettingZoo AEC environment."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from hearts_env.cards import CARDS, card_number
from hearts_env.deals import arrange
from hearts_env.engine import fields
from hearts_env.engine.dealing import next_episode, next_hand
from hearts_env.engine.state import State
from hearts_env.envs.illegal_moves import IllegalMoves
from hearts_env.envs.infos import Infos
from hearts_env.envs.reset_options import ResetOptions
from hearts_env.envs.rewards import HAND_GOES_ON, TRICK_PAID, Reward, RewardFunction, move_and_pay
from hearts_env.errors import HeartsError, IllegalMoveError, switch, unknown
from hearts_env.game import Game, first_state
from hearts_env.observations.layout import size_of, slices_of
from hearts_env.observations.plain import state_shapes, write_state
from hearts_env.observations.writers import action_mask
from hearts_env.rendering.modes import RENDER_MODES, Renderer
from hearts_env.rules import RulesLike, as_rules
from hearts_env.text.replies import read_reply
from hearts_env.text.spaces import TextEncoding, action_space, encoding_of, observation_space
from hearts_env.view import SeatView
from hearts_env.view_batch import Encoder

Observation = dict[str, Any] | NDArray[Any] | str  # a dict with the mask, unless the env is flat


class HeartsEnv(AECEnv):  # type: ignore[misc]
    """The AEC env without its wrapper, and what `env.unwrapped` is. It takes the arguments of `hearts_env.env`.

    Attributes:
        encoding (Encoding): The layout of its observations.
        state_slices (dict[str, slice]): Where each named part lies in `state()`.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "hearts_v0",
        "render_modes": list(RENDER_MODES),
        "is_parallelizable": False,
        "render_fps": 2,
    }

    def __init__(
        self,
        rules: RulesLike = "standard",
        episode: str = "hand",
        reward: str | RewardFunction | None = None,
        observation: str | Encoder = "compact",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        flat: bool = False,
    ) -> None:
        super().__init__()
        self.rules = as_rules(rules)
        self.encoding, self.flat = encoding_of(observation, self.rules), switch("flat", flat)
        self._reads_replies = isinstance(self.encoding, TextEncoding)
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._reward = Reward(self.rules, episode, reward)
        self._illegal_moves = IllegalMoves(on_illegal)
        self._state: State | None = None
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: action_space(self.encoding) for agent in self.possible_agents}
        self.observation_spaces = {agent: observation_space(self.encoding, flat) for agent in self.possible_agents}
        self.state_slices = slices_of(state_shapes(self.rules))
        self.state_space = spaces.Box(0, 1, (size_of(state_shapes(self.rules)),), np.float32)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Begin an episode. Without a seed, the deals go on from the last episode's, and so does a single hand's pass
        cycle.

        `options` may have `deal` (each seat's cards, as numbers or names), `pass_direction` and `scores`, which apply
        to the first hand. `deals` fixes a list of hands instead, where None is shuffled. Other keys are ignored, since
        libraries pass their own, unless they look like a misspelling.
        """
        given = ResetOptions.read(options, self.rules, self._reward.whole_games)
        if seed is not None or self._state is None:
            state = first_state(self.rules, seed)
        else:
            state = self._state.copy()
            next_episode(state, self._reward.whole_games)
        arrange(state, self.rules, given.deal(0), given.pass_direction, given.scores)
        self._state, self._given = state, given
        self._over = self._rewards_pending = False
        self._payments = np.zeros(self.rules.players)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None
        self._illegal_replies = dict.fromkeys(self.agents, 0)
        self._publish(np.zeros(self.rules.players, np.int64), fields.scores(state, self.rules.players))
        self._give_turn(state)

    def observe(self, agent: str) -> Observation:
        """A dict of `observation`, float32 [size], and `action_mask`, int8 [52]. It works for any agent at any time.

        The mask is all zero off turn, since another seat's mask would reveal its cards.
        """
        state, seat = self._dealt(), self._seat(agent)
        seen = self.encoding._of_state(state, seat)
        return seen if self.flat else {"observation": seen, "action_mask": action_mask(state, seat)}

    def view(self, agent: str) -> SeatView:
        """What that agent knows."""
        return self._game().view(self._seat(agent))

    def state(self) -> NDArray[np.float32]:
        """float32 [1006] for four players: all hands, for a centralised critic."""
        out = np.empty(self.state_space.shape, np.float32)
        write_state(self._dealt(), out)
        return out

    @property
    def game(self) -> Game:
        """A copy of the game, hidden cards included: for display and analysis, never for an agent."""
        return self._game().clone()

    def step(self, action: Any) -> None:
        """The agent on turn passes or plays the card `action`, from 0 to 51."""
        state = self._dealt()
        if self._over:
            if not self.agents:
                raise HeartsError("The episode is over: call reset().")
            self._was_dead_step(action)
            return
        if self._reads_replies and isinstance(action, str):
            self._follow(state, action)
            return
        card = action if type(action) is int and 0 <= action < CARDS else card_number(action)
        if not fields.legal_set(state) >> card & 1:
            self._illegal_moves.object_to(self._game(), card)
            self._forfeit(state)
            return
        agent, reward = self.agent_selection, self._reward
        self._cumulative_rewards[agent] = 0.0
        if self._rewards_pending:
            self.rewards, self._rewards_pending = dict.fromkeys(self.agents, 0.0), False
        status = move_and_pay(state, card, reward.kind, reward.whole_games, self._payments)
        if status < HAND_GOES_ON:
            self._finish_hand(state)
        else:
            self.infos[agent] = {**self.infos[agent], "action_mask": np.zeros(CARDS, np.int8)}
            if status == TRICK_PAID:
                self._pay(self._payments)
        self._give_turn(state)

    def render(self, mode: str | None = None) -> str | NDArray[np.uint8] | None:
        """Show all hands, as text or as uint8 [height, width, 3]. `mode` overrides `render_mode`."""
        return (self._renderer if mode is None else Renderer(mode))(self._game())

    def close(self) -> None:
        """There is nothing to release: "human" rendering prints."""

    def _repr_png_(self) -> bytes | None:
        return None if self._state is None else self._game()._repr_png_()

    def _dealt(self) -> State:
        if self._state is None:
            raise HeartsError("Call reset() first.")
        return self._state

    def _game(self) -> Game:
        return Game._around(self.rules, self._dealt())

    def _seat(self, agent: str) -> int:
        if agent not in self._seats:
            raise unknown("agent", agent, self.possible_agents)
        return self._seats[agent]

    def _give_turn(self, state: State) -> None:
        seat = fields.seat_on_turn(state)
        self.agent_selection = agent = self.possible_agents[seat]
        self.infos[agent] = {**self.infos[agent], "action_mask": action_mask(state, seat)}
        if self.render_mode == "human":
            self.render()

    def _publish(self, points: NDArray[np.int64], scores: NDArray[np.int64]) -> None:
        self.infos = Infos(
            {
                agent: {"action_mask": np.zeros(CARDS, np.int8), "hand_points": points.copy(), "scores": scores.copy()}
                for agent in self.agents
            }
        )
        for agent in self.agents if self._reads_replies else ():
            self.infos[agent]["illegal_replies"] = self._illegal_replies[agent]

    def _pay(self, payments: NDArray[np.float64]) -> None:
        self.rewards = dict(zip(self.agents, payments.tolist(), strict=True))
        self._rewards_pending = True
        self._accumulate_rewards()
        self._payments.fill(0)

    def _finish_hand(self, state: State) -> None:
        game, reward = self._game(), self._reward
        points = np.array(game.hand_points, np.int64)
        scores = fields.scores(state, self.rules.players) + points
        done = not reward.whole_games or game.over
        if reward.custom:
            self._payments[:] = reward.call_custom(points[None], scores[None], np.array([done]))[0]
        self._pay(self._payments)
        self._publish(points, scores)
        if done:
            self._end(truncated=reward.whole_games and not game.winners)
        else:
            next_hand(state)
            arrange(state, self.rules, self._given.deal(game.hand_number), None, None)

    def _end(self, truncated: bool) -> None:
        self._over = True
        self.terminations = dict.fromkeys(self.agents, not truncated)
        self.truncations = dict.fromkeys(self.agents, truncated)

    def _follow(self, state: State, reply: str) -> None:
        agent = self.agent_selection
        try:
            cards = read_reply(reply, self.view(agent))
        except IllegalMoveError as error:
            self._illegal_replies[agent] += 1
            self.infos[agent] = {**self.infos[agent], "illegal_replies": self._illegal_replies[agent]}
            self._illegal_moves.refuse(error)
            self._forfeit(state)
            return
        for card in cards:
            self.step(card)

    def _forfeit(self, state: State) -> None:
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._pay(self._reward.forfeit(self._game()))
        self._end(truncated=False)
        fields.legal(state)[()] = 0
        self._give_turn(state)


class _OrderEnforced(OrderEnforcingWrapper):  # type: ignore[misc]
    """PettingZoo's wrapper, with the loop's attributes forwarded directly: its __getattr__ costs more than a step."""

    @property
    def agents(self) -> list[str]:
        return self.env.agents

    @property
    def agent_selection(self) -> str:
        return self.env.agent_selection

    def last(self, observe: bool = True) -> Any:
        return self.env.last(observe) if self._has_reset else super().last(observe)

    def render(self, mode: str | None = None) -> Any:
        return super().render() if mode is None else self.env.render(mode)

    def _repr_png_(self) -> bytes | None:
        return self.env._repr_png_()

    def __str__(self) -> str:
        return str(self.env)


def env(
    rules: RulesLike = "standard",
    episode: str = "hand",
    reward: str | RewardFunction | None = None,
    observation: str | Encoder = "compact",
    on_illegal: str = "raise",
    render_mode: str | None = None,
    flat: bool = False,
) -> AECEnv:
    """The PettingZoo AEC env, wrapped so that calls out of order are caught.

    Args:
        rules: A `Rules`, a preset's name with any changes, or a dict.
        episode: "hand" for single hands, or "game" for hands until a seat reaches the target score.
        reward: "penalty", "relative", "trick", "win", or a function of (points, scores, done). The default is "penalty"
            for a hand, and "win" for a game.
        observation: "compact", "history", "cards", "clues", "tokens", "text", or an encoder as `Encoding` takes it.
        on_illegal: "raise", or "forfeit" to end the episode with the worst reward for the offender.
        render_mode: "ansi" returns text, "human" prints it, and "rgb_array" returns a picture.
        flat: Observe the features alone, not a dict with the mask. The mask stays in the info.
    """
    return _OrderEnforced(HeartsEnv(rules, episode, reward, observation, on_illegal, render_mode, flat))
