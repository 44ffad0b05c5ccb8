"""Self-play PPO in JAX: one network plays every seat, and the games are sharded over all devices.

pip install ".[jax]" && python train/integrations/jax_ppo.py --minutes 5 --out jax_ppo.safetensors
hearts eval train.integrations.jax_ppo:load:path=jax_ppo.safetensors --vs random
"""

import functools
import itertools
import time
from pathlib import Path
from typing import Any, NamedTuple

import click
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from safetensors.numpy import load_file, save_file

from hearts_agents import Agent, evaluate, from_policy
from hearts_env.jax import Hearts
from hearts_train.cli.outputs import DATA, check_outputs

GAMES, MINIBATCHES, WIDTH = 512, 16, 256
LEARNING_RATE, MAX_GRAD_NORM = 2e-3, 0.5
GAE_LAMBDA, CLIP_RANGE, ENT_COEF, VF_COEF = 0.9, 0.2, 0.02, 0.5
POINTS_PER_UNIT = 8.0  # keeps the values near 1

ENV = Hearts(reward="trick")
STEPS = ENV.num_players * (3 + ENV.rules.hand_size)  # of a hand with a pass
OPTIMISER = optax.chain(optax.clip_by_global_norm(MAX_GRAD_NORM), optax.scale_by_adam())
Params = dict[str, Any]


class Moves(NamedTuple):
    """[steps, games, ...]"""

    seat: Array
    observation: Array
    mask: Array
    card: Array
    log_probability: Array
    value: Array
    rewards: Array  # of every seat
    live: Array  # a hand without a pass ends early, and then waits for the others


def new_params(key: Array) -> Params:
    sizes, params = (*ENV.observation_shape, WIDTH, WIDTH, ENV.num_actions + 1), {}
    for layer, (shape, gain) in enumerate(zip(itertools.pairwise(sizes), (2**0.5, 2**0.5, 0.01), strict=True)):
        params[f"weight{layer}"] = jax.nn.initializers.orthogonal(gain)(jax.random.fold_in(key, layer), shape)
        params[f"bias{layer}"] = jnp.zeros(shape[1])
    return params


def forward(params: Params, observation: Any, mask: Any) -> tuple[Any, Any]:
    """The legal cards' logits, and the value for the seat on turn. It takes NumPy's arrays as well as JAX's."""
    x = observation.astype(np.float32)
    for layer in range(2):
        x = x @ params[f"weight{layer}"] + params[f"bias{layer}"]
        x *= x > 0
    x = x @ params["weight2"] + params["bias2"]
    return x[..., :-1] - 1e9 * (mask == 0), x[..., -1]


def collect(params: Params, key: Array, games: int) -> Moves:
    """One whole hand of each game."""

    def move(state: Any, key: Array) -> tuple[Any, Moves]:
        seen = state.observation, state.legal_action_mask
        logits, value = forward(params, *seen)
        card = jax.random.categorical(key, logits)
        chosen = jax.nn.log_softmax(logits)[jnp.arange(games), card]
        after = jax.vmap(ENV.step)(state, card)
        rewards = (after.rewards - after.rewards.mean(1, keepdims=True)) / POINTS_PER_UNIT
        return after, Moves(state.current_player, *seen, card, chosen, value, rewards, ~state.terminated)

    keys = jax.random.split(key, games + STEPS)
    return jax.lax.scan(move, jax.vmap(ENV.init)(keys[:games]), keys[games:])[1]


def advantages(moves: Moves, gae_lambda: float = GAE_LAMBDA) -> Array:
    """GAE along each seat's own moves. A step's rewards are mostly for other seats, so each keeps its own account."""

    def back(returns: Array, step: Moves) -> tuple[Array, Array]:
        returns += step.rewards  # [games, seats]: each seat's lambda-return from here
        mover = jax.nn.one_hot(step.seat, ENV.num_players) * step.live[:, None]
        advantage = mover * (returns - step.value[:, None])
        return returns - (1 - gae_lambda) * advantage, advantage.sum(1)

    return jax.lax.scan(back, jnp.zeros_like(moves.rewards[0]), moves, reverse=True)[1]


