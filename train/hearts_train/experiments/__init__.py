"""Many runs: recipes, sweeps, comparisons and exploiters."""
