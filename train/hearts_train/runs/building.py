"""Making a run's parts from its config, and trying them out before the run counts on them."""

import inspect
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch

from hearts_agents.agent import LoadedAgent
from hearts_agents.importing import PluginError, blaming, import_named, is_plugin
from hearts_agents.neural.checkpoint import open_checkpoint, save_checkpoint
from hearts_agents.neural.network import Policy, TorchForward
from hearts_agents.neural.spec import NetworkSpec
from hearts_env.errors import HeartsError, one_of
from hearts_env.seeds import derive_seed
from hearts_env.view_batch import ViewBatch
from hearts_train.algorithms.algorithm import Algorithm
from hearts_train.algorithms.ppo.ppo import PPO
from hearts_train.config.settings import KEYS, OPTIMISER_KEYS, Config, settings_taken
from hearts_train.selfplay.collector import SelfPlay
from hearts_train.update import WEIGHTS, Update, global_seed

_TRIAL = {"num_envs": 8, "minibatches": 1, "league_share": 0.0}


def built(
    config: Config,
    spec: NetworkSpec,
    device: torch.device,
    league: Sequence[LoadedAgent] = (),
    teacher: LoadedAgent | None = None,
    processes: int = 1,
) -> tuple[SelfPlay, Algorithm]:
    taken = settings_taken(config.algorithm)
    settings = {key: getattr(config, key) for key in taken if key in [*KEYS, "scores_matter"]}
    settings |= {"teacher": teacher} if "teacher" in settings else {}
    with global_seed(derive_seed(config.seed, WEIGHTS), device):
        policy = Policy(spec, config.rules).to(device)
        with blaming("algorithm", config.algorithm):
            build = import_named(config.algorithm) if is_plugin(config.algorithm) else PPO
            for option in config.algorithm_options:
                if option in KEYS:
                    raise HeartsError(f"{option} is a setting of the config, so give it there and not as an option.")
                if build is PPO or not inspect.getfullargspec(build).varkw:
                    one_of("algorithm option", option, [name for name in taken if name not in settings])
            algorithm = build(policy, **settings, **config.to_dict()["algorithm_options"])
            if not isinstance(algorithm, Algorithm) or policy not in algorithm.modules():
                raise HeartsError(
                    "It must be a subclass of hearts_train.Algorithm that calls super().__init__(policy)."
                )
            selfplay = SelfPlay(config, policy, league, processes)
            algorithm.to(device).join_run(config, selfplay.reward, teacher)
    return selfplay, algorithm


def try_out(config: Config, spec: NetworkSpec, device: torch.device, teacher: LoadedAgent | None = None) -> None:
    """One update of a throwaway run, so that a plug-in fails now and not minutes into the run. It also compiles."""
    selfplay, algorithm = built(Config.stored(config.to_dict() | _TRIAL), spec, device, (), teacher)
    if config.episode == "game":  # so that the reward meets the end of a game too
        selfplay.games[::2, 1:-1] = math.ceil(config.rules.target_score) - 1
    try:
        with (update := Update(config.seed)).seeded(device) as rng:
            rollout = selfplay.collect(update, rng)
            algorithm.learn_from(rollout, update, rng)
        if config.plugins:
            algorithm.saved_state()
            _check_loading(selfplay.policy, rollout.views)
    except HeartsError as error:
        if isinstance(error, PluginError) or not config.plugins:
            raise
        raise PluginError(f"A trial update with {' and '.join(config.plugins)} failed. {error}") from error
    if algorithm.bypasses_run_optimiser():
        ignored = set(OPTIMISER_KEYS).difference(settings_taken(config.algorithm))
        config.refuse_unused(dict.fromkeys(ignored, f"{config.algorithm} has its own optimiser, and never calls step"))


def _check_loading(policy: Policy, views: ViewBatch) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        save_checkpoint(Path(scratch, "policy"), policy, views.rules, {})
        loaded = open_checkpoint(Path(scratch, "policy")).policy(trust=True).to(policy.device)
    logits = []
    for network in (policy, loaded):
        with global_seed(0, policy.device):
            logits.append(torch.from_numpy(TorchForward(network)(network.writer(views))[0]))
    if not torch.allclose(logits[0], logits[1], atol=1e-3):
        raise HeartsError(
            "Saved and loaded, the network gives other logits, so it holds something outside its state_dict. "
            "Make that a parameter or a buffer."
        )
