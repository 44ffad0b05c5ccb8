"""The one analysis behind advice, the review and the hint: an agent values each option by its own play-outs."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hearts_agents.agent import on_turn
from hearts_agents.loading import AgentLike, is_name, load, opened
from hearts_agents.search.presets import advising_search
from hearts_agents.search.search import Values
from hearts_env.cards import card_text
from hearts_env.rules import PASS_SIZE, Rules
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

SAMPLES, SAMPLES_ONE_BY_ONE = 200, 8  # the second is for an agent without `act_batch`
DEFAULT_ADVISER = "builtin:champion"
LEAST_COST = 0.1  # a smaller gap is no mistake, however certain it is
Choice = tuple[int, ...]  # one card, or the cards that complete a pass
Interval = tuple[float, float]


@dataclass(frozen=True)
class Option:
    """One choice in a position, and how it fared in the play-outs."""

    card: int
    """The card to play or pass."""
    cards: Choice
    """That card alone, or the whole pass in which it was valued."""
    probability: float
    """That the adviser picks `card` without play-outs. The pages call it "first thought"."""
    value: float
    """How many points the seat ends ahead of the mean of all seats. Winning a game counts as 40."""
    value_ci: Interval
    """Its 95% interval."""
    cost: float
    """The best option's value less this one's, compared deal by deal."""
    cost_ci: Interval
    """Its interval, which allows for the number of options. It never starts above that of a costlier option."""
    points: float | None
    """The seat's mean score in the deals where nobody shoots the moon; None if somebody always does."""
    moon: float
    """The share of deals in which this seat shoots the moon."""
    moon_against: float
    """The share in which another seat does."""

    @property
    def is_mistake(self) -> bool:
        """`cost_ci` is above zero, and the cost is at least 0.1. The pages say "worse", and otherwise "close"."""
        return self.cost_ci[0] > 0 and self.cost >= LEAST_COST


@dataclass(frozen=True)
class Advice(Sequence[Option]):
    """What `advise` returns. As a sequence, it is its `cards`."""

    agent: str
    """The adviser's name."""
    samples: int
    """The deals in which each choice was played out."""
    passing: bool
    """Whether the choice is a pass."""
    cards: list[Option]
    """An option for each legal card, best first."""
    options: list[Option]
    """The same for a play. For a pass, each different pass that was tried."""
    game_at_stake: bool
    """Whether some play-outs end the game, so that winning it counts toward the values."""
    warning: str | None
    """Says so if the adviser was not trained for these rules."""

    @property
    def best(self) -> Option:
        """The option with the highest value."""
        return self.options[0]

    def __len__(self) -> int:
        return len(self.cards)

    def __getitem__(self, index: Any) -> Any:
        return self.cards[index]

    def to_dict(self) -> dict[str, Any]:
        """With cards as text, and null for the unbounded intervals of a single sample."""

        def shown(option: Option) -> dict[str, Any]:
            names = {"card": card_text(option.card), "action": option.card, "cards": list(map(card_text, option.cards))}
            intervals = {
                key: [end if math.isfinite(end) else None for end in getattr(option, key)]
                for key in ("value_ci", "cost_ci")
            }
            return vars(option) | names | intervals | {"is_mistake": option.is_mistake}

        return vars(self) | {key: list(map(shown, getattr(self, key))) for key in ("cards", "options")}


def advise(view: SeatView, agent: AgentLike | None = None, samples: int | None = None, seed: int = 0) -> Advice:
    """Value each legal card of `view` by playing it out in sampled deals of the hidden cards.

    Args:
        view: A position on turn, such as one from `hearts_env.position`.
        agent: The adviser, who plays all seats of the play-outs. The default is `champion`.
        samples: The number of deals: by default 200, or 8 for an agent without `act_batch`.
        seed: Fixes those deals.
    """
    with opened(DEFAULT_ADVISER if agent is None else agent, seed) as loaded:
        return Adviser(loaded, samples, seed).advise(view)


def action_values(
    views: ViewBatch | Iterable[SeatView], agent: AgentLike, samples: int = 64, seed: int | None = 0
) -> Values:
    """float64 [n, 52]: the `value` that `advise` gives each legal card of each view, and NaN for the other cards.

    Each card is played out in the same `samples` deals of the hidden cards, with `agent` in every seat.
    """
    views = views if isinstance(views, ViewBatch) else ViewBatch.of(views)
    with opened(agent, seed) as loaded:
        return advising_search(loaded, samples, seed).action_values(views)


