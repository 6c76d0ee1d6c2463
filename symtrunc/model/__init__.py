"""Declarations: families, problems and problem files."""
