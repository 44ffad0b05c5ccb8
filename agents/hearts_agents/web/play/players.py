"""The players of the agents that remember, for one game at the table."""

from hearts_agents.agent import Agent, remembers, seat_player, tell_hand_ended
from hearts_agents.web.play.table_game import TableGame
from hearts_env.game import Game


class Players:
    """After an undo or a restart they are made afresh, and are told the earlier hands again."""

    def __init__(self) -> None:
        self._seated: dict[int, tuple[str, Agent]] = {}

    def at(self, table_game: TableGame, seat: int, agent: Agent, name: str) -> Agent:
        if not remembers(agent):
            self._seated.pop(seat, None)
            return agent
        if seat not in self._seated or self._seated[seat][0] != name:
            player = seat_player(agent, name)
            for hand in table_game.earlier_hands:
                tell_hand_ended(player, hand.view(seat), name)
            self._seated[seat] = name, player
        return self._seated[seat][1]

    def end_hand(self, game: Game) -> None:
        for seat, (name, player) in self._seated.items():
            tell_hand_ended(player, game.view(seat), name)
