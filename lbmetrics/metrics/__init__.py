"""Metrics. Each compares one reply with its references, and knows nothing of tasks or files."""
