"""Posterior risk, Bayes regions and d-testability."""
