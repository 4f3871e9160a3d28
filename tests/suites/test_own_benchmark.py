"""A user's own benchmark, and their own tasks and metrics."""

import dataclasses
import functools
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest
from support import cards_in, cli, needs, pro_row, v1_row, warnings_of, write_lines

import lbmetrics as lb
from lbmetrics.suites import catalogue

pytestmark = pytest.mark.usefixtures("registry")
FIELDS = {"prediction": "said", "answer": "truth"}


DATASETS = (("Paris", "qasper"), ("Rome", "trec"))


def declared(**changes):
    tasks = {"who": "token_f1", "odd": lambda reply, gold: len(reply) % 2}
    return lb.Benchmark(**{"name": "mine", "tasks": tasks, "fields": FIELDS, "breakdowns": ("source",), **changes})


@pytest.fixture
def runs(tmp_path):
    for name, reply in (("good", "clock"), ("bad", "river")):
        rows = [
            {"id": n, "said": text, "truth": "clock", "source": source, "language": "French"}
            for n, (text, source) in enumerate([("clock", "web"), (reply, "web"), (reply, "book")])
        ]
        write_lines(tmp_path / "runs" / name / "who.jsonl", rows)
        write_lines(tmp_path / "runs" / name / "odd.jsonl", [{**rows[0], "id": 9}])
    return tmp_path / "runs"


def test_every_command(runs, tmp_path):
    lb.register_benchmark(declared(title="My riddles", sizes={"who": 3, "odd": 1}))
    report = lb.evaluate(runs / "bad")
    assert (report.benchmark, report.overall, report.warnings) == ("mine", pytest.approx(2 / 3), ())
    assert {name: figure.score for name, figure in report.breakdown("source").items()} == {"web": 0.75, "book": 0}
    assert all("My riddles" in report.render(format) for format in ("table", "markdown", "latex", "html"))
    assert {card["labels"]["source"][0] for card in cards_in(report.render("html"))} == {"web", "book"}
    assert lb.table(runs, by="source").scores["bad"] == {"web": 0.75, "book": 0}
    assert cli("table", runs, "--mean", "questions", "--format", "json").json["runs"]["bad"]["average"] == 0.5
    assert cli("compare", runs, "--format", "json").json["pairs"][0]["losses"] == 2
    assert list(lb.diagnose(runs / "bad").causes) == ["wrong"]
    assert lb.audit(runs / "bad", {"who": 33.33, "odd": 100}).explained
    assert lb.explain_row(runs / "bad" / "who.jsonl", 2).missed == ("clock",)
    assert lb.score("mine/who", "a clock", "clock") == lb.score("odd", "abc", "x") == 1
    assert "odd" in cli("tasks", "--benchmark", "mine").out
    for command in (["analyze"], ["score", "--format", "official"], ["table", "--cache", tmp_path / "cache"]):
        assert cli(command[0], runs / "bad", *command[1:]).code == 0


def test_its_columns_are_kept(runs):
    needs("pandas")
    lb.register_benchmark(declared(breakdowns=("source", "language")))
    frame = lb.evaluate(runs / "bad", where="language=French").to_pandas(rows=True)
    assert (sorted(frame.source), set(frame.language)) == (["book", "web", "web", "web"], {"French"})


def test_workers_give_the_same_report(runs):
    lb.register_benchmark(declared())
    with ProcessPoolExecutor(2) as pool:
        assert (
            lb.evaluate(runs / "bad", executor=pool) == lb.evaluate(runs / "bad", jobs=2) == lb.evaluate(runs / "bad")
        )
        assert lb.evaluate(runs / "bad" / "who.jsonl", executor=pool).overall == 1 / 3


def test_a_saved_report_opens_where_nothing_is_registered(runs, tmp_path, monkeypatch):
    lb.register_benchmark(declared(mean="questions"))
    reports = lb.evaluate_runs(runs)
    for name, report in reports.items():
        report.save(tmp_path / f"{name}.json")
    text, pickled = reports["bad"].to_json(), pickle.dumps(reports["bad"])
    monkeypatch.setattr(catalogue, "_registry", catalogue._Registry())
    assert lb.Report.load(tmp_path / "bad.json").to_json() == pickle.loads(pickled).to_json() == text
    assert lb.evaluate(tmp_path / "bad.json", where="source=web").overall == 2 / 3
    assert lb.table([tmp_path / "bad.json", tmp_path / "good.json"]).averages == {"bad": 0.5, "good": 1}
    assert cli("compare", tmp_path / "bad.json", tmp_path / "good.json", "--html", tmp_path / "page.html").code == 0


