"""Subsets and their estimates in every format."""

from __future__ import annotations

from dataclasses import asdict

from lbmetrics.mini.estimation import Estimates
from lbmetrics.mini.subset import Subset
from lbmetrics.rendering.tables import MISSING, Document, Grid, interval, percent, render
from lbmetrics.reports.figures import OVERALL


def render_subset(subset: Subset, format: str) -> str:
    found = {f"{subset.method}, held out": subset.held_out, "stratified random": subset.stratified_random}
    known = {name: accuracy for name, accuracy in found.items() if accuracy}
    rows = [
        (name, percent(own.mean_absolute_error), MISSING if own.spearman is None else f"{own.spearman:.4f}")
        for name, own in known.items()
    ]
    title = (
        f"{len(subset.items):,} of {sum(subset.dataset_sizes.values()):,} items, fitted on {len(subset.models)} models"
    )
    document = Document(title, [Grid(("Method", "Mean absolute error, points", "Spearman"), rows)])
    records = [{"method": name, **asdict(own)} for name, own in known.items()]
    return render(format, lambda: [document], lambda: {"items": subset.items, "accuracy": records}, lambda: records)


def render_estimates(estimates: Estimates, format: str) -> str:
    models = estimates.models
    overall = [(name, percent(e.estimate), interval(e.low, e.high), percent(e.direct)) for name, e in models.items()]
    parts = [(name, category, part) for name, e in models.items() for category, part in e.categories.items()]
    by_category = [(name, category, percent(p.estimate), interval(p.low, p.high)) for name, category, p in parts]
    grids = [
        Grid(("Model", "Estimate", "95% interval", "Direct"), overall),
        Grid(("Model", "Category", "Estimate", "95% interval"), by_category, 2),
    ]
    return render(
        format,
        documents=lambda: [
            Document("Estimates for the whole benchmark", grids, ["Direct is the subset's own average."])
        ],
        record=lambda: {
            "models": {name: asdict(found) for name, found in models.items()},
            "warnings": list(map(asdict, estimates.warnings)),
        },
        records=lambda: (
            {"model": name, "category": category, "estimate": part.estimate, "low": part.low, "high": part.high}
            for name, category, part in (*((name, OVERALL, found) for name, found in models.items()), *parts)
        ),
    )
