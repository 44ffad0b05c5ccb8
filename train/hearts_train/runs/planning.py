"""What a run starts from (nothing, `init`, or its own last checkpoint), and on how many processes."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import joblib
from torch import Tensor

from hearts_agents.loading import BOTS, is_stored, load, split_name
from hearts_agents.neural.network import prefixed, reads_flat
from hearts_agents.neural.seats import for_players
from hearts_agents.neural.spec import NetworkSpec
from hearts_env.errors import HeartsError
from hearts_train.algorithms.algorithm import WEIGHTS
from hearts_train.config.settings import Config, init_checkpoint
from hearts_train.parallel import ranks
from hearts_train.runs.checkpoints import TRAINER, Progress, newest
from hearts_train.runs.folder import check_unused, lock, saved_config
from hearts_train.runs.identity import Contents, contents_of, names_in, resumed

# Of an update. With fewer, a process spends its time in Python, or in waiting for its turn on the GPU.
_HANDS_PER_PROCESS = {"cpu": 64, "cuda": 2048}
_MOST_ON_A_GPU = 4  # processes; each takes its own share of the GPU's memory, and more only queue for it
_LEAST_HANDS, _LEAST_MINUTES = 16_384, 0.15  # a smaller budget is spent before helpers repay their start


@dataclasses.dataclass(frozen=True)
class Plan:
    """All that a run starts from."""

    path: Path
    config: Config
    contents: Contents
    spec: NetworkSpec
    tensors: dict[str, Tensor]  # of its last checkpoint if it has made progress, and otherwise the weights of `init`
    progress: Progress
    resume: bool
    processes: int = 1  # that share the config's `num_envs`: the one that was started, and its helpers
    threads: int = 1  # of each process


@contextlib.contextmanager
def planned(config: Config, out: Path, resume: bool) -> Iterator[Plan]:
    """Under `torchrun`, the first rank's `config` and `out` count."""
    with ranks.joined(), contextlib.ExitStack() as stack:
        plan = _planned(config, out, resume, ranks.size(), stack)
        cores = plan.config.threads or max(1, joblib.cpu_count(only_physical_cores=True) // ranks.local_size())
        if ranks.size() > 1 or not _can_be_shared(plan.config):
            yield dataclasses.replace(plan, threads=cores)
        else:
            processes = _processes(plan.config, cores)
            threads = 1 if plan.config.device == "cpu" else cores // processes
            yield dataclasses.replace(plan, processes=processes, threads=threads)


def _can_be_shared(config: Config) -> bool:
    """A user's code stays in the user's process, where its prints, breakpoints and global state work as usual."""
    names = [name for key in ("league_agents", "teacher") for name in names_in(config, key)]
    return not config.plugins and all(map(_is_built_in, names))


def _is_built_in(agent: str) -> bool:
    name, options = split_name(agent)
    return name in BOTS or (is_stored(agent) and not options.get("trust"))


def _processes(config: Config, cores: int) -> int:
    long_enough = config.hands >= _LEAST_HANDS if config.hands else (config.minutes or 0) >= _LEAST_MINUTES
    hands_each = _HANDS_PER_PROCESS.get(config.device.partition(":")[0])
    most = cores if config.device == "cpu" else min(cores, _MOST_ON_A_GPU)
    return max(1, min(most, config.num_envs // hands_each)) if long_enough and hands_each else 1


@ranks.on_first
def _planned(config: Config, out: Path, resume: bool, size: int, stack: contextlib.ExitStack) -> Plan:
    if resume:
        saved_config(out)
        lock(out, stack)
        config, contents = resumed(out, config, size)
    else:
        check_unused(out)
        config = config.updated({})  # `init` may have been trained since the config was made
        config.refuse_unused()
        contents = contents_of(config, out, size)
    for name in config.eval_opponents:
        with load(name, 0) as opponent:
            opponent.check_rules(config.rules)
    checkpoint, progress, tensors = newest(out, with_tensors=True)
    if checkpoint is None:
        return Plan(out, config, contents, *first_network(config), progress, resume)
    if not set(checkpoint.network.plugins) <= set(config.plugins) and config.init is None:
        raise HeartsError(f"{checkpoint.folder} has another network or observation than the run's config names.")
    return Plan(out, config, contents, checkpoint.network, tensors, progress, resume)


def first_network(config: Config) -> tuple[NetworkSpec, dict[str, Tensor]]:
    """The network that a run begins with, and the weights that `init` has for it."""
    spec = NetworkSpec(config.rules.players, False, config.network, config.network_options, config.observation)
    weights: dict[str, Tensor] = {}
    if config.init is not None:
        checkpoint = init_checkpoint(config)
        source = checkpoint.network
        if (source.name, source.observation, source.options) != (spec.name, spec.observation, spec.options):
            raise HeartsError(
                f"init takes its network from {config.init}, which is {source.name!r} with {source.options} and reads "
                f"{source.observation!r}. To carry its play over to another network, name it as teacher instead."
            )
        named = set(source.plugins) <= {config.given.get("network"), config.given.get("observation")}
        policy = checkpoint.policy(trust=named or split_name(config.init)[1].get("trust") is True)
        weights = checkpoint.tensors(TRAINER) if (checkpoint.folder / TRAINER).exists() else {}
        weights |= prefixed(f"{WEIGHTS}policy.", for_players(policy, spec.players))
        spec = dataclasses.replace(spec, sees_scores=source.sees_scores)
    # A flat observation always holds the scores. Other networks get them only if the reward depends on them.
    needed = config.scores_matter or (config.episode == "game" and reads_flat(spec.name, spec.observation))
    return dataclasses.replace(spec, sees_scores=spec.sees_scores or needed), weights
