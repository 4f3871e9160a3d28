"""A benchmark is one declaration. This made-up one needs nothing outside this file."""

from typing import ClassVar

import pytest
from support import cards_in, cli, write_lines

import lbmetrics as lb
from lbmetrics.base import values
from lbmetrics.metrics.lists import F1
from lbmetrics.metrics.token_f1 import TokenF1
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task


class Riddles(Benchmark):
    name, title = "riddles", "Made-up riddles"
    tasks = (Task("who", TokenF1(), "Words", "Who am I"), Task("which", F1, "Lists", "Which ones"))
    labels: ClassVar = {"length": values.lower_case}
    lengths = ("tiny", "huge")


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "_BUILT_IN", dict(catalogue._BUILT_IN))
    monkeypatch.setitem(catalogue.BENCHMARKS, "riddles", None)
    catalogue.add_benchmark(Riddles())
    for name, reply in (("good", "clock"), ("bad", "river")):
        rows = [
            {"id": n, "prediction": reply, "answer": "clock", "length": size} for n, size in enumerate(("Tiny", "Huge"))
        ]
        write_lines(tmp_path / name / "who.jsonl", rows)
        write_lines(tmp_path / name / "which.jsonl", [{"id": 9, "prediction": "a", "answer": ["a"], "length": "tiny"}])
    return tmp_path


def test_it_is_scored_rendered_saved_and_compared(runs):
    report = lb.evaluate(runs / "bad")
    assert (report.benchmark, report.official()) == ("riddles", {"overall": 33.33, "who": 0, "which": 100})
    assert all("Who am I" in report.render(format) for format in ("table", "markdown", "latex", "html"))
    assert len(cards_in(report.render("html"))) == 3
    assert lb.Report.from_json(report.to_json()) == report
    assert [point.name for point in lb.analysis.length_curve(report)] == ["tiny", "huge"]
    (pair,) = cli("compare", runs / "good", runs / "bad", "--benchmark", "riddles", "--format", "json").json["pairs"]
    assert (pair["wins"], pair["ties"]) == (2, 1)
    assert lb.score("who", "a clock", "clock") == 1
