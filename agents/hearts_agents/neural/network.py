"""The policy: a network that scores each legal card, plus heads for its own result and the hidden cards."""

from dataclasses import field
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor, nn

from hearts_agents.importing import blaming, import_named, is_plugin
from hearts_agents.neural.architectures import NETWORKS
from hearts_agents.neural.inputs import SPARSE_OBSERVATIONS, Inputs, flat_inputs, input_sizes, inputs_of, plays_of
from hearts_agents.validation import checked_dataclass, exactly, whole
from hearts_env.cards import CARDS
from hearts_env.encoding import Encoding
from hearts_env.errors import HeartsError, brief, one_of, whole_number
from hearts_env.observations import ENCODINGS
from hearts_env.rules import Rules
from hearts_env.view_batch import ViewBatch

BUILT_IN_NETWORKS = tuple(NETWORKS)
ILLEGAL_LOGIT = -1e9  # finite, so that a probability of 0 times its logarithm is 0
POINTS_PER_UNIT = 8.0  # values are predicted in units that keep them near 1
MAX_PARAMETERS = 500_000_000
_ROWS_PER_CHUNK = 1024
_DEFAULT_SIZES = {"width": 96, "depth": 2, "card_width": 32}
_SIZE_LIMITS = {"width": 8192, "depth": 64, "card_width": 2048}


def chunks(rows: int, network: nn.Module) -> list[slice]:
    """Rows in pieces whose activations stay in the processor's cache. A GPU takes far larger ones."""
    size = _ROWS_PER_CHUNK * (1 if next(network.parameters()).is_cpu else 64)
    return [slice(start, start + size) for start in range(0, rows, size)]


def check_size(what: str, width: int, depth: int) -> None:
    if width**2 * depth > MAX_PARAMETERS:
        raise HeartsError(f"{what} would have over {MAX_PARAMETERS:,} parameters, which is the limit.")


@checked_dataclass("network key")
class NetworkSpec:
    """All that it takes to build a policy again. `name` and `observation` are built in, or a user's "module:name"."""

    players: Annotated[int, whole(3, 5)]
    sees_scores: Annotated[bool, exactly("true or false")] = False
    name: Annotated[str, exactly("a network's name")] = "cards"
    options: Annotated[dict[str, Any], exactly("names with values")] = field(default_factory=dict)
    observation: Annotated[str, exactly("an observation's name")] = "cards"

    def __post_init__(self) -> None:
        if not is_plugin(self.observation):
            one_of("observation (yours goes by 'module:name')", self.observation, ENCODINGS)
        if is_plugin(self.name):
            return
        one_of("network (yours goes by 'module:Class')", self.name, BUILT_IN_NETWORKS)
        for option, value in self.options.items():
            whole_number(option, value, 1, _SIZE_LIMITS[one_of("network option", option, _SIZE_LIMITS)])
        # Checkpoints record every size, so they outlive a change of the defaults.
        object.__setattr__(self, "options", _DEFAULT_SIZES | self.options)
        check_size("This network", self.options["width"], self.options["depth"])

    @property
    def plugins(self) -> list[str]:
        """The user's code that building this policy runs."""
        return [name for name in (self.name, self.observation) if is_plugin(name)]


def network_class(name: str) -> Any:
    return import_named(name) if is_plugin(name) else NETWORKS[name]


def reads_flat(network: str, observation: str) -> bool:
    """Whether the network gets the whole observation as its context, and not the sparse form."""
    return observation not in SPARSE_OBSERVATIONS or getattr(network_class(network), "flat", False) is True


