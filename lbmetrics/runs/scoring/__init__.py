"""Scoring a run's files, in this process or in others."""
