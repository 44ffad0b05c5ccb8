"""Drawing what the arena measured: text, CSV, HTML and plots."""
