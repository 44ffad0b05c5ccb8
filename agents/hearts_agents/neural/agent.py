"""An agent that plays a trained policy."""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hearts_agents.agent import BatchedAgent, Cards, table_on_turn
from hearts_agents.neural.network import Policy, chunks
from hearts_env.cards import cards_in
from hearts_env.engine.intrinsics import lowest
from hearts_env.engine.jit import kernel
from hearts_env.engine.rng import Streams, random_fraction
from hearts_env.engine.table import LEGAL, MAX_SEATS, SCORE, Table, Tables
from hearts_env.errors import HeartsError, real_number, switch
from hearts_env.rules import Rules, as_rules
from hearts_env.view import SeatView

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


@kernel
def pick_cards(views: Tables, logits: NDArray[np.float32], temperature: float, stream: Streams, cards: Cards) -> None:
    """Sample a legal card from each row's softmax, by the Gumbel trick; at temperature 0, take the best."""
    for row in range(len(views)):
        left, best = views[row, LEGAL], -np.inf
        cards[row] = lowest(left)
        while left:
            card = lowest(left)
            left &= left - 1
            score = float(logits[row, card])
            if temperature > 0:
                score -= temperature * np.log(-np.log(random_fraction(stream, 0)))
            if score > best:
                best, cards[row] = score, card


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
        _, summary = self.evaluate(table_on_turn(view)[None], as_rules(view.rules))
        with torch.inference_mode():
            return float(self.policy.expected_points(summary))

    def evaluate(self, views: Tables, rules: Rules) -> tuple[Tensor, Tensor]:
        """The policy's logits and summaries."""
        self.check_rules(rules)
        if self.blind:
            views = views.copy()
            views[:, SCORE : SCORE + MAX_SEATS] = 0
        # One thread gives the same cards on any core count, and OpenMP's pool would hang in a forked child.
        with torch_threads(1), torch.inference_mode():
            return self.policy(self.policy.inputs(views))

    def _choose(self, views: Tables, rules: Rules) -> Cards:
        self.check_rules(rules)
        legal = views[:, LEGAL]
        cards = np.frexp(legal)[1].astype(np.int64) - 1  # right where only one card is legal
        open_rows = np.flatnonzero(legal & (legal - 1))
        for part in chunks(len(open_rows), self.policy):
            rows = open_rows[part]
            choices, picked = views[rows], np.empty(len(rows), np.int64)
            pick_cards(choices, self.evaluate(choices, rules)[0].cpu().numpy(), self.temperature, self._stream, picked)
            cards[rows] = picked
        return cards

    def _preferences(self, view: Table, rules: Rules) -> dict[int, float]:
        logits = self.evaluate(view[None], rules)[0][0]
        shares = (logits.double() / (self.temperature or 1.0)).softmax(0).tolist()
        return {card: shares[card] for card in cards_in(int(view[LEGAL]))}
