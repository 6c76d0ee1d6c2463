"""One module for each language that a test can be exported to."""
