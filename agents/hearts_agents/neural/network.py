"""The policy: a network that scores each legal card, plus heads for its own result and the hidden cards."""

import contextlib
import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hearts_agents.importing import blaming, import_named, is_plugin
from hearts_agents.neural.architectures import NETWORKS
from hearts_agents.neural.compiled import CompiledNetwork, has_compiled_form
from hearts_agents.neural.features import SPARSE_OBSERVATIONS, Features, FeatureWriter
from hearts_agents.neural.inputs import Inputs, arrays_of, inputs_from, on_device
from hearts_agents.neural.layers import Floats
from hearts_agents.neural.spec import ILLEGAL_LOGIT, POINTS_PER_UNIT, NetworkSpec, plain_name
from hearts_env.cards import CARDS
from hearts_env.errors import HeartsError, brief
from hearts_env.game_batch import GameBatch
from hearts_env.rules import Rules
from hearts_env.view_batch import ViewBatch

_ROWS_PER_CHUNK = 1024


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if before != threads:
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        if before != threads:
            torch.set_num_threads(before)


@contextlib.contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """In eval mode, and afterwards each of its modules as it was."""
    training = [module for module in network.modules() if module.training]
    if training:
        network.eval()
    try:
        yield
    finally:
        for module in training:
            module.training = True


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    """The tensors of its state_dict, under the names that they have without `torch.compile`."""
    return {plain_name(name): value for name, value in module.state_dict().items() if isinstance(value, Tensor)}


