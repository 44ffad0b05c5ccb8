"""Until the trainer has switched to `agent.check_rules`."""

from hearts_agents.search.search import Search as NetworkSearch

NetworkSearch.network = property(lambda search: search.prior)  # type: ignore[attr-defined]
