"""What is kept of training: run folders, checkpoints, metrics, curves, sweeps and their comparison."""
