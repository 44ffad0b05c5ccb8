"""The figures of a diagnosis, of a rating and of a suite. Their fields are the keys of the JSON."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from hearts_agents.arena.results import Result, plain
from hearts_agents.arena.statistics import Interval
from hearts_agents.provenance import provenance
from hearts_agents.usage import Usage


@dataclass(frozen=True, kw_only=True)
class Figures:
    agent: str
    """The agent's name, as it was given."""
    agent_version: str
    """A name that will always load that agent: its version, or its checkpoint."""
    agent_checksum: str
    """The SHA-256 of the agent's weights, if it has any."""
    seed: int
    """The seed that it was measured with."""
    provenance: dict[str, Any] = dataclasses.field(default_factory=provenance, compare=False, repr=False)
    """The versions of the package and its libraries, the commit and the hardware."""

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, as `--json` prints it."""
        figures = {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.compare}
        return _as_json(figures | {"provenance": self.provenance})


def _as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return _as_json(vars(value))
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    return list(map(_as_json, value)) if isinstance(value, list) else plain(value)


@dataclass(frozen=True)
class GapPart:
    """One kind of decision, or one situation."""

    name: str
    """Such as "passing"."""
    gap: float
    """Its part of the gap, in points per hand."""
    gap_ci: Interval
    """Its 95% interval."""
    decisions: float
    """How many a hand has. A pass counts as one, and a forced card as none."""
    disagreements: float
    """In how many of those the reference chooses otherwise."""


@dataclass(frozen=True)
class CheckpointGap:
    """The diagnosis of one checkpoint of a run."""

    agent: str
    """Its folder."""
    hands: int | None
    """That it had trained on."""
    deals: int
    """That it played."""
    gap: float
    """Its gap."""
    gap_ci: Interval
    """Its 95% interval."""
    parts: list[GapPart]
    """By kind of decision."""
    situations: list[GapPart]
    """By situation."""


@dataclass(frozen=True, kw_only=True)
class DiagnosisFigures(Figures):
    reference: str
    """The reference's name."""
    reference_version: str
    """A name that will always load that agent: its version, or its checkpoint."""
    rules: str
    """The name of the rules."""
    deals: int
    """How many were played, each in every seat."""
    points: float
    """The agent's points per hand."""
    reference_points: float
    """The reference's points per hand, in the same seats of the same deals."""
    gap: float
    """`reference_points - points`, so it is below 0 for a weaker agent."""
    gap_ci: Interval
    """Its 95% interval."""
    parts: list[GapPart]
    """By kind of decision. They add up to `gap`."""
    situations: list[GapPart]
    """By situation. These add up to `gap` too."""
    calls: int
    """The cards that the agent was asked for."""
    illegal_moves: int
    """Those that were replaced."""
    usage: Usage | None
    """Only if the agent is a language model."""
    reference_usage: Usage | None
    """The same for the reference."""
    history: list[CheckpointGap]
    """For a run: some of its checkpoints, oldest first."""


@dataclass(frozen=True)
class LossPart:
    """One kind of decision, or one situation."""

    name: str
    """Such as "passing"."""
    loss: float
    """Its part of the loss, in points per hand."""
    loss_ci: Interval
    """Its 95% interval."""
    positions: int
    """How many positions are of it."""


@dataclass(frozen=True)
class LossComparison:
    """A second agent on the same positions."""

    agent: str
    """The second agent's name."""
    agent_version: str
    """A name that will always load that agent: its version, or its checkpoint."""
    loss: float
    """Its loss."""
    loss_ci: Interval
    """Its 95% interval."""
    difference: float
    """Its loss less the first agent's, so above 0 the first is ahead."""
    difference_ci: Interval
    """Its 95% interval, from the differences position by position."""
    illegal_moves: int
    """Its cards that were replaced."""
    usage: Usage | None
    """Only if the agent is a language model."""


@dataclass(frozen=True, kw_only=True)
class RatingFigures(Figures):
    """What `rate` returns."""

    position_set: str
    """The version of the positions."""
    part: str
    """"test" or "train"."""
    judge: str
    """The model that labelled the positions."""
    positions: int
    """How many were used."""
    loss: float
    """In points per hand, against the best card of each position. 0 is best."""
    loss_ci: Interval
    """Its 95% interval."""
    parts: list[LossPart]
    """By kind of decision. They add up to `loss`."""
    situations: list[LossPart]
    """By situation. These add up to `loss` too."""
    comparison: LossComparison
    """The second agent."""
    calls: int
    """The cards that the agent was asked for."""
    illegal_moves: int
    """Those that were replaced."""
    usage: Usage | None
    """Only if the agent is a language model."""


@dataclass(frozen=True)
class SuiteMatch(Result):
    """A Result, with its lineup."""

    lineup: str = ""
    """Such as "1v3"."""


@dataclass(frozen=True, kw_only=True)
class SuiteFigures(Figures):
    suite: str
    """Such as "v1"."""
    rules: str
    """The name of the rules."""
    results: list[SuiteMatch]
    """One for each opponent and lineup."""