def test_runs_of_two_declarations_are_not_compared(runs):
    lb.register_benchmark(declared())
    before = lb.evaluate(runs / "bad")
    with pytest.raises(lb.InputError, match="replace=True"):
        lb.register_benchmark(declared())
    lb.register_benchmark(declared(tasks={"who": "contains", "odd": "contains"}), replace=True)
    with pytest.raises(lb.InputError, match="different signatures"):
        lb.compare({"a": before, "b": lb.evaluate(runs / "good")})


def test_an_entry_point(runs, tmp_path):
    tasks = {"who": "token_f1", "odd": "contains"}
    (tmp_path / "plugin.py").write_text(
        f"import lbmetrics as lb\nMINE = lb.Benchmark('mine', {tasks}, fields={FIELDS})"
    )
    (info := tmp_path / "plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[lbmetrics.benchmarks]\nmine = plugin:MINE\nbroken = plugin:ABSENT\n")

    def run(*arguments):
        command = [sys.executable, "-m", "lbmetrics", *map(str, arguments)]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
        return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)

    assert json.loads(run("table", runs, "--jobs", 2, "--format", "json").stdout)["runs"]["good"]["average"] == 1
    assert "plugin:ABSENT did not load" in run("score", runs, "--benchmark", "broken").stderr


@pytest.mark.parametrize(
    ("changes", "cure"),
    [
        ({"name": "my/own"}, "Use letters"),
        ({"name": "V1"}, "built-in"),
        ({"name": "custom"}, "built-in"),
        ({"tasks": {}}, "Give a dict"),
        ({"tasks": ["who"]}, "Give a dict"),
        ({"tasks": {"who": "token-f1"}}, "Did you mean token_f1"),
        ({"tasks": {"who": "f1", "WHO": "f1"}}, "Rename one"),
        ({"tasks": {"a/b": "f1"}}, "without '/'"),
        ({"tasks": {"who": lambda reply: 1}}, "take a reply and a list"),
        ({"title": 7}, "Give some text"),
        ({"sizes": {"whom": 3}}, "Did you mean who"),
        ({"sizes": {"who": 0}}, "from 1 up"),
        ({"fields": {"reply": "said"}}, "Use prediction"),
        ({"fields": {"prediction": "text", "answer": "Text"}}, "a column of its own"),
        ({"breakdowns": ("score",)}, "Rename that column"),
        ({"breakdowns": ("truth",)}, "Name it once"),
        ({"breakdowns": (7,)}, "names of your rows' columns"),
        ({"mean": "rows"}, "Use 'tasks'"),
    ],
)
def test_a_bad_declaration_names_the_cure(changes, cure):
    with pytest.raises(lb.InputError, match=cure):
        lb.register_benchmark(declared(**changes))


def test_a_name_that_two_benchmarks_have(tmp_path):
    lb.register_benchmark(lb.Benchmark("mine", {"qasper": "contains", "passkey": "contains"}))
    assert (lb.get_scorer("qasper").metric, lb.get_scorer("mine/qasper").metric) == ("token_f1", "contains")
    assert lb.list_scorers("mine") == ("mine/qasper", "mine/passkey")
    with pytest.raises(lb.InputError, match="Write infinitebench/passkey or mine/passkey"):
        lb.get_scorer("passkey")
    path = write_lines(tmp_path / "passkey.jsonl", [{"pred": "1 or 2", "answers": ["2"]}])
    with pytest.raises(lb.InputError, match="--benchmark infinitebench or --benchmark mine"):
        lb.evaluate(path)
    assert [lb.evaluate(path, benchmark=name).overall for name in ("infinitebench", "mine")] == [0, 1]


