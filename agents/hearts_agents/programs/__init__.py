"""Any program as a player, over JSON lines on its standard input and output. docs/programs.md has the protocol."""
