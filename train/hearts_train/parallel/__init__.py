"""Threads, ranks and signals."""
