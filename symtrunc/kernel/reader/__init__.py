"""Read the source of a routine into nodes. The subset of Python is described in `routine`."""
