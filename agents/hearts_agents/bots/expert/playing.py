"""How the expert leads, follows and discards when no moon shot is on."""

from hearts_agents.bots.basic import prefer
from hearts_agents.bots.expert.counting import (
    chance_to_win,
    danger,
    game_leader,
    hidden_cards,
    in_a_game,
    own_hand,
    queen_is_out,
    still_to_play,
    voids_to_come,
    would_lose_game,
)
from hearts_agents.bots.expert.tuning import Weights
from hearts_env.cards import (
    ALL_DIAMONDS,
    ALL_HEARTS,
    ALL_SPADES,
    HEARTS,
    HIGH_SPADES,
    JACK_OF_DIAMONDS,
    LOW_SPADES,
    POINT_CARDS,
    QUEEN,
    QUEEN_OF_SPADES,
    SPADES,
)
from hearts_env.kernels import (
    LED,
    LEGAL,
    PLAY_COUNT,
    PLAYERS,
    POINTS_ON_FIRST_TRICK,
    TOP,
    TRICK,
    TURN,
    WINNER,
    State,
    above,
    below,
    bonus_jack,
    count,
    has,
    highest,
    inlined,
    kernel,
    lowest,
    rule,
    suit_cards,
    suit_of,
)

_NEVER = -1000.0
_DUMP_ON_LEADER = 6.0


@inlined
def _jack_catchers(state: State) -> int:
    """While J♦ counts and is unplayed: the jack, and the diamonds that can take it."""
    jack = bonus_jack(state) & (hidden_cards(state) | own_hand(state))
    return jack | above(JACK_OF_DIAMONDS) if jack else 0


@kernel
def _spade_lead_appeal(state: State, card: int, weights: Weights) -> float:
    """Flush the queen with low spades, unless they are guarding our own high ones."""
    hand, hidden = own_hand(state), hidden_cards(state)
    if card == QUEEN_OF_SPADES:
        return 50.0 if hidden & HIGH_SPADES and not hidden & LOW_SPADES else _NEVER
    if hand & QUEEN:
        return weights.lead_own_guard
    if not hidden & QUEEN:
        return 0.0
    if card > QUEEN_OF_SPADES:
        return _NEVER / 2
    return weights.lead_top_spade_guard if hand & HIGH_SPADES else weights.lead_flush_queen


@kernel
def choose_lead(state: State, weights: Weights) -> int:
    legal, hand, hidden = state[LEGAL], own_hand(state), hidden_cards(state)
    if legal & bonus_jack(state) and not hidden & above(JACK_OF_DIAMONDS):
        return JACK_OF_DIAMONDS  # nobody can take it from us
    legal = prefer(legal, ~_jack_catchers(state))
    queen_out = queen_is_out(state)
    best, best_appeal = lowest(legal), 2 * _NEVER
    for suit in range(4):
        held, out = legal & suit_cards(suit), count(hidden & suit_cards(suit))
        if not held:
            continue
        if suit == SPADES and not (held & QUEEN and hidden & HIGH_SPADES and not hidden & LOW_SPADES):
            held = prefer(held, ~QUEEN)
        elif suit == SPADES:
            held = QUEEN
        card, voids = lowest(held), voids_to_come(state, suit)
        risk = chance_to_win(hidden, card, min(out, state[PLAYERS] - 1 - voids))
        appeal = (
            weights.lead_per_suit_card * count(held) + weights.lead_per_void * voids + weights.lead_per_unseen * out
        )
        harmless = suit < HEARTS and voids == 0 and not queen_out and out >= weights.lead_high_unseen
        if harmless and danger(hidden, highest(held)) > weights.shed_danger:
            card = highest(held)  # keep low cards for the end
            appeal += weights.lead_high
        else:
            appeal += risk * (weights.lead_win_risk + weights.lead_queen_risk * (queen_out and suit != SPADES))
            rest = held & (held - 1)
            appeal += weights.lead_last_exit * (danger(hidden, lowest(rest)) if rest else 0.0)
        if suit == SPADES:
            if queen_out and held & LOW_SPADES:
                card = highest(held & LOW_SPADES)
            appeal += _spade_lead_appeal(state, card, weights)
        else:
            appeal += weights.lead_heart * (suit == HEARTS)
            appeal += weights.lead_short_with_queen * (hand & (QUEEN | HIGH_SPADES * queen_out) != 0) / count(held)
        if appeal > best_appeal:
            best, best_appeal = card, appeal
    return best


@kernel
def _trick_looks_clean(state: State, weights: Weights) -> bool:
    """Whether we can win this trick and expect no points in it."""
    if state[TRICK] & POINT_CARDS:
        return False
    to_come = still_to_play(state)
    if to_come == 0 or (state[PLAY_COUNT] < state[PLAYERS] and not rule(state, POINTS_ON_FIRST_TRICK)):
        return True
    if voids_to_come(state, suit_of(state[TOP])):
        return False
    per_player = weights.shed_unseen if queen_is_out(state) and state[LED] != ALL_SPADES else weights.shed_unseen_safe
    return count(hidden_cards(state) & state[LED]) >= per_player * (1 + to_come) / 2 + 2


