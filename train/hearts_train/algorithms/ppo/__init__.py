"""PPO. Its critic and its belief targets are the only code that turns hidden cards into inputs or targets."""
