"""Measuring agents on duplicate deals. docs/evaluation.md gives the method."""