@kernel
def chase_jack(state: State, legal: int) -> int:
    """The cards that win J♦ in this trick, or give us the best chance to."""
    jack, winners = bonus_jack(state), legal & above(state[TOP])
    if not jack or state[TRICK] & QUEEN:
        return 0
    if state[TRICK] & jack:
        return winners
    safe = still_to_play(state) == 0 or not hidden_cards(state) & above(JACK_OF_DIAMONDS)
    return winners & jack if safe else 0


@kernel
def choose_follow(state: State, weights: Weights) -> int:
    legal, hidden, to_come = state[LEGAL], hidden_cards(state), still_to_play(state)
    legal = prefer(legal, ~QUEEN)  # choose_card has already dropped her if she could go
    if state[LED] == ALL_DIAMONDS and (legal & below(state[TOP]) & ~_jack_catchers(state) or not state[TRICK] & QUEEN):
        legal = prefer(prefer(legal, ~bonus_jack(state)), ~_jack_catchers(state))
    if to_come and queen_is_out(state):
        legal = prefer(legal, ~(HIGH_SPADES & above(state[TOP])))
    ducks = legal & below(state[TOP])
    if _trick_looks_clean(state, weights):
        top_spade = has(HIGH_SPADES, highest(legal)) and queen_is_out(state)
        if top_spade or danger(hidden, highest(legal)) > weights.shed_danger:
            return highest(legal)  # shed a high card while it is free
    if ducks:
        return highest(ducks)
    followers = min(count(hidden & state[LED]), to_come - voids_to_come(state, suit_of(state[TOP])))
    if followers and queen_is_out(state) and legal & LOW_SPADES:
        return highest(legal & LOW_SPADES)
    hope = (1.0 - chance_to_win(hidden, lowest(legal), state[PLAYERS] - 1)) * (followers > 0)
    return lowest(legal) if hope > weights.overtake_hope else highest(legal)


@kernel
def _urge_to_discard(state: State, held: int, suit: int, weights: Weights) -> float:
    """For the highest card of `held`: the more tricks it could be made to win, the sooner it goes."""
    hand, hidden, card = own_hand(state), hidden_cards(state), highest(held)
    out = hidden & suit_cards(suit)
    low_guards = count(held & ((1 << lowest(out & (out - 1))) - 1)) if out & (out - 1) else 0
    urge = weights.discard_danger * danger(hidden, card) + weights.discard_suit_floor * danger(hidden, lowest(held))
    urge += weights.discard_per_low_guard * low_guards + weights.discard_per_suit_card * count(held)
    urge += weights.discard_dead_suit * (out == 0) + weights.discard_heart * (suit == HEARTS)
    if has(HIGH_SPADES, card) and hidden & QUEEN:
        urge += weights.discard_top_spade + weights.discard_top_spade_guard * count(hand & LOW_SPADES)
    elif suit == SPADES and (hidden | hand) & QUEEN:
        urge += weights.discard_spade_guard
    if suit == HEARTS and in_a_game(state) and state[WINNER] == game_leader(state):
        urge += _DUMP_ON_LEADER
    return urge


@kernel
def _queen_waits_for_leader(state: State) -> bool:
    """In a game, a well-guarded Q♠ is saved for whoever is winning."""
    if not in_a_game(state) or count(own_hand(state) & LOW_SPADES) < max(
        3, count(hidden_cards(state) & ALL_SPADES) - 1
    ):
        return False
    return game_leader(state) != state[TURN] and game_leader(state) != state[WINNER] and count(own_hand(state)) > 7


@kernel
def choose_discard(state: State, keep_stopper: bool, weights: Weights) -> int:
    legal = state[LEGAL]
    if legal & QUEEN and not would_lose_game(state, QUEEN_OF_SPADES) and not _queen_waits_for_leader(state):
        return QUEEN_OF_SPADES
    legal = prefer(prefer(prefer(legal, ~bonus_jack(state)), ~QUEEN), ~_jack_catchers(state))
    hearts = legal & ALL_HEARTS
    if hearts and would_lose_game(state, lowest(hearts)):
        legal = prefer(legal, ~ALL_HEARTS)
    elif hearts and keep_stopper:
        legal = prefer(legal, ~(1 << highest(hearts)))
    best, best_urge = lowest(legal), _NEVER
    for suit in range(4):
        held = legal & suit_cards(suit)
        urge = _urge_to_discard(state, held, suit, weights) if held else _NEVER
        if urge > best_urge:
            best, best_urge = highest(held), urge
    return best
