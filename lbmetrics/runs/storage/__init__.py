"""Runs on disk: saved reports, the cache, and published summaries."""