def test_a_registered_scorer_keeps_its_name_and_is_not_passed_off_as_official(tmp_path):
    lb.register_scorer("passkey", lambda reply, gold: 0.25)
    path = write_lines(tmp_path / "preds_passkey.jsonl", [{"id": 1, "prediction": "7", "ground_truth": "7"}])
    assert (lb.score("passkey", "7", "7"), lb.score("infinitebench/passkey", "7", "7")) == (0.25, 1)
    assert lb.evaluate(path, benchmark="infinitebench").overall == 1
    for report in (lb.evaluate(path), lb.Report.from_json(lb.evaluate(path).to_json())):
        assert report.overall == 0.25
        assert "own_tasks:passkey=" in report.signature
        assert "LongBench" not in report.render() + report.render("html") + str(warnings_of(report))
    assert "not comparable" in cli("score", path).out
    merged = lb.Report.merge([lb.evaluate([pro_row()]), lb.evaluate(path)])
    assert (merged.overall, "passkey" in merged.signature) == (0.625, True)


def test_a_second_metric_keeps_the_datasets(tmp_path):
    write_lines(tmp_path / "hotpotqa.jsonl", [v1_row("The Paris!"), v1_row("It is PARIS.")])
    write_lines(tmp_path / "multifieldqa_zh.jsonl", [v1_row("巴 黎。", ["巴黎"])])
    write_lines(tmp_path / "triviaqa.jsonl", [v1_row("Rome\nParis")])
    lb.register_scorer("halves", lambda reply, gold: 0.5)
    expected = {"contains": (1, 0, 0), "exact_match": (0.5, 1, 0), "halves": (0.5, 0.5, 0.5)}
    for metric, scores in expected.items():
        report = lb.evaluate(tmp_path, metric=metric, jobs=2)
        datasets = report.breakdown("dataset")
        assert tuple(datasets[name].score for name in ("hotpotqa", "multifieldqa_zh", "triviaqa")) == scores
        assert f"metric:{metric}|" in report.signature
        assert "jieba" not in report.signature
        assert lb.Report.from_json(report.to_json()).figures == report.figures
        with pytest.raises(lb.InputError, match="different signatures"):
            lb.compare({"a": report, "b": lb.evaluate(tmp_path)})
    assert lb.evaluate(tmp_path, metric="token_f1").scores.tolist() == lb.evaluate(tmp_path).scores.tolist()
    assert "not comparable" in cli("score", tmp_path, "--metric", "contains").out
    assert "far_longer" not in lb.diagnose(tmp_path, metric="contains").causes
    assert "Did you mean contains" in cli("score", tmp_path, "--metric", "contain").err


def test_a_second_metric_needs_replies(tmp_path):
    with pytest.raises(lb.InputError, match="no reply to score by another metric"):
        lb.evaluate([{"_id": "a", "judge": True}], benchmark="v2", metric="contains")
    lb.evaluate([pro_row()]).save(tmp_path / "saved.json")
    with pytest.raises(lb.InputError, match="another metric"):
        lb.evaluate(tmp_path / "saved.json", metric="contains")


def test_a_breakdown_may_be_named_dataset():
    lb.register_benchmark(lb.Benchmark("rag", {"qa": "contains"}, breakdowns=("dataset",)))
    rows = [{"task": "qa", "pred": "in Paris", "answer": gold, "dataset": name} for gold, name in DATASETS]
    assert {name: own.score for name, own in lb.evaluate(rows).breakdown("dataset").items()} == {"qasper": 1, "trec": 0}
    assert lb.evaluate(rows, where=["dataset=qasper", "task=qa"]).scores.tolist() == [1]


def test_a_rows_language_reaches_the_metric():
    lb.register_benchmark(lb.Benchmark("mine", {"who": "token_f1"}))
    assert lb.evaluate([{"task": "who", "pred": "北京。", "answer": "北京", "language": "zh"}]).overall == 1


def test_ids_may_start_again_in_each_bucket():
    lb.register_benchmark(lb.Benchmark("grid", {"needle": "contains"}, breakdowns=("length", "depth")))
    rows = [
        {"task": "needle", "id": 0, "pred": str(length * depth), "answer": "000", "length": length, "depth": depth}
        for length in (16000, 2000)
        for depth in (0, 1)
    ]
    report = lb.evaluate(rows)
    assert [(name, own.questions) for name, own in report.breakdown("length").items()] == [("2000", 2), ("16000", 2)]
    assert ([own.score for own in report.breakdown("depth").values()], report.warnings) == ([0, 1], ())


def test_its_own_id_joins_rows_to_their_questions():
    lb.register_benchmark(declared(fields={**FIELDS, "id": "qid"}))
    questions = [{"qid": "a", "task": "who", "truth": "clock"}]
    assert lb.evaluate([{"qid": "a", "said": "clock"}], dataset=questions).overall == 1


