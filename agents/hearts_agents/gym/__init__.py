"""One seat against agents, for single-agent libraries: Gymnasium's env and vector env, and an SB3 VecEnv."""
