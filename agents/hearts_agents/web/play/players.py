"""The players of the agents that remember, for one game at the table."""

from hearts_agents.agent import LoadedAgent
from hearts_agents.web.play.table_game import TableGame
from hearts_env.game import Game


class Players:
    """After an undo or a restart they are made afresh, and are told the earlier hands again."""

    def __init__(self) -> None:
        self._seated: dict[int, tuple[LoadedAgent, LoadedAgent]] = {}  # each seat's agent, and its player

    def at(self, table_game: TableGame, seat: int, agent: LoadedAgent) -> LoadedAgent:
        if not agent.remembers:
            self._seated.pop(seat, None)
            return agent
        if seat not in self._seated or self._seated[seat][0] is not agent:
            player = agent.seated()
            for hand in table_game.earlier_hands:
                player.end_hand(hand.view(seat))
            self._seated[seat] = agent, player
        return self._seated[seat][1]

    def end_hand(self, game: Game) -> None:
        for seat, (_, player) in self._seated.items():
            player.end_hand(game.view(seat))
