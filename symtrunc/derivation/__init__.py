"""Exact mathematics: b, the sups, and the boundary."""
