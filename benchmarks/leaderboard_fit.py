"""Fit and check the constants of the estimate of Pro's overall score without the embedder.

Usage: python benchmarks/leaderboard_fit.py DATA, where DATA holds pro/published, the leaderboard's summaries.
It prints the constants for lbmetrics/suites/pro_sheet.py, and fails if those that are there differ.
"""

import sys
from pathlib import Path

import numpy as np

from lbmetrics.analysis import load_leaderboard
from lbmetrics.suites import pro_sheet
from lbmetrics.suites.pro import SUMMARY_GROUP


def fitted(folder):
    """The constants, and the overall score's errors when each model, with both its modes, is left out in turn."""
    entries, share = load_leaderboard(folder), pro_sheet.SUMMARY_SHARE
    models, t4 = np.array([e.model for e in entries]), np.array([e.primary_tasks[SUMMARY_GROUP] for e in entries])
    others = (np.array([e.overall for e in entries]) - share * t4) / (1 - share)
    errors = np.empty(len(entries))
    for model in set(models):
        left_out = models == model
        curve = np.polyfit(others[~left_out], t4[~left_out], 2)
        errors[left_out] = share * abs(np.polyval(curve, others[left_out]) - t4[left_out])
    constants = {
        "CURVE": np.polyfit(others, t4, 2),
        "OTHERS_RANGE": (others.min(), others.max()),
        "SUMMARY_RANGE": (t4.min(), t4.max()),
        "MARGIN": np.percentile(errors, 95),
    }
    return {name: np.round(value, 4).tolist() for name, value in constants.items()}, errors


if __name__ == "__main__":
    constants, errors = fitted(Path(sys.argv[1]) / "pro" / "published")
    print(*(f"{name} = {value}" for name, value in constants.items()), sep="\n")
    print(f"Points off in {len(errors)} summaries: mean {100 * errors.mean():.2f}, largest {100 * errors.max():.2f}")
    if not all(np.allclose(getattr(pro_sheet, name), value) for name, value in constants.items()):
        sys.exit("The package holds other constants.")
