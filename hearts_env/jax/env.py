"""The pgx env: episodes and rewards."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array

from hearts_env.cards import CARDS
from hearts_env.errors import HeartsError, one_of
from hearts_env.jax.observation import compact
from hearts_env.jax.state import ENV_ID, State, state_of
from hearts_env.jax.table import ALL_POINTS, Table, deal, hand_over, hand_points, move, select, trick_points, winners
from hearts_env.rules import RulesLike, as_rules


class Hearts(pgx.Env):  # type: ignore[misc]
    """Hearts as a pgx env. `init(key)` deals a game, and `step` plays a card. A player's id is its seat.

    Args:
        rules: Any rules, with 3, 4 or 5 players.
        observation: Only "compact", which has the same bits as in the other envs.
        episode: With "hand", `init` also draws the place in the pass cycle. With "game", hands go on to the target
            score.
        reward: As in `hearts_env.env`. A function is traced, so write it in `jax.numpy`.
    """

    id, version = ENV_ID, "v0"

    def __init__(
        self,
        rules: RulesLike = "standard",
        observation: str = "compact",
        *,
        episode: str = "hand",
        reward: str | Callable[[Array, Array, Array], Any] | None = None,
    ) -> None:
        self.rules = as_rules(rules)
        one_of("observation for JAX", observation, ["compact"])
        self._whole_games = one_of("episode", episode, ("hand", "game")) == "game"
        if reward is None:
            reward = "win" if self._whole_games else "penalty"
        self._reward = reward if callable(reward) else one_of("reward", reward, ("penalty", "relative", "trick", "win"))
        if reward == "win" and not self._whole_games:
            raise HeartsError("The reward 'win' needs episode='game': a single hand has no winner.")

    @property
    def num_players(self) -> int:
        return self.rules.players

    @property
    def _illegal_action_penalty(self) -> float:
        """No better than legal play can be. Among points, pgx's usual -1 would reward cheating."""
        if self._reward == "win":
            return -1.0
        return -float(ALL_POINTS * (self.rules.hand_limit if self._whole_games else 1))

    def _init(self, key: Array) -> State:
        """A single hand has no hand before it, so its place in the pass cycle is drawn."""
        cycle_key, deal_key = jax.random.split(key)
        places = 1 if self._whole_games else len(self.rules.pass_cycle)
        position = jax.random.randint(cycle_key, (), 0, places, np.int32)
        scores = jnp.zeros(self.num_players, np.int32)
        return state_of(self.rules, deal(self.rules, deal_key, scores, jnp.int32(0), position))

    def step(self, state: State, action: Any, key: Array | None = None) -> State:
        """Pass or play the card `action`. In a game, `key` deals the next hand; a single hand needs none."""
        if state._rules != self.rules:
            raise HeartsError(f"This env plays {self.rules.describe()}, but the state is of {state._rules.describe()}.")
        card = jnp.asarray(action)
        if jnp.ndim(state.terminated) or card.ndim or not jnp.issubdtype(card.dtype, np.integer):
            found = f"games of shape {jnp.shape(state.terminated)} and {card.dtype} of shape {card.shape}"
            raise HeartsError(f"step takes one game and one integer, not {found}. For a batch, use jax.vmap(env.step).")
        if key is None and self._whole_games:
            raise HeartsError("A whole game needs a key to deal its next hand: env.step(state, card, key).")
        return super().step(state, card, key)

    def _step(self, state: State, action: Array, key: Array) -> State:
        rules, before = self.rules, state._table
        # JAX clamps an index, so pgx would take a number that is no card for the nearest one.
        allowed = state.legal_action_mask[action] & (action >= 0) & (action < CARDS)
        table = select(allowed, move(rules, before, action.astype(np.int32)), before)
        over, points = hand_over(rules, table), hand_points(rules, table)
        totals = table.scores + points
        won = winners(rules, totals) & over
        terminated = won.any() if self._whole_games else over
        truncated = over & ~terminated & (table.hand_number + 1 >= rules.hand_limit)
        done = terminated | truncated
        rewards = self._pay(before, table, won, done)
        if self._whole_games:
            following = rules, key, totals, table.hand_number + 1, table.cycle_position + 1
            table = jax.lax.cond(over & ~done, lambda: deal(*following), lambda: table)
        after = state_of(rules, table)
        after = after.replace(
            rewards=rewards,
            terminated=terminated,
            truncated=truncated,
            legal_action_mask=after.legal_action_mask | done,
            _step_count=state._step_count,
        )
        return select(allowed, after, self._step_with_illegal_action(after, state.current_player))

    def _pay(self, before: Table, after: Table, won: Array, done: Array) -> Array:
        rules = self.rules
        over, points = hand_over(rules, after), hand_points(rules, after)
        if callable(self._reward):
            paid = jnp.asarray(self._reward(points, after.scores + points, done))
            if paid.shape != points.shape:
                raise HeartsError(f"A reward function must return one number per seat, not the shape {paid.shape}.")
            paid = jnp.where(over, paid, 0)
        elif self._reward == "win":
            paid = won / jnp.maximum(won.sum(), 1)
        elif self._reward == "relative":
            paid = (points.sum() - rules.players * points) / rules.players
        elif self._reward == "trick":
            paid = trick_points(rules, before.taken) - jnp.where(over, points, trick_points(rules, after.taken))
        else:
            paid = -points
        return paid.astype(np.float32)

    def _observe(self, state: State, player_id: Array) -> Array:
        return compact(state._rules, state._table, player_id)
