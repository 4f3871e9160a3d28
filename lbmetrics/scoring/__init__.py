"""Scorers, their registry, and the one routine that scores a chunk of rows."""
