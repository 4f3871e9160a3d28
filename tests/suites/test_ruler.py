import csv
import json
import tracemalloc

import pytest
from support import SHARED, cards_in, cli, needs_data, read_json, warnings_of, write_lines

import lbmetrics as lb

TASKS = lb.list_scorers("ruler")
LENGTHS = {"4k": 4096, "8k": 8192, "16k": 16384, "32k": 32768, "64k": 65536, "128k": 131072}


def replies(right, size=4):
    """Pairs of a reply and its gold."""
    return [(f"It is k{n}." if n < right else "No idea.", [f"K{n}"]) for n in range(size)]


def own_layout(root, method, length, task, pairs):
    folder = root / method / "synthetic" / str(length)
    questions = [
        {"index": n, "input": "...", "outputs": gold, "length": length - n} for n, (_, gold) in enumerate(pairs)
    ]
    write_lines(folder / "data" / task / "validation.jsonl", questions)
    rows = [{**question, "pred": reply} for question, (reply, _) in zip(questions, pairs, strict=True)]
    (folder / "pred").mkdir(exist_ok=True)
    (folder / "pred" / "submission.csv").write_text(f"Task,ID,Prediction\n{task},0,x\n")
    return write_lines(folder / "pred" / f"{task}.jsonl", rows)


def own_layout_in_shards(root, method, length, task, pairs):
    whole = own_layout(root, method, length, task, pairs)
    lines = whole.read_text().splitlines(keepends=True)
    whole.unlink()
    for shard in (0, 1):
        whole.with_name(f"{task}-{shard}.jsonl").write_text("".join(lines[shard::2]))


def kvpress(root, method, length, task, pairs):
    path = root / f"ruler__{length}__org--model__{method}__0.50" / "predictions.csv"
    path.parent.mkdir(exist_ok=True)
    header = [] if path.exists() else [("task", "answer", "predicted_answer")]
    with path.open("a", newline="") as file:
        csv.writer(file).writerows([*header, *((task, repr(gold), reply) for reply, gold in pairs)])


def kvcache_factory(root, method, length, task, pairs):
    rows = [{"pred": reply, "answers": gold, "length": length - 7} for reply, gold in pairs]
    write_lines(root / "model_2048" / str(length) / task / f"{method}.json", rows)


def lm_eval(root, method, length, task, pairs):
    name = {"vt": "ruler_vt", "qa_1": "ruler_qa_squad"}[task]
    path = root / method / f"samples_{name}_2026-01-02T03-04-05.000006.jsonl"
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        for n, (reply, gold) in enumerate(pairs):
            doc = {"index": n, "input": "...", "outputs": gold, "length": length - n, "max_length": length}
            row = {"doc_id": length + n, "doc": doc, "target": repr(gold), "filtered_resps": [reply]}
            file.write(json.dumps(row) + "\n")


@pytest.mark.parametrize("layout", [own_layout, own_layout_in_shards, kvpress, kvcache_factory, lm_eval])
def test_the_lengths_of_one_method_are_one_run(tmp_path, layout):
    for method, rights in {"full": (4, 3), "snap": (2, 1)}.items():
        for length, right in zip((4096, 16384), rights, strict=True):
            for task in ("vt", "qa_1"):
                layout(tmp_path, method, length, task, replies(right))
    table = lb.table(tmp_path)
    assert list(table.scores.values()) == [{"4k": 1.0, "16k": 0.75}, {"4k": 0.5, "16k": 0.25}]
    assert [next(word for word in ("full", "snap") if word in name) for name in table.scores] == ["full", "snap"]
    for report in lb.evaluate_runs(tmp_path).values():
        assert set(warnings_of(report)) == {"partial"}
        assert lb.Report.from_json(report.to_json()).figures == report.figures
    (pair,) = cli("compare", tmp_path, "--format", "json").json["pairs"]
    assert (pair["difference"], pair["wins"], pair["ties"]) == (0.5, 8, 8)


def test_the_papers_table(tmp_path):
    for length, right in zip(LENGTHS.values(), (966, 963, 952, 932, 870, 812), strict=True):
        own_layout(tmp_path, "model", length, "vt", replies(right, 1000))
    (run,) = cli("table", tmp_path, "--format", "json").json["runs"].values()
    assert list(run["scores"]) == list(LENGTHS)
    assert [round(100 * run[name], 1) for name in ("average", "increasing", "decreasing")] == [91.6, 89.0, 94.1]
    assert run["effective_length"] == "64k"
    assert lb.table(tmp_path, mean="decreasing").averages == {"model": run["decreasing"]}
    for command in ("table", "score", "analyze"):
        assert "64k" in cli(command, tmp_path).out.lower().rpartition("8k")[2]


def test_the_effective_length_is_the_longest_above_the_mark(tmp_path):
    for length, right in zip(LENGTHS.values(), (900, 800, 857, 856), strict=False):
        own_layout(tmp_path, "model", length, "vt", replies(right, 1000))
    assert cli("score", tmp_path, "--format", "json").json["effective_length"] == "16k"


