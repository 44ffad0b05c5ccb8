"""The `expert` and `shooter` bots: named tactics, with thresholds tuned by self-play."""

from hearts_agents.bots.expert.bot import ExpertBot, ShooterBot

__all__ = ["ExpertBot", "ShooterBot"]
