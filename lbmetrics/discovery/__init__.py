"""Which files there are, and which of them make a run."""
