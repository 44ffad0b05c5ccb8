"""The training loop: collect, learn, log and save, until the budget is spent."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

from hearts_train.config.settings import Config
from hearts_train.parallel.helpers import helped
from hearts_train.runs.planning import Plan, planned
from hearts_train.runs.run import Outcome
from hearts_train.runs.starting import started

UpdateCallback = Callable[[float, dict[str, float]], bool | None]


def train(
    config: Config, out: str | os.PathLike[str], resume: bool = False, on_update: UpdateCallback | None = None
) -> Outcome:
    """Train by self-play.

    Args:
        config: The settings.
        out: The run folder, which must be new or empty unless the run is resumed.
        resume: Go on from its last checkpoint. What `config` was not given stays as the run has it.
        on_update: Called after each update with the share of the budget that is spent, and the metrics. If it returns
            True, the run saves and stops, as it does on Ctrl-C.
    """
    with planned(config, Path(out), resume) as plan, helped(plan.processes, functools.partial(_train, plan)):
        return _train(plan, on_update)


def _train(plan: Plan, on_update: UpdateCallback | None = None) -> Outcome:
    """Every process of the run does this."""
    with started(plan) as run:
        selfplay, algorithm = run.selfplay, run.algorithm
        while run.spent < 1 and not run.stopped:
            update = run.next_update()
            with update.seeded(algorithm.policy.device) as rng:
                rollout = selfplay.collect(update, rng)
                metrics = algorithm.learn_from(rollout, update, rng)
            run.log(rollout, metrics, on_update)
            run.save_if_due()
        return run.outcome()
