"""Training for Hearts agents."""
