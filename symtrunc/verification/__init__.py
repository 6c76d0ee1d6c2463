"""Checks in mpmath that start from the declaration alone."""
