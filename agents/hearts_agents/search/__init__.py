"""Searches: sample the hidden cards, try each card, and play the hands out."""
