"""Building a run's starting state: from scratch, from another checkpoint, or from its own last one."""

from pathlib import Path

from torch import Tensor

from hearts_agents.loading import checkpoint_path, load, split_name
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_agents.neural.network import BUILT_IN_NETWORKS, NetworkSpec
from hearts_env.errors import HeartsError
from hearts_train.config import Config
from hearts_train.ranks import Ranks
from hearts_train.run_folder import TRAINER, RunFolder, saved_config
from hearts_train.selfplay import SelfPlay, under

# What --resume may change: none of it alters what has been learnt so far.
_FREE_ON_RESUME = ("minutes", "hands", "device", "threads", "eval_opponents", "eval_deals", "checkpoint_seconds")


def new_run(config: Config, ranks: Ranks) -> SelfPlay:
    if config.init is None:
        spec = NetworkSpec(
            config.rules.players, config.reward == "win", config.network, config.network_options, config.observation
        )
        return SelfPlay(config, spec, ranks)
    spec, weights = ranks.from_writer(lambda: _weights_to_tune(config))
    run = SelfPlay(config, spec, ranks)
    # What does not fit starts afresh: a new layer for the scores, or the first layer for another player count.
    own = run.learner.state_dict()
    fitting = {name: tensor for name, tensor in weights.items() if name in own and own[name].shape == tensor.shape}
    run.learner.load_state_dict(fitting, strict=False)
    return run


def _weights_to_tune(config: Config) -> tuple[NetworkSpec, dict[str, Tensor]]:
    name, options = split_name(config.init or "")
    folder = checkpoint_path(name)
    if folder is None:
        raise HeartsError(f"init: there is no checkpoint or run folder at {name!r}.")
    checkpoint = open_checkpoint(folder)
    source = checkpoint.network
    if source.options | config.network_options != source.options:
        raise HeartsError(f"init takes its network from {name}, which has {source.options}: drop network_options.")
    wants_gates = config.network == "gated" and source.name != "gated"
    if wants_gates or config.observation not in ("cards", source.observation):
        raise HeartsError(
            f"init takes its network from {name}, which is {source.name!r} and reads {source.observation!r}. "
            "To carry its play over to another network, name it as teacher instead."
        )
    policy = checkpoint.policy(trust=options.get("trust") is True or source.name == config.network)
    weights = under("learner.", checkpoint.tensors(TRAINER)) if (checkpoint.folder / TRAINER).exists() else {}
    weights |= {f"policy.{key}": tensor for key, tensor in policy.state_dict().items()}
    sees_scores = source.sees_scores or config.reward == "win"
    return NetworkSpec(config.rules.players, sees_scores, source.name, source.options, source.observation), weights


def resumed_run(config: Config, folder: RunFolder, ranks: Ranks) -> SelfPlay:
    ranks.from_writer(lambda: _check_same_run(config, folder.path))
    newest = ranks.from_writer(folder.newest)
    if newest is None:
        return new_run(config, ranks)
    checkpoint, progress, tensors = newest
    if checkpoint.network.name not in (config.network, *BUILT_IN_NETWORKS) and config.init is None:
        raise HeartsError(f"{checkpoint.folder} has another network than the run's config names.")
    run = SelfPlay(config, checkpoint.network, ranks)
    try:
        run.restore(progress, tensors)
    except (RuntimeError, KeyError) as error:
        raise HeartsError(f"{checkpoint.folder} does not fit the run's config: {error}") from None
    return run


def _check_same_run(config: Config, path: Path) -> None:
    saved, wanted = saved_config(path).to_dict(), config.to_dict()
    for key in sorted(saved.keys() | wanted.keys()):
        if key not in _FREE_ON_RESUME and saved.get(key) != wanted.get(key):
            raise HeartsError(
                f"Cannot resume {path} with another {key}: the run has {saved.get(key)!r}, not {wanted.get(key)!r}. "
                f"To go on with new settings, start a new run with --init {path}."
            )


def check_opponents(run: SelfPlay) -> None:
    """Fail now, and not minutes into the run, on an opponent that cannot play."""
    for agent in [*(load(name, 0) for name in run.config.eval_opponents), *(p.agent for p in run.league.players)]:
        if isinstance(agent, NetworkAgent):
            agent.check_rules(run.config.rules)