class Adviser:
    """The same position always gets the same advice. `close()` closes an agent that it loaded by name."""

    def __init__(self, agent: AgentLike, samples: int | None = None, seed: int = 0) -> None:
        self._loaded, self._by_name, self.seed = load(agent, seed), is_name(agent), seed
        self.name, self.version = self._loaded.name, self._loaded.version
        usual = SAMPLES_ONE_BY_ONE if self._loaded.one_by_one else SAMPLES
        self._search = advising_search(self._loaded, usual if samples is None else samples, seed)
        self._agent, self.samples = self._search.prior or self._search.player, self._search.settings.samples

    def close(self) -> None:
        if self._by_name:
            self._loaded.close()

    def warning(self, rules: Rules) -> str | None:
        return self._agent.rules_warning(rules)

    def advise(self, view: SeatView, also: Choice = ()) -> Advice:
        """`also` is a pass to try beside the agent's own."""
        row = on_turn(view)
        for seeded in (self._search, self._search.player, self._agent):
            seeded.reseed(self.seed)
        shares = self._agent.probabilities(view)
        by_liking = sorted(view.legal, key=lambda card: -shares[card])
        if view.passing:
            choices = [*(self._completed(view, card) for card in by_liking), *([tuple(sorted(also))] if also else [])]
            tried = {choice: choice for choice in choices}
        else:  # equivalent cards are tried once, and so get one value
            distinct = np.flatnonzero(row.distinct())
            tried = {(card,): (int(distinct[distinct <= card].max()),) for card in by_liking}
        played = list(dict.fromkeys(tried.values()))
        outcomes = np.concatenate(list(self._outcomes(view, row, played)), 1)
        values = outcomes[0][:, [played.index(choice) for choice in tried.values()]]
        best = values[:, values.mean(0).argmax()]
        options = [
            _option(choice, shares, outcomes[:, :, played.index(stand_in)], best, len(played))
            for choice, stand_in in tried.items()
        ]
        options = _in_order(options)
        cards = {card: option for option in reversed(options) for card in option.cards}
        per_card = [dataclasses.replace(cards[card], card=card, probability=shares[card]) for card in by_liking]
        per_card.sort(key=lambda option: options.index(cards[option.card]))
        at_stake = bool(outcomes[3].any())
        return Advice(self.version, self.samples, view.passing, per_card, options, at_stake, self.warning(row.rules))

    def _completed(self, view: SeatView, card: int) -> Choice:
        """The rest of the pass, as the agent goes on after `card`."""
        chosen = [card]
        while len(view.passed) + len(chosen) < PASS_SIZE:
            rest = tuple(held for held in view.hand if held not in chosen)
            passed = tuple(sorted((*view.passed, *chosen)))
            chosen.append(self._agent.seated().act(dataclasses.replace(view, hand=rest, legal=rest, passed=passed)))
        return tuple(sorted(chosen))

    def _outcomes(self, view: SeatView, row: ViewBatch, choices: list[Choice]) -> Iterator[np.ndarray]:
        """[value, points, shooter counted from this seat or -1, ends the game; samples; choices]"""
        in_a_game = any(view.scores)
        for finished in self._search.play_outs(row, np.array(choices)):
            shooter = np.where(finished.moon_shooter < 0, -1, finished.moon_shooter != view.seat)
            points, ends_game = finished.hand_points[:, view.seat], finished.over & in_a_game
            yield np.reshape([self._search.values(finished, row), points, shooter, ends_game], (4, -1, len(choices)))


def _option(choice: Choice, shares: dict[int, float], outcomes: np.ndarray, best: np.ndarray, tried: int) -> Option:
    values, points, shooter, _ = outcomes
    card, plain = max(choice, key=lambda card: shares[card]), points[shooter < 0]
    # The best of many noisy values is a little lucky, so the interval of a cost allows for the number of rivals.
    value, cost = float(values.mean()), max(0.0, float(best.mean() - values.mean()))
    return Option(
        card=card,
        cards=choice,
        probability=shares[card],
        value=value,
        value_ci=_around(value, values, 1),
        cost=cost,
        cost_ci=_around(cost, best - values, max(1, tried - 1)),
        points=float(plain.mean()) if len(plain) else None,
        moon=float((shooter == 0).mean()),
        moon_against=float((shooter == 1).mean()),
    )


def _in_order(options: list[Option]) -> list[Option]:
    """Best first. No interval starts above that of a costlier option, which is thus never judged more mildly."""

    def widened(option: Option) -> Option:
        start = min(other.cost_ci[0] for other in options if other.cost >= option.cost)
        return dataclasses.replace(option, cost_ci=(start, option.cost_ci[1]))

    return sorted(map(widened, options), key=lambda option: option.cost)


def _around(mean: float, samples: np.ndarray, comparisons: int) -> Interval:
    from scipy.special import stdtrit

    if len(samples) < 2:
        return -math.inf, math.inf
    half_width = float(
        stdtrit(len(samples) - 1, 1 - 0.025 / comparisons) * samples.std(ddof=1) / math.sqrt(len(samples))
    )
    return mean - half_width, mean + half_width
