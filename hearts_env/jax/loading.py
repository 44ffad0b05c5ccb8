"""The engine's games as a JAX state. Only this imports the engine, and only when it is called."""

import functools
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

from hearts_env.errors import HeartsError, brief, one_of, whole_numbers
from hearts_env.jax.state import State, state_of
from hearts_env.jax.table import Table, as_sets
from hearts_env.rules import Rules

if TYPE_CHECKING:
    from hearts_env.game_batch import GameBatch

_MAX_COUNT = 2 * 10**9  # JAX's integers have 32 bits


def from_games(games: "GameBatch", episode: str = "hand") -> State:
    """A copy of `games` as a batched state, for `jax.vmap(env.step)` under the same rules.

    A finished hand is a terminal state. With episode="game" it is dealt on instead, unless the game is over.
    """
    from hearts_env.encoding import Encoding
    from hearts_env.engine import fields
    from hearts_env.game_batch import GameBatch

    if not isinstance(games, GameBatch):
        raise HeartsError(f"from_games takes a GameBatch, not {brief(games)}. GameBatch.of([game]) makes one.")
    rules, size, truncated = games.rules, len(games), np.zeros(len(games), bool)
    if one_of("episode", episode, ("hand", "game")) == "game":
        games = games.clone()
        games.next_hand()
        truncated = games.over & ~games.winners.any(1)
    encoding = Encoding("compact", rules, "int8")
    public = encoding(games.views(0)).astype(bool)  # from seat 0, the seats are in their own order
    seen = {name: public[:, at].reshape(size, *encoding.shapes[name]) for name, at in encoding.slices.items()}
    scores = fields.scores(games._states, rules.players)
    table = Table(
        hands=as_sets(games.hands),
        passed=as_sets(games.passed),
        played=as_sets(seen["played"]),
        taken=as_sets(games.taken),
        trick=as_sets(seen["trick"]),
        led=jnp.array(seen["led_suit"]),
        voids=jnp.array(seen["voids"]),
        turn=jnp.int32(games.turn),
        passing=jnp.array(games.passing),
        direction=jnp.int32(fields.direction(games._states)),
        scores=jnp.int32(whole_numbers("In JAX, scores", scores, scores.shape, -_MAX_COUNT, _MAX_COUNT)),
        hand_number=jnp.int32(np.minimum(games.hand_number, _MAX_COUNT)),  # which is past any hand limit
        cycle_position=jnp.int32(fields.cycle_position(games._states) % len(rules.pass_cycle)),
    )
    return _states(rules, table, games.hand_over, truncated)


@functools.partial(jax.jit, static_argnums=0)
def _states(rules: Rules, tables: Table, done: jax.Array, truncated: jax.Array) -> State:
    state = jax.vmap(functools.partial(state_of, rules))(tables)
    mask = state.legal_action_mask | done[:, None]
    return state.replace(terminated=done & ~truncated, truncated=truncated, legal_action_mask=mask)
