"""An agent that plays a trained policy. With a built-in network it needs no torch."""

import warnings
from typing import Any, Protocol

import numpy as np

from hearts_agents.agent import BatchedAgent, Cards, on_turn
from hearts_agents.neural.features import Features, FeatureWriter
from hearts_agents.neural.layers import Floats
from hearts_agents.neural.lean import uses_int8
from hearts_agents.neural.sampling import pick_cards, softmax
from hearts_agents.neural.spec import POINTS_PER_UNIT, NetworkSpec
from hearts_env.cards import CARDS
from hearts_env.errors import HeartsError, real_number, switch
from hearts_env.rules import Rules
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

_GAME_RULES = ("target_score", "tie", "pass_cycle")
_ROWS_AT_ONCE = 16_384


class Forward(Protocol):
    """A forward pass from arrays to arrays: the lean one, or torch's."""

    writer: FeatureWriter

    def __call__(self, features: Features) -> tuple[Floats, Floats]: ...
    def head(self, name: str, summaries: Floats) -> Floats: ...


class Playable(Protocol):
    """A Policy, or the weights of one as a checkpoint stores them."""

    spec: NetworkSpec

    def for_playing(self, int8: bool = False) -> Forward: ...
    def as_module(self) -> Any: ...


class NetworkAgent(BatchedAgent):
    """Plays the policy's best card, or samples at a `temperature`. With `blind`, it takes all game scores for 0.

    `precision` is "float32", "int8", or "auto" for the faster of those on this processor.
    """

    def __init__(
        self,
        policy: Playable,
        rules: Rules,
        seed: int | None = None,
        noise: float = 0.0,
        temperature: float = 0.0,
        blind: bool = False,
        precision: str = "float32",
    ) -> None:
        super().__init__(seed, noise)
        self.source, self.spec, self.rules = policy, policy.spec, rules
        self.temperature = real_number("temperature", temperature, 0, 100)
        self.blind, self.int8 = switch("blind", blind), uses_int8(precision)
        self._accepted = {rules}

    @property
    def policy(self) -> Any:
        """As a torch module. The agent follows what an optimiser does to it."""
        self.source = self.source.as_module()
        return self.source

    @policy.setter
    def policy(self, policy: Playable) -> None:
        self.source, self.spec = policy, policy.spec

    def check_rules(self, rules: Rules) -> None:
        """Refuse another player count, and warn once about other rules of play."""
        if rules not in self._accepted:
            warning = self.rules_warning(rules)
            self._accepted.add(rules)
            if warning:
                warnings.warn(warning, stacklevel=2)

    def rules_warning(self, rules: Rules) -> str | None:
        if rules.players != self.rules.players:
            raise HeartsError(
                f"This network was trained for {self.rules.players} players and cannot play with {rules.players}. "
                f"Train one with: hearts train --rules {rules.describe()}"
            )
        trained = self.rules.to_dict()
        changed = [
            name for name, value in rules.to_dict().items() if value != trained[name] and name not in _GAME_RULES
        ]
        if not set(rules.pass_cycle) <= set(self.rules.pass_cycle):
            changed.append("pass_cycle")
        if not changed:
            return None
        return (
            f"This network was trained for the rules {self.rules.describe()!r}; these differ in "
            f"{', '.join(changed)}. It will play legal cards, but less well. `hearts train --init` adapts it."
        )

    def estimated_points(self, view: SeatView) -> float:
        """The network's own estimate of what this seat will score in the hand."""
        return POINTS_PER_UNIT * self._head("own_points", on_turn(view)).item()

    def holders(self, views: ViewBatch) -> Floats:
        """[n, opponents clockwise, belief slot]: its probability that each opponent holds each hidden card."""
        return softmax(self._head("holders", views).reshape(len(views), -1, CARDS), axis=1)

    def logits(self, views: ViewBatch) -> Floats:
        """[n, 52], and very low for illegal cards."""
        return self._evaluate(views)[0]

    def _head(self, name: str, views: ViewBatch) -> Floats:
        return self.source.for_playing(self.int8).head(name, self._evaluate(views)[1])

    def _evaluate(self, views: ViewBatch) -> tuple[Floats, Floats]:
        self.check_rules(views.rules)
        forward = self.source.for_playing(self.int8)
        return forward(forward.writer(views.with_scores([0] * views.rules.players) if self.blind else views))

    def _choose_cards(self, views: ViewBatch) -> Cards:
        self.check_rules(views.rules)
        legal, forced = views.legal, views.forced
        if not np.count_nonzero(forced) and len(views) <= _ROWS_AT_ONCE:
            return pick_cards(self.logits(views), legal, self.temperature, self._stream)
        cards, open_rows = legal.argmax(1), np.flatnonzero(~forced)
        for start in range(0, len(open_rows), _ROWS_AT_ONCE):
            rows = open_rows[start : start + _ROWS_AT_ONCE]
            cards[rows] = pick_cards(self.logits(views[rows]), legal[rows], self.temperature, self._stream)
        return cards

    def _shares(self, view: ViewBatch) -> dict[int, float]:
        shares = softmax(self.logits(view)[0].astype(np.float64) / (self.temperature or 1.0)).tolist()
        return {card: shares[card] for card in np.flatnonzero(view.legal).tolist()}
