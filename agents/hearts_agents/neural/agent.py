"""An agent that plays a trained policy."""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from hearts_agents.agent import BatchedAgent, Cards, on_turn
from hearts_agents.neural.network import Policy, chunks
from hearts_agents.neural.sampling import pick_cards
from hearts_env.errors import HeartsError, real_number, switch
from hearts_env.rules import Rules
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

_GAME_RULES = ("target_score", "tie", "pass_cycle")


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


class NetworkAgent(BatchedAgent):
    """Plays the policy's best card, or samples at a `temperature`. With `blind`, it takes all game scores for 0."""

    def __init__(
        self,
        policy: Policy,
        rules: Rules,
        seed: int | None = None,
        noise: float = 0.0,
        temperature: float = 0.0,
        blind: bool = False,
    ) -> None:
        super().__init__(seed, noise)
        self.policy, self.rules = policy, rules
        self.temperature = real_number("temperature", temperature, 0, 100)
        self.blind = switch("blind", blind)
        self._accepted = {rules}

    def check_rules(self, rules: Rules) -> None:
        """Refuse another player count, and warn once about other rules of play."""
        if rules in self._accepted:
            return
        if rules.players != self.rules.players:
            raise HeartsError(
                f"This network was trained for {self.rules.players} players and cannot play with {rules.players}. "
                f"Train one with: hearts train --rules {rules.describe()}"
            )
        self._accepted.add(rules)
        trained = self.rules.to_dict()
        changed = [
            name for name, value in rules.to_dict().items() if value != trained[name] and name not in _GAME_RULES
        ]
        if not set(rules.pass_cycle) <= set(self.rules.pass_cycle):
            changed.append("pass_cycle")
        if changed:
            warnings.warn(
                f"This network was trained for the rules {self.rules.describe()!r}; these differ in "
                f"{', '.join(changed)}. It will play legal cards, but less well. `hearts train --init` adapts it.",
                stacklevel=2,
            )

    def estimated_points(self, view: SeatView) -> float:
        """The network's own estimate of what this seat will score in the hand."""
        _, summary = self.evaluate(on_turn(view))
        with torch.inference_mode():
            return float(self.policy.expected_points(summary))

    def evaluate(self, views: ViewBatch) -> tuple[Tensor, Tensor]:
        """The policy's logits and summaries."""
        self.check_rules(views.rules)
        if self.blind:
            views = views.with_scores([0] * views.rules.players)
        # One thread gives the same cards on any core count, and OpenMP's pool would hang in a forked child.
        with torch_threads(1), torch.inference_mode():
            return self.policy.evaluate(views)

    def _choose_cards(self, views: ViewBatch) -> Cards:
        self.check_rules(views.rules)
        legal, open_rows = views.legal, np.flatnonzero(~views.forced)
        cards = legal.argmax(1)
        for part in chunks(len(open_rows), self.policy):
            rows = open_rows[part]
            logits = self.evaluate(views if len(rows) == len(views) else views[rows])[0].cpu().numpy()
            cards[rows] = pick_cards(logits, legal[rows], self.temperature, self._stream)
        return cards

    def _shares(self, view: ViewBatch) -> dict[int, float]:
        shares = (self.evaluate(view)[0][0].double() / (self.temperature or 1.0)).softmax(0).tolist()
        return {card: shares[card] for card in np.flatnonzero(view.legal).tolist()}
