"""Rules that settle d-testability. Each returns a verdict that it has proved, or declines with None."""
