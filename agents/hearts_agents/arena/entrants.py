"""Agents as they enter a measurement: fixed once at its start, and freshly seeded for each block of deals."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hearts_agents.agent import LoadedAgent
from hearts_agents.loading import BUILT_IN, AgentLike, checkpoint_path, is_name, name_of, opened, split_name
from hearts_agents.mixture import Opponents, Shares, with_shares
from hearts_agents.neural.checkpoint import open_checkpoint, run_checkpoints
from hearts_env.rules import Rules


@dataclass(frozen=True, eq=False)
class Entrant:
    """The fields that a LoadedAgent also has are those of the agent."""

    name: str
    version: str
    checksum: str
    rowwise: bool
    remembers: bool
    free_text: bool
    source: LoadedAgent | Callable[[int], LoadedAgent]  # the agent, or its factory
    wrapper: Callable[[LoadedAgent], LoadedAgent] | None = None  # from `asking`; it cannot leave this process
    concurrent: bool = False  # its decisions overlap within a call, so it wants large calls

    @classmethod
    def of(cls, agent: LoadedAgent) -> "Entrant":
        return cls(agent.name, agent.version, agent.checksum, agent.rowwise, agent.remembers, agent.free_text, agent)

    @property
    def portable(self) -> bool:
        """Whether it can play in another process. A user's object may hold state that a seed cannot restore."""
        return not self.wrapper and (not isinstance(self.source, LoadedAgent) or self.source.portable)

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[LoadedAgent]:
        """The agent for one block of deals."""
        with contextlib.ExitStack() as stack:
            if isinstance(self.source, LoadedAgent):
                agent = copy.copy(self.source) if self.source.portable else self.source
                agent.reseed(seed)
            else:
                agent = stack.enter_context(self.source(seed))
            yield self.wrapper(agent) if self.wrapper else agent


def chosen_on_illegal(on_illegal: str | None, entrants: Sequence[Entrant]) -> str:
    """By default an illegal card is a bug, and stops a measurement. A language model's is part of what is measured."""
    default = "replace" if any(entrant.free_text for entrant in entrants) else "raise"
    return default if on_illegal is None else on_illegal


@contextlib.contextmanager
def entered(agent: AgentLike, rules: Rules, seed: int) -> Iterator[Entrant]:
    """Load the agent and its weights for `rules` now, so that a run may go on training. The end closes it."""
    with opened(agent, seed) as loaded:
        loaded.check_rules(rules)
        if not (is_name(agent) and loaded.factory):
            yield Entrant.of(loaded)
            return
        entrant = dataclasses.replace(Entrant.of(loaded), source=loaded.factory)
    del loaded  # each block makes its own, and two may not fit in memory
    yield entrant


@dataclass(frozen=True, eq=False)
class Side:
    """The opponents of a match: one entrant, or a mixture."""

    members: Sequence[Entrant]
    shares: Shares

    @classmethod
    def of(cls, entrant: Entrant) -> "Side":
        return cls([entrant], np.ones(1))

    @property
    def name(self) -> str:
        return self._joined([member.name for member in self.members])

    @property
    def version(self) -> str:
        return self._joined([member.version for member in self.members])

    def _joined(self, names: list[str]) -> str:
        weighted = (f"{share:.3g} {name}" for name, share in zip(names, self.shares, strict=True))
        return names[0] if len(names) == 1 else " + ".join(weighted)


@contextlib.contextmanager
def entered_side(opponents: Opponents, rules: Rules, seed: int) -> Iterator[Side]:
    agents, shares = with_shares(opponents)
    with contextlib.ExitStack() as stack:
        yield Side([stack.enter_context(entered(agent, rules, seed)) for agent in agents], shares)


class Milestone(NamedTuple):
    """An agent; for a checkpoint of a run, also the run and the hands that it had trained on."""

    agent: AgentLike
    run: str | None = None
    hands: int | None = None


def run_named(agent: AgentLike) -> Path | None:
    """The run folder that a name stands for, if it does."""
    name = split_name(agent)[0] if is_name(agent) else ""
    run = None if name in BUILT_IN else checkpoint_path(name)
    return run if run and any(run.glob("checkpoints/[0-9]*")) else None


def milestones(agent: AgentLike) -> list[Milestone]:
    """A run stands for all its checkpoints, oldest first, each with the options given to the run."""
    if not is_name(agent) or (run := run_named(agent)) is None:
        return [Milestone(agent)]
    options = name_of(agent).strip().removeprefix(split_name(agent)[0])
    return [
        Milestone(f"{folder}{options}", str(run), open_checkpoint(folder).training.get("progress", {}).get("hands"))
        for folder in run_checkpoints(run)
    ]
