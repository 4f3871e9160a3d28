"""How well 237 items estimate LongBench v1, on MiniLongBench's data.

Usage: python benchmarks/subsets.py DATA, where DATA holds mini/scores.csv, split.json, embeddings.csv and published/.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from lbmetrics import mini
from lbmetrics.mini.items import target_weights
from lbmetrics.mini.subset import accuracy, stratified_random

SIZE, SPLITS = 237, 50


def measured(subset, test, field="estimate"):
    """Mean absolute error, Spearman, and the coverage of the overall and the category intervals."""
    truth = {name: weights @ test.scores for name, weights in target_weights(test.datasets).items()}
    found = list(mini.estimate(subset, test).models.values())
    own = accuracy(np.array([getattr(model, field) for model in found]), truth["overall"])
    if not subset.half_widths:
        return own.mean_absolute_error, own.spearman
    overall = [model.low <= value <= model.high for model, value in zip(found, truth["overall"], strict=True)]
    parts = [p.low <= truth[name][n] <= p.high for n, model in enumerate(found) for name, p in model.categories.items()]
    return own.mean_absolute_error, own.spearman, np.mean(overall), np.mean(parts)


def baseline(test, seed):
    found = stratified_random(test.scores, test.datasets, target_weights(test.datasets)["overall"], SIZE, seed)
    return found.mean_absolute_error, found.spearman


def show(name, figures):
    error, spearman, *coverage = figures
    print(f"{name:44} {100 * error:6.2f} {spearman:9.4f}", *(f"{share:9.1%}" for share in coverage), flush=True)


def main(folder):
    table, split = mini.ScoreTable.read(folder / "scores.csv"), json.loads((folder / "split.json").read_text())
    train, test = table.select(split["train"]), table.select(split["test"])
    print(f"{'The split of the paper':44}  error  Spearman  coverage  (categories)")
    published = mini.load_published(folder / "published")
    show("  Published subset, direct", measured(published, test, "direct"))
    show("  Published subset and parameters", measured(published, test))
    for name, embeddings in (("with embeddings", folder / "embeddings.csv"), ("without", None)):
        fits = (mini.fit(train, SIZE, method="paper", seed=seed, embeddings=embeddings) for seed in range(3))
        show(f"  Paper's method, {name}, 3 seeds", np.mean([measured(subset, test) for subset in fits], axis=0))
    show("  Stratified random", baseline(test, 0))
    started = time.perf_counter()
    subset = mini.fit(train, SIZE)
    seconds = time.perf_counter() - started
    show("  Default", measured(subset, test))
    print(f"  The default fit took {seconds:.1f} s, and is repeatable: {mini.fit(train, SIZE) == subset}")

    ours, random, unseen = [], [], []
    for seed in range(SPLITS):
        models = np.random.default_rng(seed).permutation(table.models).tolist()
        subset, test = mini.fit(table.select(models[:20]), SIZE, seed=seed), table.select(models[20:])
        ours.append(measured(subset, test))
        random.append(baseline(test, seed))
        unseen.append(measured(subset, test.select([name for name in test.models if name in split["test"]])))
    print(f"{SPLITS} random splits")
    show("  Stratified random", np.mean(random, axis=0))
    show("  Default", np.mean(ours, axis=0))
    show("  Default, on models not used to tune it", np.mean(unseen, axis=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "mini")
