"""Measures beyond one match: where an agent loses its points, its rating on fixed positions, and the named suites."""
