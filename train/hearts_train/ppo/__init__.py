"""Learning from collected hands by PPO. `update.py` shows a whole update."""
