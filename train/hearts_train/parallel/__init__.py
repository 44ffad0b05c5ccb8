"""Ranks, helper processes, threads and signals."""
