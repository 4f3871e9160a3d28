"""A table of runs, as papers print it."""
