"""Hearts in TextArena. Importing this registers "Hearts-v0" there. It needs the `textarena` extra."""

import dataclasses
from typing import Any

from hearts_agents.loading import AgentLike, load
from hearts_env.cards import card_name
from hearts_env.errors import HeartsError, IllegalMoveError, one_of, whole_number
from hearts_env.game import Game
from hearts_env.rules import RulesLike, as_rules
from hearts_env.text import prompt, read_reply
from hearts_env.view import SeatView

try:
    import textarena as ta
except ImportError as error:
    raise HeartsError("TextArena is not installed. Install the extra: pip install '.[textarena]'") from error

__all__ = ["HeartsArena", "to_agent"]


class HeartsArena(ta.Env):  # type: ignore[misc]
    """A seat may repeat an illegal reply `error_allowance` times in a row. The next one forfeits the episode."""

    def __init__(self, rules: RulesLike = "standard", episode: str = "hand", error_allowance: int = 1) -> None:
        self._rules, self._whole_games = as_rules(rules), one_of("episode", episode, ("hand", "game")) == "game"
        self._error_allowance = whole_number("error_allowance", error_allowance, 0)
        self._game: Game | None = None

    @property
    def game(self) -> Game:
        """With the hidden cards: for display and analysis, never for an agent."""
        if self._game is None:
            raise HeartsError("Call reset() first.")
        return self._game

    def reset(self, num_players: int, seed: int | None = None) -> None:
        rules = dataclasses.replace(self._rules, players=num_players)
        # TextArena's envs are made anew for each episode, so the seed picks a single hand's place in the pass cycle.
        self._game = Game(rules, seed)
        if not self._whole_games:
            turn = sum(self._game.hands[0]) if seed is None else seed
            self._game = Game(rules, seed, pass_direction=rules.pass_cycle[turn % len(rules.pass_cycle)])
        # The state gets no seed, with which it would reseed Python's global generator.
        self.state = ta.FFAMultiPlayerState(rules.players, error_allowance=self._error_allowance)
        self.state.reset(game_state={}, player_prompt_function=lambda player_id, game_state: rules.explain())
        self.hand_ends: list[Game] = []
        for info in self.state.game_info.values():
            info["illegal_replies"] = 0
        self._give_turn()

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        game, seat = self.game, self.game.turn
        if self.state.done:
            raise HeartsError("The episode is over: call reset().")
        try:
            cards = read_reply(action, game.view())
        except IllegalMoveError as error:
            return self._object_to(seat, action, str(error))
        self._note(seat, action)
        for card in cards:
            game.play(card)
        if game.hand_over:
            self.hand_ends.append(game.clone())
            if self._whole_games and not game.over:
                game.next_hand()
            else:
                self._finish(game.scores)
        stepped = self.state.step(rotate_player=False)
        self._give_turn()
        return stepped

    def get_board_str(self) -> str:
        """For TextArena's render wrapper. It shows every hand."""
        return str(self.game)

    def _note(self, seat: int, reply: str) -> None:
        """Only its writer sees a reply, since its reasoning names hidden cards."""
        self.state.add_observation(reply, ta.ObservationType.PLAYER_ACTION, from_id=seat, to_id=seat)

    def _give_turn(self, preface: str = "") -> None:
        self.state.current_player_id = seat = self.game.turn
        _, _, position = prompt(self.game.view()).partition("\n\n")
        self.state.add_observation(preface + position, ta.ObservationType.GAME_BOARD, to_id=seat)

    def _object_to(self, seat: int, reply: str, reason: str) -> tuple[bool, dict[str, Any]]:
        self._note(seat, reply)
        self.state.game_info[seat]["illegal_replies"] += 1
        if self.state.set_invalid_move(reason):
            seats = range(self.state.num_players)
            rewards = {other: -1.0 if other == seat else 1 / (len(seats) - 1) for other in seats}
            # The reason stays with its seat: it lists the legal cards.
            self.state.set_game_outcome(rewards, f"Player {seat} forfeits by an illegal reply.")
        stepped = self.state.step(rotate_player=False)
        self._give_turn(f"{reason} Try again.\n")
        return stepped

    def _finish(self, scores: tuple[int, ...]) -> None:
        """By place, from 1 down to -1, as TextArena's games for several players pay."""
        ahead_of = [sum((other > own) - (other < own) for other in scores) for own in scores]
        rewards = {seat: count / (len(scores) - 1) for seat, count in enumerate(ahead_of)}
        self.state.set_game_outcome(rewards, f"The scores are {', '.join(map(str, scores))}, and the lowest wins.")
        for seat, score in enumerate(scores):
            self.state.game_info[seat]["score"] = score


class _OurAgent(ta.Agent):  # type: ignore[misc]
    def __init__(self, agent: AgentLike, env: Any, seed: int | None) -> None:
        self._agent, self._env = load(agent, seed), env
        self._game: Game | None = None
        self._players: dict[int, tuple[Any, int]] = {}  # by seat, with the hands whose end it has been told

    def __call__(self, observation: str) -> str:
        if self._env.game is not self._game:
            self._game, self._players = self._env.game, {}
        view: SeatView = self._env.game.view()
        player, told = self._players.get(view.seat) or (self._agent.seated(), 0)
        for ended in self._env.hand_ends[told:]:
            player.end_hand(ended.view(view.seat))
        self._players[view.seat] = player, len(self._env.hand_ends)
        return f"[{card_name(player.act(view))}]"

    def close(self) -> None:
        self._agent.close()


def to_agent(agent: AgentLike, env: Any, seed: int | None = None) -> Any:
    """One of our agents as a `textarena.Agent` for any seats of `env`. It gets the view of the seat on turn."""
    return _OurAgent(agent, env, seed)


# The prompt holds all that a seat knows, so the default wrapper shows only the newest.
ta.register("Hearts-v0", HeartsArena, [ta.wrappers.GameBoardObservationWrapper])
ta.register("Hearts-v0-raw", HeartsArena)
