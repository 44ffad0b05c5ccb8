"""Collecting hands: the learner plays itself and its league, and each hand is given its rewards."""
