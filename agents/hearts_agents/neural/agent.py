"""An agent that plays a trained policy. With a built-in network it needs no torch."""

import copy
import hashlib
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import AgentError, BatchedAgent, Cards, Probabilities
from hearts_agents.neural.compiled import uses_int8
from hearts_agents.neural.features import Features
from hearts_agents.neural.layers import Floats
from hearts_agents.neural.network_set import NetworkSet
from hearts_agents.neural.playable import Forward, Playable, aims_warning
from hearts_agents.neural.sampling import best_cards, pick_cards, softmax
from hearts_env.cards import CARDS
from hearts_env.errors import HeartsError, real_number, switch
from hearts_env.kernels import LEGAL, States, kernel, lowest
from hearts_env.rules import Rules
from hearts_env.view_batch import ViewBatch

_ROWS_AT_ONCE = 16_384


class NetworkAgent(BatchedAgent):
    """Plays the policy's best card, or samples at a `temperature`. With `blind`, it takes all game scores for 0.

    `precision` is "float32", "int8", or "auto" for the faster of those on this processor. Given a set of networks, it
    plays each game with the one for its rules, and `policy` is the one for `rules`.
    """

    def __init__(
        self,
        policy: Playable | NetworkSet,
        rules: Rules,
        seed: int | None = None,
        noise: float = 0.0,
        temperature: float = 0.0,
        blind: bool = False,
        precision: str = "float32",
    ) -> None:
        super().__init__(seed, noise)
        self._networks = policy if isinstance(policy, NetworkSet) else None
        self.source, self.rules = policy.nearest(rules) if isinstance(policy, NetworkSet) else (policy, rules)
        self.spec = self.source.spec
        self.rowwise = not self.spec.plugins  # a user's network or encoder may mix the rows of a batch
        self.temperature = real_number("temperature", temperature, 0, 100)
        self.blind, self.int8 = switch("blind", blind), uses_int8(precision)
        self._handed_out = ""  # the weights' digest when `policy` first let a user change them
        # The rules that it has accepted, each with its network where that is not `source`.
        self._accepted: dict[Rules, Playable | None] = {self.rules: None}
        self._last: tuple[Rules, Playable | None] = self.rules, None

    @property
    def policy(self) -> Any:
        """As a torch module. The agent follows what an optimiser does to it."""
        self.source = self.source.as_module()
        self._handed_out = self._handed_out or _digest(self.source)
        return self.source

    @policy.setter
    def policy(self, policy: Playable) -> None:
        self.source, self.spec, self.rowwise = policy, policy.spec, not policy.spec.plugins
        self._handed_out = "other weights"

    def _new_weights(self) -> str:
        now = self._handed_out and _digest(self.source.as_module())
        return "" if now == self._handed_out else now

    def under(self, rules: Rules) -> "NetworkAgent":
        """This agent with only the network that it uses under `rules`."""
        agent, (network, trained) = copy.copy(self), self._nearest(rules)
        agent.rules, agent._networks = trained, None
        if network:
            agent.source, agent.spec, agent._handed_out = network, network.spec, ""
        agent._accepted, agent._last = {trained: None}, (trained, None)
        return agent

    def check_rules(self, rules: Rules) -> None:
        """Refuse another player count, and warn once about other rules of play."""
        if rules not in self._accepted:
            warning = self.rules_warning(rules)
            self._accepted[rules] = self._nearest(rules)[0]
            if warning:
                warnings.warn(warning, stacklevel=2)

    def _nearest(self, rules: Rules) -> tuple[Playable | None, Rules]:
        network, trained = self._networks.nearest(rules) if self._networks else (None, self.rules)
        return None if trained == self.rules else network, trained

    def rules_warning(self, rules: Rules) -> str | None:
        trained = self._nearest(rules)[1]
        if rules.players != trained.players:
            raise HeartsError(
                f"This network was trained for {trained.players} players and cannot play with {rules.players}. "
                f"Train one with: hearts train --rules {rules.describe()}"
            )
        warning = aims_warning("This network", trained, rules)
        return warning and f"{warning} `hearts train --init` adapts it."

    def holders(self, views: ViewBatch) -> Floats:
        """[n, opponents clockwise, belief slot]: its probability that each opponent holds each hidden card."""
        forward = self._forward(views.rules)
        _, summaries = forward(self._features(forward, views))
        return softmax(forward.holder_logits(summaries).reshape(len(views), -1, CARDS), axis=1)

    def logits(self, views: ViewBatch) -> Floats:
        """[n, 52], and very low for illegal cards."""
        forward = self._forward(views.rules)
        return self._checked(forward(self._features(forward, views))[0], views)

    def _checked(self, logits: Floats, views: ViewBatch) -> Floats:
        if (row := _first_broken(logits, views._states)) >= 0:
            position = views[row].describe(rules=False)
            raise AgentError(f"The network of agent {self.name} gave logits that are NaN or infinite.\n{position}")
        return logits

    def _forward(self, rules: Rules) -> Forward:
        if rules is not self._last[0]:  # hashing the rules would be a twentieth of a single move
            self.check_rules(rules)
            self._last = rules, self._accepted[rules]
        return (self._last[1] or self.source).for_playing(self.int8)

    def _features(self, forward: Forward, views: ViewBatch) -> Features:
        return forward.writer(views.with_scores([0] * views.rules.players) if self.blind else views)

    def _choose_cards(self, views: ViewBatch) -> Cards:
        forward = self._forward(views.rules)
        if len(views) == 1 and not self.temperature:  # a single move is mostly overhead, so it takes the shortest way
            return self._picked(forward, views)
        forced = views.forced
        if not np.count_nonzero(forced) and len(views) <= _ROWS_AT_ONCE:
            return self._picked(forward, views)
        cards, open_rows = views.legal.argmax(1), np.flatnonzero(~forced)
        for start in range(0, len(open_rows), _ROWS_AT_ONCE):
            rows = open_rows[start : start + _ROWS_AT_ONCE]
            cards[rows] = self._picked(forward, views[rows])
        return cards

    def _picked(self, forward: Forward, views: ViewBatch) -> Cards:
        features = self._features(forward, views)
        logits = self._checked(forward(features)[0], views)
        if self.temperature:
            return pick_cards(logits, views.legal, self.temperature, self._stream)
        return best_cards(logits, features.legal)

    def _shares(self, views: ViewBatch) -> Probabilities:
        parts = [self.logits(views[start : start + _ROWS_AT_ONCE]) for start in range(0, len(views), _ROWS_AT_ONCE)]
        return tempered(np.where(views.legal, np.concatenate(parts), -np.inf), self.temperature or 1.0)


def _digest(module: Any) -> str:
    arrays = (parameter.detach().float().cpu().numpy() for parameter in module.parameters())
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def tempered(scores: NDArray[Any], temperature: float) -> Probabilities:
    """Each row's softmax of `scores / temperature`, at any temperature above 0."""
    with np.errstate(over="ignore", under="ignore"):
        return softmax((scores.astype(np.float64) - scores.max(-1, keepdims=True)) / temperature)


@kernel
def _first_broken(logits: Floats, views: States) -> int:
    """The first row whose legal cards have no softmax, or -1. A logit of minus infinity only rules its card out."""
    for row in range(len(views)):
        left = views[row, LEGAL]
        possible = left == 0
        while left:
            logit = logits[row, lowest(left)]
            if not logit < np.inf:
                return row
            possible, left = possible | (logit > -np.inf), left & left - 1
        if not possible:
            return row
    return -1
