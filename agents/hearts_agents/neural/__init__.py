"""Neural players: network inputs, networks, checkpoints, and the agents that use them."""
