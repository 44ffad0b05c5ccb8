"""One hand played in OpenSpiel and in our engine side by side."""

import functools

import pyspiel

from hearts_env import Game, Rules

FLAGS = (
    "pass_cards",
    "no_pts_on_first_trick",
    "can_lead_any_club",
    "jd_bonus",
    "avoid_all_tricks_bonus",
    "qs_breaks_hearts",
    "must_break_hearts",
    "can_lead_hearts_instead_of_qs",
)
THEIRS = [4 * (card % 13) + card // 13 for card in range(52)]
OURS = [THEIRS.index(action) for action in range(52)]


@functools.cache
def both_rules(**flags):
    return pyspiel.load_game("hearts", flags), Rules(
        points_on_first_trick=not flags["no_pts_on_first_trick"],
        open_with_any_club=flags["can_lead_any_club"],
        jack_bonus=flags["jd_bonus"],
        no_trick_bonus=flags["avoid_all_tricks_bonus"],
        queen_breaks_hearts=flags["qs_breaks_hearts"],
        must_break_hearts=flags["must_break_hearts"],
        hearts_instead_of_queen=flags["can_lead_hearts_instead_of_qs"],
    )


def compare_hand(flags, hands, choose, rng):
    """Assert that turns, legal cards and scores agree. Returns the most penalty points that one seat took."""
    their_game, rules = both_rules(**flags)
    direction = rng.randrange(4) if flags["pass_cards"] else 0
    game = Game(rules, 0, deal=hands, pass_direction=("hold", "left", "across", "right")[direction])
    state = their_game.new_initial_state()
    state.apply_action(direction)
    for round_of_cards in zip(*hands, strict=True):
        for card in round_of_cards:
            state.apply_action(THEIRS[card])
    passes = 12 if direction else 0
    while not state.is_terminal():
        legal = game.legal
        assert (game.turn, list(legal)) == (state.current_player(), sorted(OURS[a] for a in state.legal_actions()))
        card = choose(game.turn, legal, passes > 0)
        passes -= 1
        game.play(card)
        state.apply_action(THEIRS[card])
    assert [26 - value for value in state.returns()] == list(game.hand_points)
    return 26 if game.moon_shooter is not None else max(game.view().points)
