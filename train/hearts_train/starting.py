"""Building a run's starting state: from scratch, from another checkpoint, or from its own last one."""

import dataclasses
import math
from pathlib import Path

import torch
from torch import Tensor

from hearts_agents.agent import Agent
from hearts_agents.importing import PluginError, is_plugin, search_current_folder, warn_of_changes
from hearts_agents.loading import BOTS, checkpoint_path, make_agent, split_name
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_agents.neural.network import reads_flat
from hearts_agents.neural.seats import for_players
from hearts_agents.neural.spec import NetworkSpec
from hearts_agents.play_out import Player
from hearts_agents.search.network import NetworkSearch
from hearts_env.errors import HeartsError
from hearts_env.game_batch import GameBatch
from hearts_train.aliases import RELEASED_DEFAULTS
from hearts_train.config import CRITIC_KEYS, Config
from hearts_train.distributed import World
from hearts_train.memory import keep_freed_memory
from hearts_train.runs.checkpoints import TRAINER, prefixed
from hearts_train.runs.folder import RunFolder, saved_config
from hearts_train.training import Company, Training
from hearts_train.tuning import inherited_settings

# What --resume may change: none of it alters what has been learnt so far.
FREE_ON_RESUME = ("minutes", "hands", "device", "threads", "eval_opponents", "eval_deals", "checkpoint_seconds")
_TRIAL_GAMES = 8


def new_run(config: Config, world: World) -> Training:
    if config.init is None:
        return _built(config, world.on_all(lambda: _spec_of(config)), world)
    spec, weights = world.from_first(lambda: _weights_to_tune(config))
    if config.leaves_critic_open:
        config = config.updated(world.from_first(lambda: inherited_settings(config, CRITIC_KEYS)))
    run = _built(config, spec, world)
    # What does not fit starts afresh: a new layer for the scores, or the critic's first for another player count.
    own = run.weights()
    run.load_weights(
        {name: tensor for name, tensor in weights.items() if name in own and own[name].shape == tensor.shape}
    )
    return run


def resumed_run(config: Config, folder: RunFolder, world: World) -> Training:
    config = world.from_first(lambda: _for_same_run(config, folder.path))
    saved = world.from_first(folder.newest)
    if saved is None:
        return new_run(config, world)
    checkpoint = saved.checkpoint
    if not set(checkpoint.network.plugins) <= set(config.plugins) and config.init is None:
        raise HeartsError(f"{checkpoint.folder} has another network or observation than the run's config names.")
    warn_of_changes(checkpoint.modules, checkpoint.folder)
    run = _built(config, checkpoint.network, world)
    try:
        run.restore(saved.progress, saved.tensors)
    except (RuntimeError, KeyError, ValueError) as error:
        raise HeartsError(f"{checkpoint.folder} does not fit the run's config: {error}") from None
    return run


def check_run(run: Training) -> None:
    """Fail now, and not minutes into the run, on an opponent or a plug-in that cannot work. It also compiles."""

    def check_opponents() -> None:
        opponents = [make_agent(name, 0) for name in run.config.eval_opponents]
        for agent in [*opponents, *(player.agent for player in run.league.players)]:
            if isinstance(agent, NetworkAgent):
                agent.check_rules(run.config.rules)
        run.config.to_toml()

    run.world.from_first(check_opponents)
    run.world.on_all(lambda: _trial_update(run))


def _trial_update(run: Training) -> None:
    """One update of a throwaway run."""
    config = run.config.updated({"num_envs": _TRIAL_GAMES, "minibatches": 1, "league_share": 0.0})
    trial = Training(config, run.policy.spec, World(run.world.device), dataclasses.replace(run.company, league=()))
    with torch.no_grad():
        outputs = trial.policy.evaluate(
            GameBatch(_TRIAL_GAMES, config.rules, 0, cycle_position=range(_TRIAL_GAMES)).views()
        )
    if not all(output.isfinite().all() for output in outputs):
        raise PluginError(f"The network {config.network} failed. It returned a NaN or an infinity.")
    if config.episode == "game":  # so that the reward meets the end of a game too
        trial.collector.games[::2, 1:-1] = math.ceil(config.rules.target_score) - 1
    try:
        trial.update()
    except HeartsError as error:
        if isinstance(error, PluginError) or not config.plugins:
            raise
        raise PluginError(f"A trial update with {' and '.join(config.plugins)} failed. {error}") from error
    if is_plugin(config.algorithm) and not all(tensor.isfinite().all() for tensor in trial.weights().values()):
        raise PluginError(f"The algorithm {config.algorithm} failed. It left a NaN or an infinity in the weights.")


