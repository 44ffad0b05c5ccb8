"""What exists only in training. This is the only code that turns hidden cards into inputs or targets."""
