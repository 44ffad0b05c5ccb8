"""The policy: a network that scores each legal card, plus heads for its own result and the hidden cards."""

import functools
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hearts_agents.importing import import_named
from hearts_agents.neural.inputs import NETWORK_OBSERVATIONS, Inputs, input_sizes, inputs_of
from hearts_env.cards import CARDS, RANKS
from hearts_env.engine.table import Tables
from hearts_env.errors import HeartsError, brief, one_of, switch, whole_number

BUILT_IN_NETWORKS = ("cards", "gated")
ILLEGAL_LOGIT = -1e9  # finite, so that a probability of 0 times its logarithm is 0
POINTS_PER_UNIT = 8.0  # values are predicted in units that keep them near 1
MAX_PARAMETERS = 500_000_000
_ROWS_PER_CHUNK = 1024
_GATED_SCALE = 0.25  # keeps a product of two projections from swamping what it is added to
_DEFAULT_SIZES = {"width": 96, "depth": 2, "card_width": 32}
_SIZE_LIMITS = {"width": 8192, "depth": 64, "card_width": 2048}


def chunks(rows: int, network: nn.Module) -> list[slice]:
    """Rows in pieces whose activations stay in the processor's cache. A GPU takes far larger ones."""
    size = _ROWS_PER_CHUNK * (1 if next(network.parameters()).is_cpu else 64)
    return [slice(start, start + size) for start in range(0, rows, size)]


@dataclass(frozen=True)
class NetworkSpec:
    """All that it takes to build a policy again. `name` is a built-in one or a user's "module:Class"."""

    players: int
    sees_scores: bool = False
    name: str = "cards"
    options: dict[str, Any] = field(default_factory=dict)
    observation: str = "cards"

    def __post_init__(self) -> None:
        whole_number("players", self.players, 3, 5)
        switch("sees_scores", self.sees_scores)
        one_of("observation for a network", self.observation, NETWORK_OBSERVATIONS)
        if not isinstance(self.options, dict):
            raise HeartsError(f"A network's options must be a table, not {brief(self.options)}.")
        if isinstance(self.name, str) and ":" in self.name:
            return
        one_of("network (yours goes by 'module:Class')", self.name, BUILT_IN_NETWORKS)
        for option, value in self.options.items():
            whole_number(option, value, 1, _SIZE_LIMITS[one_of("network option", option, _SIZE_LIMITS)])
        # Checkpoints record every size, so they outlive a change of the defaults.
        object.__setattr__(self, "options", _DEFAULT_SIZES | self.options)
        if self.options["width"] ** 2 * self.options["depth"] > MAX_PARAMETERS:
            raise HeartsError(f"This network would have over {MAX_PARAMETERS:,} parameters, which is the limit.")


class Trunk(nn.Module):
    """A residual MLP. Game scores enter through a layer that starts at zero, so it can be added to a trained one.

    A `gated` block normalises its input and multiplies two projections of it. In long runs most units of a plain
    block stop firing.
    """

    def __init__(self, features: int, score_features: int, width: int, depth: int, gated: bool = False) -> None:
        super().__init__()
        self.gated = gated
        self.first = nn.Linear(features, width)
        self.blocks = nn.ModuleList(nn.Linear(width, 2 * width if gated else width) for _ in range(depth - 1))
        self.scores = nn.Linear(score_features, width, bias=False) if score_features else None
        if self.scores is not None:
            nn.init.zeros_(self.scores.weight)

    def forward(self, features: Tensor, scores: Tensor) -> Tensor:
        hidden = self.first(features)
        hidden = (hidden if self.scores is None else torch.addmm(hidden, scores, self.scores.weight.T)).relu_()
        for block in self.blocks:
            if self.gated:
                gate, value = block(functional.layer_norm(hidden, hidden.shape[1:])).chunk(2, 1)
                hidden = torch.addcmul(hidden, gate.relu(), value, value=_GATED_SCALE)
            else:
                hidden = hidden + block(hidden).relu_()
        return hidden


class CardNetwork(nn.Module):
    """A trunk reads the table and briefs each suit; a small shared head scores each legal card from that brief.

    A network of your own takes the same first three arguments, has `summary_size`, and returns the same pair.
    """

    def __init__(
        self,
        table_features: int,
        score_features: int,
        card_features: int,
        width: int,
        depth: int,
        card_width: int,
        gated: bool = False,
    ) -> None:
        super().__init__()
        self.summary_size = width
        self.trunk = Trunk(table_features, score_features, width, depth, gated)
        self.briefs = nn.Linear(width, 4 * card_width)
        self.card = nn.Linear(card_features, card_width, bias=False)
        self.mix = nn.Linear(card_width, card_width)
        self.logit = nn.Linear(card_width, 1, bias=False)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """A logit for each legal card, and a summary [decisions, summary_size] of each decision."""
        summary = self.trunk(inputs.table, inputs.scores)
        briefs = self.briefs(summary).view(-1, self.card.out_features)
        brief_of_card = briefs.index_select(0, 4 * inputs.decision + inputs.card // RANKS)
        hidden = torch.addmm(brief_of_card, inputs.cards, self.card.weight.T).relu_()
        return self.logit(self.mix(hidden).relu_()).squeeze(1), summary


class Policy(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        table, scores, cards = input_sizes(spec.players, spec.observation)
        built_in = functools.partial(CardNetwork, gated=spec.name == "gated")
        build = built_in if spec.name in BUILT_IN_NETWORKS else import_named(spec.name)
        try:
            self.network = build(table, scores if spec.sees_scores else 0, cards, **spec.options)
            summary_size = self.network.summary_size
        except (TypeError, AttributeError) as error:
            raise HeartsError(f"Cannot build the network {spec.name}: {error}") from error
        self.own_points = nn.Linear(summary_size, 1)
        self.holders = nn.Linear(summary_size, (spec.players - 1) * CARDS)

    def inputs(self, views: Tables) -> Inputs:
        return inputs_of(views, self.holders.weight.device, self.spec.observation)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Logits [decisions, 52], with ILLEGAL_LOGIT for illegal cards, and the summaries."""
        card_logits, summary = self.network(inputs)
        logits = card_logits.new_full((inputs.table.shape[0] * CARDS,), ILLEGAL_LOGIT)
        return logits.scatter(0, inputs.decision * CARDS + inputs.card, card_logits).view(-1, CARDS), summary

    def expected_points(self, summary: Tensor) -> Tensor:
        """What the seat expects to score in this hand, against players like itself."""
        return self.own_points(summary).squeeze(1) * POINTS_PER_UNIT

    def holder_logits(self, summary: Tensor) -> Tensor:
        """[decisions, opponents clockwise, belief slot]: who holds each hidden card."""
        return self.holders(summary).view(-1, self.spec.players - 1, CARDS)
