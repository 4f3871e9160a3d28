"""Estimating a whole benchmark from a small subset of its items."""

from lbmetrics.mini.estimation import estimate, filter_dataset
from lbmetrics.mini.items import ScoreTable
from lbmetrics.mini.subset import Subset, fit, load_published

__all__ = ["ScoreTable", "Subset", "estimate", "filter_dataset", "fit", "load_published"]
