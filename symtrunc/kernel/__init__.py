"""Floating point, in no language yet."""
