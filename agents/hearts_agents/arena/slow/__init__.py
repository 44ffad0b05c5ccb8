"""Slow and costly agents: many decisions in flight, and a journal of the answers."""
