"""A built-in network's weights as a checkpoint stores them, playable without torch."""

from typing import Any

from hearts_agents.neural.compiled import CompiledNetwork, Weights
from hearts_agents.neural.features import FeatureWriter
from hearts_agents.neural.spec import NetworkSpec
from hearts_env.cards import CARDS
from hearts_env.rules import Rules


class StoredPolicy:
    def __init__(self, spec: NetworkSpec, rules: Rules, weights: Weights) -> None:
        self.spec, self.rules, self.weights, self._writer = spec, rules, weights, FeatureWriter(spec, rules)
        self._compiled: dict[bool, CompiledNetwork] = {}

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """What torch's module has. The compiled pass checks no size, so the weights must be held to this first."""
        spec, (context, scores, cards) = self.spec, self._writer.sizes
        width, depth, card_width = (spec.options[size] for size in ("width", "depth", "card_width"))
        biased = {
            "own_points": (1, width),
            "holders": ((spec.players - 1) * CARDS, width),
            "network.trunk.first": (width, context),
        }
        biased |= {f"network.trunk.blocks.{n}": (width * (1 + (spec.name == "gated")), width) for n in range(depth - 1)}
        plain = {"network.trunk.scores": (width, scores)} if scores and spec.sees_scores else {}
        if spec.name == "mlp":
            biased["network.logits"] = CARDS, width
        else:
            biased |= {"network.briefs": (4 * card_width, width), "network.mix": (card_width, card_width)}
            plain |= {"network.card": (card_width, cards), "network.logit": (1, card_width)}
        shapes: dict[str, tuple[int, ...]] = {f"{name}.weight": shape for name, shape in (biased | plain).items()}
        return shapes | {f"{name}.bias": shape[:1] for name, shape in biased.items()}

    def for_playing(self, int8: bool = False) -> CompiledNetwork:
        if int8 not in self._compiled:
            self._compiled[int8] = CompiledNetwork(self.spec, self._writer, self.weights, int8)
        return self._compiled[int8]

    def as_module(self) -> Any:
        from hearts_agents.neural.network import Policy

        return Policy.with_weights(self.spec, self.rules, self.weights)
