"""Showing a game with all its hands, as text or as a picture."""
