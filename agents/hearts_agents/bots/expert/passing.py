"""Which cards the expert passes."""

from hearts_agents.bots.expert.tuning import Weights
from hearts_env.cards import ALL_DIAMONDS, CLUBS, HEARTS, HIGH_SPADES, JACK, LOW_SPADES, QUEEN, RANKS, SPADES
from hearts_env.kernels import LEGAL, PASSED, TURN, State, bonus_jack, count, highest, kernel, lowest, suit_cards
from hearts_env.rules import PASS_SIZE

_LOW_RANKS = 0b1111  # two to five
_JACK_AND_CATCHERS = ALL_DIAMONDS & ~(JACK - 1)


@kernel
def unguarded_spades(hand: int, weights: Weights) -> int:
    """Q♠, K♠ and A♠, unless enough low spades guard them."""
    guards = count(hand & LOW_SPADES)
    queen = hand & QUEEN if guards < weights.queen_guards else 0
    return queen | (hand & HIGH_SPADES if guards < weights.top_spade_guards else 0)


@kernel
def _urge_to_pass(held: int, card: int, suit: int, passes_left: int, weights: Weights) -> float:
    """High cards go, hearts sooner, and sooner still from a suit that can be voided or has no low cards."""
    rank = card - RANKS * suit
    urge = rank + weights.pass_per_suit_card * count(held) + weights.pass_suit_floor * (lowest(held) - RANKS * suit)
    urge += weights.pass_per_low_guard * count(held & _LOW_RANKS << RANKS * suit)
    urge += weights.pass_to_void * (count(held) <= passes_left) + weights.pass_club * (suit == CLUBS)
    if suit == HEARTS:
        urge += weights.pass_heart + weights.pass_ace_of_hearts * (rank == RANKS - 1)
    return urge


@kernel
def choose_pass(state: State, weights: Weights) -> int:
    hand = state[LEGAL]
    exposed = unguarded_spades(hand, weights)
    if exposed:
        return lowest(QUEEN) if exposed & QUEEN else highest(exposed)
    passes_left = PASS_SIZE - count(state[PASSED + state[TURN]])
    kept = _JACK_AND_CATCHERS if bonus_jack(state) else 0
    best, best_urge = highest(hand), -1000.0
    for suit in range(SPADES):
        held = hand & suit_cards(suit)
        candidates = held & ~kept
        for _ in range(min(2, count(candidates))):
            card = highest(candidates)
            candidates ^= 1 << card
            urge = _urge_to_pass(held, card, suit, passes_left, weights)
            if urge > best_urge:
                best, best_urge = card, urge
    return best