def ppo_loss(params: Params, moves: Moves, advantage: Array) -> Array:
    logits, value = forward(params, moves.observation, moves.mask)
    log_policy = jax.nn.log_softmax(logits)
    ratio = jnp.exp(jnp.take_along_axis(log_policy, moves.card[:, None], 1)[:, 0] - moves.log_probability)
    scaled = (advantage - advantage.mean(where=moves.live)) / (advantage.std(where=moves.live) + 1e-8)
    policy_loss = -jnp.minimum(ratio * scaled, ratio.clip(1 - CLIP_RANGE, 1 + CLIP_RANGE) * scaled)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(1)
    value_loss = (value - moves.value - advantage) ** 2
    return (policy_loss - ENT_COEF * entropy + VF_COEF * value_loss).mean(where=moves.live)


def update(learner: Any, keys: Array, learning_rate: Array, games: int) -> Any:
    """What one device does: it plays `games` of its own, and all devices average their gradients."""

    def learn(learner: Any, rows: Array) -> tuple[Any, None]:
        params, moments = learner
        gradients = jax.grad(ppo_loss)(params, *jax.tree.map(lambda column: column[rows], batch))
        steps, moments = OPTIMISER.update(jax.lax.pmean(gradients, "devices"), moments)
        return (jax.tree.map(lambda param, step: param - learning_rate * step, params, steps), moments), None

    play_key, shuffle_key = jax.random.split(keys[0])
    moves = collect(learner[0], play_key, games)
    batch = jax.tree.map(lambda column: column.reshape(-1, *column.shape[2:]), (moves, advantages(moves)))
    return jax.lax.scan(learn, learner, jax.random.permutation(shuffle_key, STEPS * games).reshape(MINIBATCHES, -1))[0]


def train(minutes: float, seed: int = 0, games: int = GAMES) -> Params:
    """`games` hands an update, over all devices. Compiling is not part of `minutes`."""
    devices = jax.device_count()
    mesh, shared, sharded = Mesh(jax.devices(), "devices"), PartitionSpec(), PartitionSpec("devices")
    each = -(-games // devices)
    specs = {"in_specs": (shared, sharded, shared), "out_specs": shared}
    update_all = jax.jit(jax.shard_map(functools.partial(update, games=each), mesh=mesh, check_vma=False, **specs))
    params_key, key = jax.random.split(jax.random.key(seed))
    params = new_params(params_key)
    learner, updates, spent = jax.device_put((params, OPTIMISER.init(params)), NamedSharding(mesh, shared)), 0, 0.0
    jax.block_until_ready(update_all(learner, jax.random.split(key, devices), 0.0))  # slow the first time
    started = time.monotonic()
    while spent < 1:
        keys = jax.random.split(jax.random.fold_in(key, updates), devices)
        learner = jax.block_until_ready(update_all(learner, keys, LEARNING_RATE * (1 - spent)))
        updates, spent = updates + 1, (time.monotonic() - started) / (60 * minutes)
    print(f"Trained on {updates * each * devices:,} hands, over {devices} × {jax.devices()[0].device_kind}.")
    return learner[0]


def as_agent(params: Params) -> Agent:
    """It plays in NumPy, since an evaluation's batches vary in size and JAX would compile for each."""
    params = jax.device_get(params)
    return from_policy(lambda *seen: forward(params, *seen)[0].argmax(1), batched=True, name="JAX PPO")


def load(path: str = "jax_ppo.safetensors", seed: int | None = None) -> Agent:
    """The factory for `hearts eval`."""
    return as_agent(load_file(path))


@click.command(help=__doc__)
@click.option("--minutes", default=5.0, type=click.FloatRange(0, min_open=True), show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--games", default=GAMES, type=click.IntRange(1), show_default=True, help="An update, over all devices.")
@click.option("--out", default="jax_ppo.safetensors", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--deals", default=2000, type=click.IntRange(2), show_default=True, help="For the evaluation.")
@click.option("--force", is_flag=True, help="Replace the file at --out.")
def main(minutes: float, seed: int, games: int, out: Path, deals: int, force: bool) -> None:
    check_outputs((out, DATA), force=force)
    save_file(jax.device_get(train(minutes, seed, games)), out)
    for result in evaluate(load(str(out)), ["random", "heuristic"], deals=deals).results:
        print(f"against {result.opponent}: {result.margin:+.2f} ± {result.margin_ci[1] - result.margin:.2f}")


if __name__ == "__main__":
    main()