def test_a_length_is_the_plain_mean_of_its_tasks(tmp_path):
    own_layout(tmp_path, "model", 4096, "vt", replies(8, 8))
    own_layout(tmp_path, "model", 4096, "cwe", replies(0, 2))
    own_layout(tmp_path, "model", 8192, "vt", replies(0, 2))
    assert lb.evaluate(tmp_path).overall == 0.25
    assert lb.evaluate(tmp_path, where="length=4k").overall == 0.5


def test_a_count_of_tokens_is_never_taken_for_the_length(tmp_path):
    report = lb.evaluate(write_lines(tmp_path / "vt.jsonl", [{"pred": "a", "outputs": ["a"], "length": 4096}]))
    assert report.overall == 1
    assert "length" not in next(report.rows())
    assert "4096/pred" in warnings_of(report)["unlabelled"]


@pytest.mark.parametrize(
    ("task", "reply", "gold", "options", "score"),
    [
        ("vt", "ab, CD", ["AB", "cd", "ef", "ab"], {}, 0.75),
        ("qa_1", "In France.", ["Gaul", "france"], {}, 1),
        ("qa_1", "In France.", ["Gaul", "france"], {"profile": "lm-eval"}, 0.5),
        ("niah_single_1", "12\t3", ["123"], {}, 0),
        ("niah_single_1", "12\t3", ["123"], {"profile": "kvpress"}, 1),
        ("niah_single_1", "a\0b", ["a\nb"], {}, 1),
        ("niah_single_1", None, ["a"], {}, 0),
    ],
)
def test_the_rules(task, reply, gold, options, score):
    assert lb.score(f"ruler/{task}", reply, gold, **options) == score


def test_text_around_the_answer_is_never_blamed():
    texts = ("a " + "and so on for a while, " * 2, "a<|im_end|>", "a\nQuestion: why?", "<think>Hm.</think>a")
    found = lb.diagnose([{"task": "vt", "pred": text, "outputs": ["a", "zz"]} for text in texts])
    assert list(found.causes) == ["partly_right"]
    assert not {"leaked_tokens", "ran_on"} & set(warnings_of(found))


def test_audit_checks_each_length_and_names_kvpress_rule(tmp_path):
    for length, score in ((4096, 100.0), (8192, 50.0)):
        path = own_layout(tmp_path, "model", length, "vt", [("1\t2", ["12"]), ("3" if length == 4096 else "", ["3"])])
        path.with_name("summary.csv").write_text(f"0,1\nTasks,vt\nScore,{score}\nNulls,0/2\n")
    assert lb.audit(tmp_path, "rows").switches == {"control_characters": "delete"}
    assert lb.audit(tmp_path, path.with_name("summary.csv"), "kvpress").switches == {}
    (tmp_path / "ours.txt").write_text(lb.evaluate(tmp_path, "kvpress").render("official"))
    assert lb.audit(tmp_path, tmp_path / "ours.txt").switches == {"control_characters": "delete"}
    path.with_name("summary.csv").write_text("0,1\nTasks,vt\nScore,77.0\nNulls,0/2\n")
    assert [miss.name for miss in lb.audit(tmp_path, "rows").differences] == ["Score/vt at 8k"]


def test_the_prompts_are_not_kept(tmp_path):
    def peak(rows):
        for length in (65536, 131072):
            records = [
                {"index": n, "input": "word " * 100_000, "outputs": [f"k{n}"], "pred": "k1"} for n in range(rows)
            ]
            write_lines(tmp_path / str(rows) / str(length) / "pred" / "vt.jsonl", records)
        tracemalloc.start()
        try:
            assert len(list(lb.evaluate(tmp_path / str(rows)).rows(text=True))) == 2 * rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(80) < peak(20) + 2**21


@needs_data
def test_kvpress_runs_give_the_authors_numbers():
    folders = sorted((SHARED / "ruler" / "kvpress").iterdir())
    table = lb.table(SHARED / "ruler" / "kvpress")
    for folder, scores in zip(folders, table.scores.values(), strict=True):
        theirs = {task: own["string_match"] for task, own in read_json(folder / "metrics.json").items()}
        assert {task: figure.percent for task, figure in lb.evaluate(folder).breakdown("task").items()} == theirs
        assert {task: round(100 * score, 2) for task, score in scores.items()} == theirs
        assert lb.audit(folder, folder / "metrics.json").explained
    assert not table.warnings


@needs_data
def test_its_own_layout_gives_its_summaries():
    root = SHARED / "ruler" / "benchmark_root"
    report = lb.evaluate(root)
    for name in ("4k", "8k"):
        folder = root / "model-a" / "synthetic" / str(LENGTHS[name]) / "pred"
        theirs = (folder / "summary.csv").read_text().splitlines()
        ours = cli("score", folder, "--format", "official").out.splitlines()
        assert ours[0] == theirs[0]
        assert set(zip(*csv.reader(ours[1:]), strict=True)) == set(zip(*csv.reader(theirs[1:]), strict=True))
        assert set(report.breakdown(f"task {name}")) == set(TASKS)
    assert (report.name, len(cards_in(report.render("html")))) == ("model-a", 1040)
    assert lb.audit(root, "rows").explained