def load_weights(module: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Load those of `weights` for which the module has a tensor."""
    module.load_state_dict({name: weights.get(plain_name(name), own) for name, own in module.state_dict().items()})


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def arrays_in(module: nn.Module) -> dict[str, Floats]:
    return {name: tensor.numpy() for name, tensor in weights_of(module).items()}


def chunks(rows: int, network: nn.Module) -> list[slice]:
    """Rows in pieces whose activations stay in the processor's cache. A GPU takes far larger ones."""
    size = _ROWS_PER_CHUNK * (1 if next(network.parameters()).is_cpu else 64)
    return [slice(start, start + size) for start in range(0, rows, size)]


def network_class(name: str) -> Any:
    return import_named(name) if is_plugin(name) else NETWORKS[name]


def reads_flat(network: str, observation: str) -> bool:
    """Whether the network gets the whole observation as its context, with no features for each card."""
    return (
        observation not in SPARSE_OBSERVATIONS
        or network == "mlp"
        or getattr(network_class(network), "flat", False) is True
    )


class Policy(nn.Module):
    """The torch module that an Algorithm trains: the run's network, with the code that writes its inputs.

    Attributes:
        network (torch.nn.Module): The built-in network, or yours.
    """

    def __init__(self, spec: NetworkSpec, rules: Rules | None = None) -> None:
        super().__init__()
        self.spec, build = spec, network_class(spec.name)
        reads_plays = getattr(build, "reads_plays", False) is True
        rules = rules or Rules(spec.players)
        with torch.device("cpu"):  # an encoder is tried out, even while the shapes are checked on the meta device
            self.writer = FeatureWriter(spec, rules, reads_flat(spec.name, spec.observation), reads_plays)
        context, scores, cards = self.writer.sizes
        with blaming("network", spec.name):
            options = copy.deepcopy(spec.options)
            options |= {"players": spec.players} if reads_plays or spec.name == "transformer" else {}
            self.network = build(context, scores if spec.sees_scores else 0, cards, **options)
            if not isinstance(self.network, nn.Module):
                raise HeartsError(f"It must build a torch Module, not {brief(self.network)}.")
            self.own_points = nn.Linear(getattr(self.network, "summary_size", 1), 1)
        self.holders = nn.Linear(self.own_points.in_features, (spec.players - 1) * CARDS)
        self._compiled: CompiledNetwork | None = None
        if any(map(nn.parameter.is_lazy, self.parameters())):  # a lazy layer takes its shape from its first input
            TorchForward(self)(self.writer(GameBatch(2, rules, 0).views()))

    @classmethod
    def with_weights(cls, spec: NetworkSpec, rules: Rules, weights: Mapping[str, Floats | Tensor]) -> "Policy":
        with torch.random.fork_rng(devices=[]):  # leave the user's random state alone
            policy = cls(spec, rules)
        load_weights(policy, {name: torch.as_tensor(array) for name, array in weights.items()})
        return policy.eval()

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return self.holders.weight.device

    def logits(self, views: ViewBatch | Features) -> Tensor:
        """float32 [n, 52], and -1e9 for illegal cards. It takes a ViewBatch, or rows of `Rollout.features`."""
        return self.evaluate(views)[0]

    def evaluate(self, views: ViewBatch | Features) -> tuple[Tensor, Tensor]:
        """The logits, and the network's summary of each decision, float32 [n, summary_size]."""
        (tensors,) = on_device([arrays_of(views if isinstance(views, Features) else self.writer(views))], self.device)
        return self.evaluate_packed(tensors)

    def evaluate_packed(self, tensors: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """For `arrays_of(features)`, once they are on the device."""
        return self(inputs_from(tensors, self.writer.sizes), *[tensors[name] for name in ["plays"] if name in tensors])

    def for_playing(self, int8: bool = False) -> "CompiledNetwork | TorchForward":
        """The quickest forward pass on the weights as they are now."""
        if not has_compiled_form(self.spec) or self.device.type != "cpu" or self.holders.weight.dtype != torch.float32:
            return TorchForward(self)
        # By value, since a fused optimiser or an edit of `.data` changes a tensor without torch counting it.
        last, weights = self._compiled, arrays_in(self)
        if not last or last.int8 != int8 or not all(np.array_equal(last.weights[n], weights[n]) for n in weights):
            self._compiled = last = CompiledNetwork(self.spec, self.writer, weights, int8)
        return last

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": None}

    def as_module(self) -> "Policy":
        return self

    def forward(self, inputs: Inputs, *plays: Tensor) -> tuple[Tensor, Tensor]:
        if is_plugin(self.spec.name):
            with blaming("network", self.spec.name):
                card_logits, summary = self._checked(
                    self.network(Inputs(*(part.contiguous() for part in inputs)), *plays), inputs
                )
        else:
            card_logits, summary = self.network(inputs, *plays)
        if card_logits.ndim == 2:
            card_logits = card_logits[inputs.decision, inputs.card]
        logits = inputs.cards.new_full((inputs.context.shape[0] * CARDS,), ILLEGAL_LOGIT)
        return logits.scatter(0, inputs.decision * CARDS + inputs.card, card_logits.float()).view(-1, CARDS), summary

    def _checked(self, returned: Any, inputs: Inputs) -> tuple[Tensor, Tensor]:
        rows = len(inputs.context)
        logits, summary = returned if isinstance(returned, tuple | list) else (returned, inputs.cards.new_ones(rows, 1))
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


class TorchForward:
    """The compiled pass's interface, for a network that has no compiled form or is on a GPU."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.writer = policy, policy.writer

    def __call__(self, features: Features) -> tuple[Floats, Floats]:
        parts, rows = chunks(len(features), self.policy), np.arange(len(features))
        # One thread gives the same cards on any core count, and OpenMP's pool would hang in a forked child.
        with torch_threads(1), torch.no_grad(), evaluating(self.policy):
            pairs = (
                [self.policy.evaluate(features[rows[part]]) for part in parts]
                if len(parts) > 1
                else [self.policy.evaluate(features)]
            )
        logits, summaries = (torch.cat(outputs).float().cpu().numpy() for outputs in zip(*pairs, strict=True))
        return logits, summaries

    @torch.no_grad()
    def holder_logits(self, summaries: Floats) -> Floats:
        return self.policy.holders(torch.from_numpy(summaries).to(self.policy.device)).cpu().numpy()