def _spec_of(config: Config) -> NetworkSpec:
    spec = NetworkSpec(config.rules.players, False, config.network, config.network_options, config.observation)
    return _seeing_scores(spec, config)


def _seeing_scores(spec: NetworkSpec, config: Config) -> NetworkSpec:
    """A flat observation holds whatever scores there are; the sparse form has them only if the reward needs them."""
    needed = config.scores_matter or (config.episode == "game" and reads_flat(spec.name, spec.observation))
    return dataclasses.replace(spec, players=config.rules.players, sees_scores=spec.sees_scores or needed)


def _built(config: Config, spec: NetworkSpec, world: World) -> Training:
    keep_freed_memory()
    if config.init is not None:
        config = config.updated(
            {"observation": spec.observation, "network": spec.name, "network_options": spec.options}
        )
    league = [Player(name, _on_every_rank(name, config, world)) for name in config.league_agents if config.league_share]
    teacher = None if config.teacher is None else _on_every_rank(config.teacher, config, world)
    if not isinstance(teacher, NetworkAgent | None):
        raise HeartsError(f"teacher must be a checkpoint or a run folder, which {config.teacher!r} is not.")
    if teacher is not None:
        teacher.check_rules(config.rules)
    return world.on_all(lambda: Training(config, spec, world, Company(tuple(league), teacher)))


def _on_every_rank(name: str, config: Config, world: World) -> Agent:
    """Only the first rank is sure to see a checkpoint, so it sends the others its agent."""

    def from_disk() -> Agent | None:
        bare = split_name(name)[0]
        if bare in BOTS or not checkpoint_path(bare.removesuffix("+search")):
            return None
        agent = make_agent(name, 0)
        network = agent.network if isinstance(agent, NetworkSearch) else agent
        if isinstance(network, NetworkAgent):
            network.check_rules(config.rules)  # which reads the weights for them, in a set of networks
        return agent

    search_current_folder()  # for a user's network in it
    return world.from_first(from_disk) or world.on_all(lambda: make_agent(name, 0))


def _weights_to_tune(config: Config) -> tuple[NetworkSpec, dict[str, Tensor]]:
    name, options = split_name(config.init or "")
    folder = checkpoint_path(name)
    if folder is None:
        raise HeartsError(f"init: there is no checkpoint or run folder at {name!r}.")
    checkpoint = open_checkpoint(folder, config.rules)
    source = checkpoint.network
    if source.options | config.network_options != source.options:
        raise HeartsError(f"init takes its network from {name}, which has {source.options}: drop network_options.")
    if config.network not in (Config.network, source.name) or config.observation not in (
        Config.observation,
        source.observation,
    ):
        raise HeartsError(
            f"init takes its network from {name}, which is {source.name!r} and reads {source.observation!r}. "
            "To carry its play over to another network, name it as teacher instead."
        )
    policy = checkpoint.policy(trust=options.get("trust") is True or set(source.plugins) <= set(config.plugins))
    weights = checkpoint.tensors(TRAINER) if (checkpoint.folder / TRAINER).exists() else {}
    weights = {name: tensor for name, tensor in weights.items() if name.startswith("learner.")}
    own = for_players(policy, config.rules.players)
    return _seeing_scores(source, config), weights | prefixed("learner.policy.", own)


def _for_same_run(config: Config, path: Path) -> Config:
    """A run keeps the defaults that it began with."""
    saved, today = saved_config(path), Config()
    for name, released in RELEASED_DEFAULTS.items():
        if getattr(saved, name) == released and getattr(config, name) == getattr(today, name):
            config = config.updated({name: released})
    if key := saved.first_difference(config, FREE_ON_RESUME):
        theirs, wanted = saved.to_dict().get(key), config.to_dict().get(key)
        raise HeartsError(
            f"Cannot resume {path} with another {key}: the run has {theirs!r}, not {wanted!r}. "
            f"To go on with new settings, start a new run with --init {path}."
        )
    return config.updated({key: getattr(saved, key) for key in CRITIC_KEYS})