class Policy(nn.Module):
    """`policy.logits(views)` scores every card. It sees a ViewBatch and nothing else."""

    def __init__(self, spec: NetworkSpec, rules: Rules | None = None) -> None:
        super().__init__()
        self.spec, self.encoding, build = spec, None, network_class(spec.name)
        if reads_flat(spec.name, spec.observation):
            encoder = import_named(spec.observation) if is_plugin(spec.observation) else spec.observation
            with blaming("observation", spec.observation), torch.device("cpu"):
                self.encoding = Encoding(encoder, rules or Rules(spec.players))
            sizes = self.encoding.size, 0, CARDS
        else:
            context, scores, cards = input_sizes(spec.players, spec.observation)
            sizes = context, scores if spec.sees_scores else 0, cards
        self.reads_plays = getattr(build, "reads_plays", False) is True
        with blaming("network", spec.name):
            self.network = build(*sizes, **spec.options, **({"players": spec.players} if self.reads_plays else {}))
            if not isinstance(self.network, nn.Module):
                raise HeartsError(f"It must build a torch Module, not {brief(self.network)}.")
            self.own_points = nn.Linear(getattr(self.network, "summary_size", 1), 1)
        self.holders = nn.Linear(self.own_points.in_features, (spec.players - 1) * CARDS)

    def logits(self, views: ViewBatch) -> Tensor:
        """[n, 52], with ILLEGAL_LOGIT for illegal cards. A large batch is taken in pieces."""
        if len(parts := chunks(len(views), self)) > 1:
            return torch.cat([self.evaluate(views[part])[0] for part in parts])
        return self.evaluate(views)[0]

    def evaluate(self, views: ViewBatch) -> tuple[Tensor, Tensor]:
        """The logits, and the summaries that the side heads read."""
        if self.reads_plays:
            return self(self.inputs(views), plays_of(views, self.holders.weight.device))
        return self(self.inputs(views))

    def inputs(self, views: ViewBatch) -> Inputs:
        if not isinstance(views, ViewBatch) or views.rules.players != self.spec.players:
            raise HeartsError(f"This policy reads a ViewBatch of {self.spec.players} players, not {brief(views)}.")
        if self.encoding is None:
            return inputs_of(views, self.holders.weight.device, self.spec.observation)
        # A network that was trained on single hands has never met a score other than 0.
        seen = views if self.spec.sees_scores or not views.scores.any() else views.with_scores([0] * self.spec.players)
        with blaming("observation", self.spec.observation):
            observations = self.encoding(seen)
            if is_plugin(self.spec.observation) and not np.isfinite(observations).all():
                raise HeartsError("It returned a NaN or an infinity.")
        return flat_inputs(observations, views.legal, self.holders.weight.device)

    def forward(self, inputs: Inputs, *plays: Tensor) -> tuple[Tensor, Tensor]:
        if is_plugin(self.spec.name):
            with blaming("network", self.spec.name):
                card_logits, summary = self._checked(self.network(inputs, *plays), inputs)
        else:
            card_logits, summary = self.network(inputs, *plays)
        if card_logits.ndim == 2:
            card_logits = card_logits[inputs.decision, inputs.card]
        logits = card_logits.new_full((inputs.context.shape[0] * CARDS,), ILLEGAL_LOGIT)
        return logits.scatter(0, inputs.decision * CARDS + inputs.card, card_logits).view(-1, CARDS), summary

    def _checked(self, returned: Any, inputs: Inputs) -> tuple[Tensor, Tensor]:
        rows = len(inputs.context)
        logits, summary = (
            returned if isinstance(returned, tuple | list) else (returned, inputs.context.new_ones(rows, 1))
        )
        shapes, summary_shape = (tuple(inputs.card.shape), (rows, CARDS)), (rows, self.own_points.in_features)
        if tuple(logits.shape) not in shapes:
            raise HeartsError(
                f"Its logits have the shape {tuple(logits.shape)}, not {shapes[0]} (one for each legal card) "
                f"or {shapes[1]} (all cards of each decision)."
            )
        if tuple(summary.shape) != summary_shape:
            raise HeartsError(
                f"Its summary has the shape {tuple(summary.shape)}, but summary_size asks {summary_shape}."
            )
        return logits, summary

    def expected_points(self, summary: Tensor) -> Tensor:
        """What the seat expects to score in this hand, against players like itself."""
        return self.own_points(summary).squeeze(1) * POINTS_PER_UNIT

    def holder_logits(self, summary: Tensor) -> Tensor:
        """[decisions, opponents clockwise, belief slot]: who holds each hidden card."""
        return self.holders(summary).view(-1, self.spec.players - 1, CARDS)