@pytest.mark.parametrize("profile", ["official", "robust", "reward"])
@pytest.mark.parametrize("metric", ["contains", "exact_match", "token_f1", "rouge_l", "mine"])
def test_a_second_metric_scores_the_answer_alone(metric, profile, registry):
    lb.register_scorer("mine", lambda reply, gold: float(gold[0] in reply))
    for task, form in {
        "T3.1": "[Answer]\n{}",
        "T4.1": "[答案]{}",
        "longbench_v2": "The correct answer is ({})",
    }.items():
        replies = [f"Option {wrong} is wrong.\n{form.format(chosen)}" for wrong, chosen in ("CB", "BC")]
        rows = [{"task": task, "response": reply, "answer": ["B"], "id": reply} for reply in replies]
        report = lb.evaluate(rows, profile, metric=metric)
        assert report.scores.round(6).tolist() == [1, 0], task
        assert "|metric_on:answer|" in report.signature
    own_marker = [pro_row(prediction="Option C is wrong. Result: B", answer=["B"])]
    assert round(lb.evaluate(own_marker, profile, metric=metric, answer_marker="Result:").overall, 6) == 1


def test_a_saved_report_whose_metric_got_the_whole_reply_is_not_mixed_with_a_new_one():
    new = lb.evaluate([pro_row()], metric="contains")
    record = json.loads(new.to_json())
    del record["settings"]["metric_takes_answer"]
    old = lb.Report.from_json(json.dumps(record))
    assert "metric_on" not in old.signature
    with pytest.raises(lb.InputError, match="different signatures"):
        lb.compare({"old": old, "new": new})


def above(limit):
    return lambda reply, gold: float(len(reply) > limit)


def longer_than(reply, gold, limit):
    return float(len(reply) > limit)


def with_settings(settings):
    return lambda reply, gold: float(len(reply) > settings.limit)


@dataclasses.dataclass
class Longer:
    limit: int

    def __call__(self, reply, gold):
        return float(len(reply) > self.limit)


@pytest.mark.parametrize(
    "make",
    [
        lambda limit: (lambda reply, gold: 1.0) if limit else (lambda reply, gold: 0.0),
        above,
        lambda limit: lambda reply, gold, limit=limit: float(len(reply) > limit),
        lambda limit: functools.partial(longer_than, limit=limit),
        lambda limit: lambda reply, gold: above(limit)(reply, gold),
        Longer,
        lambda limit: with_settings(type("Settings", (), {"limit": limit})),
        lambda limit: with_settings(Longer(limit)),
        lambda limit: Longer(limit).__call__,
    ],
)
@pytest.mark.parametrize("as_second_metric", [False, True])
def test_functions_of_one_name_are_told_apart(make, as_second_metric, registry):
    def scored(limit):
        lb.register_scorer("mine", make(limit), replace=True)
        rows = [pro_row(n, "T3.1" if as_second_metric else "mine") for n in range(3)]
        return lb.evaluate(rows, metric="mine" if as_second_metric else None)

    first, again, other = map(scored, (0, 0, 99))
    assert first.signature == again.signature == lb.Report.from_json(first.to_json()).signature != other.signature
    lb.compare({"a": first, "b": again})
    with pytest.raises(lb.InputError, match="different signatures"):
        lb.compare({"a": first, "b": other})


def test_an_embedding_function_is_known_by_its_code_and_not_by_its_cache():
    memo, rows = {}, [pro_row(task="T4.1")]
    cached, other = (
        lambda texts: [memo.setdefault(own, [len(own), 1]) for own in texts],
        lambda texts: [[1, 1]] * len(texts),
    )
    first, again, third = (lb.evaluate(rows, embedder=embedder).signature for embedder in (cached, cached, other))
    assert first == again != third


def test_a_functions_signature_is_the_same_in_every_process():
    code = (
        "import lbmetrics as lb; words = {'a', 'b', 'c', 'd'}; lb.register_scorer('m', lambda r, g: r in words or r in "
    )
    code += "{'x', 'y', 'z'}); print(lb.evaluate([{'task': 'm', 'prediction': 'a', 'answer': 'a'}]).signature)"
    runs = ([sys.executable, "-c", code] for _ in range(2))
    assert len({subprocess.run(run, capture_output=True, check=True).stdout for run in runs}) == 1
