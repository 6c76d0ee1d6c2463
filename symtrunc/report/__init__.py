"""LaTeX, terminal text and plots."""
