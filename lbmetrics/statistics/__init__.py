"""Uncertainty: intervals, paired tests and the analyses built on them."""
