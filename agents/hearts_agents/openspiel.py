"""Our agents as OpenSpiel bots, and OpenSpiel bots as our agents. It needs the `openspiel` extra."""

from typing import Any

from hearts_agents.agent import LoadedAgent
from hearts_agents.bots.openspiel import from_bot, pyspiel
from hearts_agents.loading import AgentLike, load
from hearts_env.records.openspiel import ACTION_OF_CARD, from_openspiel, rules_of_openspiel

__all__ = ["from_bot", "to_bot"]


class _AgentAsBot(pyspiel.Bot):  # type: ignore[misc]
    def __init__(self, agent: LoadedAgent) -> None:
        super().__init__()
        self._agent, self._player = agent, agent.seated()

    def step(self, state: Any) -> int:
        rules = rules_of_openspiel(state.get_game().get_parameters())
        view = from_openspiel(state.history(), rules, unfinished=True).replay().view()
        return ACTION_OF_CARD[self._player.act(view)]

    def restart_at(self, state: Any) -> None:
        self.restart()

    def restart(self) -> None:
        self._player = self._agent.seated()


def to_bot(agent: AgentLike, seed: int | None = None) -> Any:
    """A `pyspiel.Bot` for any seat of OpenSpiel's Hearts. The agent still sees only its SeatView."""
    return _AgentAsBot(load(agent, seed))
