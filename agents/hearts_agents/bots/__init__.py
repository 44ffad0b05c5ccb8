"""Scripted bots: compiled, batched, and free of torch."""
