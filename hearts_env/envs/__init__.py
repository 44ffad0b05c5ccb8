"""The RL interfaces: the AEC, parallel and batched envs, with their rewards and their answer to illegal moves."""
