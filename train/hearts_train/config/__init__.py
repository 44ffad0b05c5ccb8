"""A run's settings: their groups, how they are resolved, and how they are typed and stored."""
