"""Estimating a whole benchmark from a small subset of its items."""

from lbmetrics.mini.estimation import estimate, filter_dataset
from lbmetrics.mini.fitting import fit
from lbmetrics.mini.score_table import ScoreTable
from lbmetrics.mini.subset import Subset, load_published

__all__ = ["ScoreTable", "Subset", "estimate", "filter_dataset", "fit", "load_published"]
