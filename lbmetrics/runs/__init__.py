"""One run: scoring, storing, selecting and checking it."""
