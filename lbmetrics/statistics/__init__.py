"""Scored rows as columns, the averages over them, and the intervals and tests of those averages."""
