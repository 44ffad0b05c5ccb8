"""Building a run: from nothing, from `init`, or from its own last checkpoint."""

import contextlib
import ctypes
import dataclasses
import platform
from collections.abc import Iterator
from pathlib import Path

from torch import Tensor

from hearts_agents.agent import LoadedAgent
from hearts_agents.arena.workers import worker_count
from hearts_agents.importing import search_current_folder
from hearts_agents.loading import BOTS, checkpoint_path, load, split_name
from hearts_agents.neural.checkpoint import run_checkpoints
from hearts_agents.neural.network import load_weights, prefixed, reads_flat, torch_threads, under, weights_of
from hearts_agents.neural.seats import for_players
from hearts_agents.neural.spec import NetworkSpec
from hearts_env.errors import HeartsError
from hearts_train.algorithms.algorithm import WEIGHTS, DivergedError
from hearts_train.config.settings import Config, init_checkpoint
from hearts_train.parallel import ranks
from hearts_train.parallel.signals import stop_requests
from hearts_train.runs.building import built, try_out
from hearts_train.runs.checkpoints import TRAINER, Progress, newest
from hearts_train.runs.folder import check_unused, lock, saved_config
from hearts_train.runs.identity import Contents, contents_of, names_in, resumed
from hearts_train.runs.run import Run

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@dataclasses.dataclass(frozen=True)
class Plan:
    """All that a run starts from."""

    path: Path
    config: Config
    contents: Contents
    spec: NetworkSpec
    tensors: dict[str, Tensor]  # of its last checkpoint if it has made progress, and otherwise the weights of `init`
    progress: Progress = dataclasses.field(default_factory=Progress)


@contextlib.contextmanager
def started(config: Config, out: Path, resume: bool) -> Iterator[Run]:
    """Under `torchrun`, the first rank's `config` and `out` count."""
    with ranks.joined(), contextlib.ExitStack() as stack:
        size, local_size = ranks.size(), ranks.local_size()
        plan = _planned(config, out, resume, size, stack)
        config = plan.config
        device = ranks.alone(lambda: ranks.own_device(config.device, size, local_size))
        stack.enter_context(torch_threads(config.threads or max(1, worker_count(None) // local_size)))
        _keep_freed_memory()
        league, teachers = (
            [stack.enter_context(_on_every_rank(name, config)) for name in names_in(config, key)]
            for key in ("league_agents", "teacher")
        )
        ranks.alone(lambda: try_out(config, plan.spec, device, *teachers))
        selfplay, algorithm = ranks.alone(lambda: built(config, plan.spec, device, league, *teachers))
        if plan.progress.updates:
            try:
                algorithm.load_saved_state(plan.tensors)
                selfplay.load_saved_state(plan.tensors, plan.progress.league_margins)
            except (RuntimeError, LookupError, ValueError, AttributeError) as error:
                raise HeartsError(f"The last checkpoint of {plan.path} does not fit its config: {error!r}") from None
        else:  # what does not fit starts afresh: a new layer for the scores, or the critic's first for other players
            own, given = weights_of(algorithm), under(WEIGHTS, plan.tensors)
            load_weights(
                algorithm, {name: given[name] for name in own.keys() & given if own[name].shape == given[name].shape}
            )
        if not resume:
            _claim(plan.path, stack)
        # A launcher passes a signal on that the terminal or the scheduler has already sent to every process.
        run = Run(
            plan.path, selfplay, algorithm, plan.progress, stack.enter_context(stop_requests(insistent=size == 1))
        )
        run.begin(plan.contents, stack)
        try:
            yield run
        except DivergedError as error:
            saved = run_checkpoints(plan.path)
            kept = f"The last good checkpoint is {saved[-1]}." if saved else "No checkpoint had been saved yet."
            raise DivergedError(f"{error} {kept} Try a lower learning_rate.") from None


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
        return Plan(out, config, contents, *first_network(config))
    if not set(checkpoint.network.plugins) <= set(config.plugins) and config.init is None:
        raise HeartsError(f"{checkpoint.folder} has another network or observation than the run's config names.")
    return Plan(out, config, contents, checkpoint.network, tensors, progress)


@ranks.on_first
def _claim(out: Path, stack: contextlib.ExitStack) -> None:
    lock(out, stack)
    check_unused(out)  # again, in case another run has just come and gone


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
    # A flat observation holds whatever scores there are; the sparse form has them only if the reward needs them.
    needed = config.scores_matter or (config.episode == "game" and reads_flat(spec.name, spec.observation))
    return dataclasses.replace(spec, sees_scores=spec.sees_scores or needed), weights


def _on_every_rank(name: str, config: Config) -> LoadedAgent:
    """Only the first rank is sure to see a checkpoint, so it sends the others its agent."""

    def loaded() -> LoadedAgent:
        (agent := load(name, 0)).check_rules(config.rules)
        return agent

    search_current_folder()  # for a user's network in it
    bare = split_name(name)[0].removesuffix("+search")
    from_disk = ranks.on_first(lambda: loaded() if bare not in BOTS and checkpoint_path(bare) else None)
    return from_disk() or ranks.alone(loaded)


def _keep_freed_memory() -> None:
    """glibc gives an update's large arrays back to the system, and the next update pays a fault for each page."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 1 << 30)
