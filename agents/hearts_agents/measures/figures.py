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
    agent_version: str  # the name, with the version that it stood for
    agent_checksum: str  # of its weights, if it has any
    seed: int
    provenance: dict[str, Any] = dataclasses.field(default_factory=provenance, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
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
    name: str
    gap: float
    gap_ci: Interval
    decisions: float  # a hand; a pass counts as one, and a forced card as none
    disagreements: float  # of those, where the reference chooses otherwise


@dataclass(frozen=True)
class CheckpointGap:
    agent: str
    hands: int | None  # that it had trained on
    deals: int
    gap: float
    gap_ci: Interval
    parts: list[GapPart]
    situations: list[GapPart]


@dataclass(frozen=True, kw_only=True)
class DiagnosisFigures(Figures):
    reference: str
    reference_version: str
    rules: str
    deals: int
    points: float  # a hand, in one seat among copies of the reference
    reference_points: float  # in the same seats of the same deals
    gap: float  # the second less the first
    gap_ci: Interval
    parts: list[GapPart]  # by kind of decision; they add up to `gap`
    situations: list[GapPart]  # and so do these
    calls: int
    illegal_moves: int
    usage: Usage | None  # of a language model
    reference_usage: Usage | None
    history: list[CheckpointGap]  # for a run: each of its checkpoints, oldest first


@dataclass(frozen=True)
class LossPart:
    name: str
    loss: float
    loss_ci: Interval
    positions: int


@dataclass(frozen=True)
class LossComparison:
    """A second agent on the same positions."""

    agent: str
    agent_version: str
    loss: float
    loss_ci: Interval
    difference: float  # this one's loss less the first agent's, so above 0 the first is ahead
    difference_ci: Interval
    illegal_moves: int
    usage: Usage | None


@dataclass(frozen=True, kw_only=True)
class RatingFigures(Figures):
    position_set: str
    part: str
    judge: str  # the model that labelled the positions
    positions: int
    loss: float  # in points a hand, against the best card of each position
    loss_ci: Interval
    parts: list[LossPart]  # by kind of decision; they add up to `loss`
    situations: list[LossPart]  # and so do these
    comparison: LossComparison
    calls: int
    illegal_moves: int
    usage: Usage | None  # of a language model


@dataclass(frozen=True)
class SuiteMatch(Result):
    lineup: str = ""


@dataclass(frozen=True, kw_only=True)
class SuiteFigures(Figures):
    suite: str
    rules: str
    results: list[SuiteMatch]
