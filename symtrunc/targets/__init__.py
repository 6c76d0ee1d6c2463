"""Syntax: one module for each language that a kernel is printed in."""
