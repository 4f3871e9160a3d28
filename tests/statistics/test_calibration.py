"""By simulation: intervals cover, and equal systems are rarely called different."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import pro_row, v1_row

import lbmetrics as lb
from lbmetrics.rows.averages import Bootstrap, figures, holm, t_quantile

TRIALS = 1000

pytestmark = pytest.mark.slow


def pro_run(questions, repeats=1):
    return lb.evaluate([pro_row(n, bon_idx=repeat + 1) for n in range(questions) for repeat in range(repeats)])


def with_scores(report, scores):
    run = report._run
    return lb.Report(replace(run, table=replace(run.table, score=np.ravel(scores).astype(float))))


def overall(report, seed):
    return next(figures(report._run.averages[:1], Bootstrap(seed)))


@pytest.mark.parametrize("kind", ["right or wrong", "skewed", "repeats are copies", "repeats vary"])
def test_coverage_and_false_alarms_with_60_questions(kind):
    random, run = np.random.default_rng(0), pro_run(60, 3 if "repeats" in kind else 1)

    def draw(ease):
        if kind == "skewed":
            return random.beta(3 * ease, 3 * (1 - ease))
        tries = random.random((60, 3 if kind == "repeats vary" else 1)) < ease[:, None]
        return np.repeat(tries, 3, axis=1) if kind == "repeats are copies" else tries

    covered = gap_covered = alarms = 0
    for seed in range(TRIALS):
        ease = random.beta(2.1, 0.9, 60).clip(1e-6, 1 - 1e-6)  # its mean is 0.7
        a, b = with_scores(run, draw(ease)), with_scores(run, draw(ease))
        figure, (pair,) = overall(a, seed), lb.compare({"a": a, "b": b}, seed=seed).pairs
        covered += figure.low <= 0.7 <= figure.high
        gap_covered += pair.low <= 0 <= pair.high
        alarms += pair.p_value < 0.05
    assert 0.93 <= covered / TRIALS <= 0.97
    assert 0.93 <= gap_covered / TRIALS <= 0.97
    assert 0.03 <= alarms / TRIALS <= 0.07


def test_coverage_of_v1s_average_of_unequal_datasets():
    sizes, rates = {"qasper": 20, "narrativeqa": 150, "lcc": 40}, {"qasper": 0.3, "narrativeqa": 0.5, "lcc": 0.6}
    run = lb.evaluate([v1_row(dataset=name, length=n) for name, size in sizes.items() for n in range(size)])
    random, rate = np.random.default_rng(0), np.repeat(list(rates.values()), list(sizes.values()))
    found = [overall(with_scores(run, random.random(len(rate)) < rate), seed) for seed in range(TRIALS)]
    assert 0.93 <= np.mean([figure.low <= 0.5 <= figure.high for figure in found]) <= 0.97


@pytest.mark.parametrize("size", [300, 3000])
def test_agreement_with_scipy(size):
    (a, b), run = np.random.default_rng(1).beta(2, 1, (2, size)), pro_run(size)
    (pair,) = lb.compare({"a": with_scores(run, a), "b": with_scores(run, b)}).pairs
    assert pair.p_value == pytest.approx(stats.ttest_rel(a, b).pvalue, rel=1e-9)
    low, high = stats.bootstrap(
        [a - b], np.mean, method="percentile", n_resamples=4000, random_state=0
    ).confidence_interval
    assert (pair.low, pair.high) == pytest.approx((low, high), abs=0.06 * (high - low))


def test_the_seed_decides_the_interval():
    run = with_scores(pro_run(50), np.random.default_rng(0).random(50))
    assert overall(run, 0) == overall(run, 0) != overall(run, 1)


def test_the_language_gap_is_welchs_test():
    scores = np.random.default_rng(2).random(70)
    run = lb.evaluate([pro_row(n, language="en" if n < 30 else "zh") for n in range(70)])
    gap, expected = (
        lb.analysis.language_gap(with_scores(run, scores)),
        stats.ttest_ind(scores[:30], scores[30:], equal_var=False),
    )
    assert gap.p_value == pytest.approx(expected.pvalue)
    assert (gap.low, gap.high) == pytest.approx(expected.confidence_interval(), abs=0.015)


def test_small_parts():
    assert [t_quantile(n) for n in (1, 3, 59)] == pytest.approx([12.7062, 3.1824, 2.0010], abs=1e-4)
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert pro_run(60).figures[0].low == pytest.approx(stats.binomtest(60, 60).proportion_ci().low)
    assert pro_run(1).figures[0].low is None


@pytest.mark.parametrize("few", [1, 2])
def test_a_tiny_dataset_cannot_make_a_difference_certain(few):
    run = lb.evaluate([v1_row(dataset="2wikimqa" if n < few else "hotpotqa", length=n) for n in range(21)])
    a, b = (with_scores(run, [n in right for n in range(21)]) for right in ([*range(few), 5], [6]))
    (pair,) = lb.compare({"a": a, "b": b}).pairs
    assert pair.low < 0 < pair.difference == 0.5
    assert pair.p_value > 0.05


def test_two_wins_of_two_are_not_certain():
    (pair,) = lb.compare({"a": pro_run(2), "b": with_scores(pro_run(2), [0, 0])}).pairs
    assert (pair.low < 0, pair.high, pair.p_value) == (True, 1, 0.5)
