"""Until the table and the commands import hearts_agents.advice."""

from hearts_agents.advice import *  # noqa: F403
