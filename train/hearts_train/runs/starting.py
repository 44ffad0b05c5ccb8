"""Building a run from its plan, on each of its processes."""

import contextlib
import ctypes
import platform
from collections.abc import Iterator
from pathlib import Path

from hearts_agents.agent import LoadedAgent
from hearts_agents.importing import search_current_folder
from hearts_agents.loading import is_stored, load
from hearts_agents.neural.checkpoint import run_checkpoints
from hearts_agents.neural.network import load_weights, torch_threads, under, weights_of
from hearts_env.errors import HeartsError
from hearts_train.algorithms.algorithm import WEIGHTS, DivergedError
from hearts_train.config.settings import Config
from hearts_train.parallel import ranks
from hearts_train.parallel.signals import stop_requests
from hearts_train.runs.building import built, try_out
from hearts_train.runs.folder import check_unused, lock
from hearts_train.runs.identity import names_in
from hearts_train.runs.planning import Plan
from hearts_train.runs.run import Run

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@contextlib.contextmanager
def started(plan: Plan) -> Iterator[Run]:
    with contextlib.ExitStack() as stack:
        # A run's helpers share its device, so only a launcher's ranks count.
        config, launched, local = plan.config, ranks.size() // plan.processes, ranks.local_size() // plan.processes
        device = ranks.alone(lambda: ranks.own_device(config.device, launched, local))
        stack.enter_context(torch_threads(plan.threads))
        _keep_freed_memory()
        league, teachers = (
            [stack.enter_context(_on_every_rank(name, config)) for name in names_in(config, key)]
            for key in ("league_agents", "teacher")
        )
        teacher = teachers[0] if teachers else None
        ranks.alone(lambda: try_out(config, plan.spec, device, teacher))
        selfplay, algorithm = ranks.alone(lambda: built(config, plan.spec, device, league, teacher, plan.processes))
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
        if not plan.resume:
            _claim(plan.path, stack)
        # A launcher passes a signal on that the terminal or the scheduler has already sent to every process.
        stop = stack.enter_context(stop_requests(insistent=launched == 1 and ranks.rank() == 0))
        run = Run(plan.path, selfplay, algorithm, plan.progress, stop)
        run.begin(plan.contents, stack)
        try:
            yield run
        except DivergedError as error:
            saved = run_checkpoints(plan.path)
            kept = f"The last good checkpoint is {saved[-1]}." if saved else "No checkpoint had been saved yet."
            raise DivergedError(f"{error} {kept} Try a lower learning_rate.") from None


@ranks.on_first
def _claim(out: Path, stack: contextlib.ExitStack) -> None:
    lock(out, stack)
    check_unused(out)  # again, in case another run has just come and gone


def _on_every_rank(name: str, config: Config) -> LoadedAgent:
    """Only the first rank is sure to see a checkpoint, so it sends the others its agent."""

    def loaded() -> LoadedAgent:
        (agent := load(name, 0)).check_rules(config.rules)
        return agent

    search_current_folder()  # for a user's network in it
    from_disk = ranks.on_first(lambda: loaded() if is_stored(name) else None)
    return from_disk() or ranks.alone(loaded)


def _keep_freed_memory() -> None:
    """glibc gives an update's large arrays back to the system, and the next update pays a fault for each page."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 1 << 30)
