"""Time lbmetrics beside its baselines, check that their scores are equal, and print the ratios.

Usage: python benchmarks/speed.py DATA [PART ...], where DATA holds v1/qwen3-8b and infinitebench/results.
"""

import argparse
import gc
import gzip
import itertools
import json
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from unittest import mock

import baselines
import numpy as np
from generated import TASK_OF_METRIC, list_rows, write_copies, write_short_rows

import lbmetrics as lb
from lbmetrics.integrations.trl import make_reward
from lbmetrics.profiles import PROFILES
from lbmetrics.rows import index
from lbmetrics.rows.index import Index, duplicate_rows
from lbmetrics.text.segmentation import segment_many

LBMETRICS = [sys.executable, "-m", "lbmetrics", "score"]
ENGLISH_ROUGE = ("gov_report", "multi_news", "qmsum")
STATED_KINDS = {
    "QA": ("narrativeqa", "qasper", "multifieldqa_en", "hotpotqa", "2wikimqa", "musique", "triviaqa"),
    "Chinese QA": ("multifieldqa_zh",),
    "counts and retrieval": ("passage_count", "passage_retrieval_en", "passage_retrieval_zh"),
    "code": ("lcc", "repobench-p"),
}


def timed(work, times=3):
    """The best time of a few, and the result."""
    seconds = []
    for _ in range(times):
        gc.collect()
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def race(name, ours, theirs, their_times=1):
    """The two take turns, so that both meet the same noise. Each one's best time counts."""
    (our_seconds, our_result), their_seconds = timed(ours), math.inf
    for _ in range(their_times):
        seconds, their_result = timed(theirs, 1)
        our_seconds, their_seconds = (
            min(our_seconds, timed(ours, 3 if their_times == 1 else 1)[0]),
            min(their_seconds, seconds),
        )
    if our_result != their_result:
        sys.exit(f"{name}: the scores differ")
    print(f"{name:58} {our_seconds:8.3f} s {their_seconds:8.3f} s {their_seconds / our_seconds:7.1f}x", flush=True)


def printed_json(*command):
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def columns(run, datasets):
    rows = [row for dataset in datasets for row in baselines.read_v1(run, dataset)]
    return [row["pred"] for row in rows], [row["answers"] for row in rows]


def whole_process(run):
    race(
        "v1 run, whole process / rouge, jieba, fuzzywuzzy",
        lambda: printed_json(*LBMETRICS, run, "--format", "official"),
        lambda: printed_json(sys.executable, baselines.__file__, run),
    )
    seconds = timed(lambda: printed_json(*LBMETRICS, run, "--format", "json"))[0]
    print(f"{'  with intervals':58} {seconds:8.3f} s")


def sweep(run):
    """Six copies of each real run. A copy's replies get a word of their own, so that no result can be reused."""
    runs = [folder for folder in sorted(run.parent.iterdir()) if folder.name != "expected" and folder.is_dir()]
    with tempfile.TemporaryDirectory() as root:
        for folder, copy in itertools.product(runs, range(6)):
            (target := Path(root) / f"{folder.name}_{copy}").mkdir()
            for path in folder.glob("*.jsonl"):
                rows = map(json.loads, path.read_bytes().splitlines())
                lines = [json.dumps({**row, "pred": f"{row['pred']} w{copy}"}) + "\n" for row in rows]
                (target / path.name).write_text("".join(lines), encoding="utf-8")
        ours, _ = timed(lambda: printed_json(*LBMETRICS[:-1], "table", root, "--format", "json"))
        first = [Path(root) / f"{folder.name}_0" for folder in runs]
        theirs, _ = timed(lambda: [printed_json(sys.executable, baselines.__file__, own) for own in first], 1)
    name = f"A table of {6 * len(runs)} v1 runs / six times one copy's baseline"
    print(f"{name:58} {ours:8.3f} s {6 * theirs:8.3f} s {6 * theirs / ours:7.1f}x", flush=True)


def rouge(run):
    replies, answers = columns(run, ENGLISH_ROUGE)
    race(
        "English ROUGE-L / rouge",
        lambda: lb.get_scorer("gov_report").batch(replies, answers).tolist(),
        lambda: [baselines.rouge_l(reply, gold) for reply, (gold,) in zip(replies, answers, strict=True)],
    )


def textbook_rouge(run):
    from rouge_score import rouge_scorer as pure
    from rouge_score_rs import rouge_scorer as native

    # Their default tokenizers drop what is not ASCII, so both sides get ASCII.
    replies, answers = columns(run, ENGLISH_ROUGE)
    replies = [reply.encode("ascii", "ignore").decode() for reply in replies]
    gold = [reference.encode("ascii", "ignore").decode() for (reference,) in answers]
    for name, module, times in (("rouge-score", pure, 1), ("rouge-score-rs", native, 3)):
        scorer = module.RougeScorer(["rougeL"])
        race(
            f"Textbook ROUGE-L / {name}",
            lambda: lb.get_scorer("gov_report", rouge="rouge-score").batch(replies, gold).tolist(),
            lambda scorer=scorer: [score["rougeL"].fmeasure for score in map(scorer.score, gold, replies)],
            times,
        )


def book_summaries(run):
    from rouge_score.rouge_scorer import RougeScorer

    files = sorted((run.parents[1] / "infinitebench" / "results").glob("*/preds_longbook_sum_eng.jsonl.gz"))
    rows = [json.loads(line) for path in files for line in gzip.decompress(path.read_bytes()).splitlines()]
    replies, answers = [row["prediction"] for row in rows], [row["ground_truth"] for row in rows]
    scorer = RougeScorer(["rougeLsum"])
    race(
        "InfiniteBench's En.Sum / rouge-score",
        lambda: lb.get_scorer("longbook_sum_eng").batch(replies, answers).tolist(),
        lambda: [score["rougeLsum"].fmeasure for score in map(scorer.score_multi, answers, replies)],
    )


def segmentation(run):
    replies, answers = columns(run, ("dureader", "vcsum", "multifieldqa_zh"))
    texts = list(dict.fromkeys([*replies, *itertools.chain(*answers)]))
    jieba = baselines.jieba
    race("Segmentation / jieba.cut", lambda: segment_many(texts), lambda: {t: jieba.lcut(t) for t in texts}, 3)


def lm_eval(run):
    from lm_eval.tasks.longbench import metrics

    theirs = {
        "qasper": metrics.get_qa_f1_score,
        "multifieldqa_zh": metrics.get_qa_f1_zh_score,
        "qmsum": metrics.get_rouge_score,
        "dureader": metrics.get_rouge_zh_score,
        "lcc": metrics.get_code_sim_score,
    }
    for dataset, metric in theirs.items():
        rows, scorer, pair = baselines.read_v1(run, dataset), lb.get_scorer(dataset, "lm-eval"), columns(run, [dataset])
        race(
            f"{dataset} / lm-eval",
            lambda scorer=scorer, pair=pair: scorer.batch(*pair).tolist(),
            lambda metric=metric, rows=rows: [value for row in rows for value in metric(row, [row["pred"]]).values()],
            2,
        )


def lists(run):
    shares = Counter(lb.get_scorer(task).metric for task in lb.list_scorers("pro"))
    del shares["summary"]
    loops, chance = baselines.pro_loops(), random.Random(0)
    data = {
        task: list(map(list, zip(*list_rows(metric, 100_000 * shares[metric] // 23 + 1, chance), strict=True)))
        for metric, task in TASK_OF_METRIC.items()
    }
    for name, tasks in {
        "100,000 rows in Pro's mix": list(data),
        **{f"  {m}": [t] for m, t in TASK_OF_METRIC.items()},
    }.items():
        race(
            f"{name} / a tight loop",
            lambda tasks=tasks: [lb.get_scorer(task).batch(*data[task]).tolist() for task in tasks],
            lambda tasks=tasks: [loops[task](*data[task]) for task in tasks],
            6,
        )
    for profile in sorted({"robust", "reward"}.intersection(PROFILES)):
        for name, columns_of in (("those rows", data), ("a Pro run's list rows", by_task(pro_list_rows(run)))):
            against_official(profile, name, columns_of.items())
    even = {task: [column[:8000] for column in pair] for task, pair in data.items()}
    race(
        "The five metrics in equal shares / a tight loop",
        lambda: [lb.get_scorer(task).batch(*pair).tolist() for task, pair in even.items()],
        lambda: [loops[task](*pair) for task, pair in even.items()],
        3,
    )
    scorer = lb.get_scorer("T5.1")
    for size in (1, 8, 64):
        groups = [[column[start : start + size] for column in data["T5.1"]] for start in range(0, 6400, size)]
        race(
            f"F1 in batches of {size} / our scalar form",
            lambda groups=groups: [scorer.batch(*group).tolist() for group in groups],
            lambda groups=groups: [list(map(scorer, *group)) for group in groups],
            3,
        )


def stated_answers(run):
    """What reading the stated answer costs on real replies, in one batch and in a trainer's groups of 8."""
    for kind, datasets in STATED_KINDS.items():
        data = [(name, columns(own, [name])) for own in sorted(run.parent.glob("*-*")) for name in datasets]
        for profile in ("robust", "reward"):
            against_official(profile, kind, data)
    reward = make_reward("reward")
    real = {name: columns(run, [name]) for name in STATED_KINDS["QA"]}
    for kind, data in {"QA": real, "Pro list": by_task(pro_list_rows(run))}.items():
        groups = [
            {"completions": replies[start : start + 8], "answer": golds[start : start + 8], "task": [task] * 8}
            for task, (replies, golds) in data.items()
            for start in range(0, len(replies) - 7, 8)
        ]
        seconds = timed(lambda groups=groups: [reward(**group) for group in groups])[0]
        print(f"{f'A group of 8 {kind} rollouts':58} {1000 * seconds / len(groups):8.3f} ms", flush=True)


def pro_file(run):
    return next((run.parents[1] / "pro" / "model-a").iterdir())


def pro_list_rows(run):
    rows = map(json.loads, pro_file(run).read_bytes().splitlines())
    return [row for row in rows if not row["secondary_task"].startswith("T4")]


def by_task(rows):
    found = {}
    for row in rows:
        replies, answers = found.setdefault(row["secondary_task"], ([], []))
        replies.append(row["prediction"])
        answers.append(row["answer"])
    return found


def slowdown(name, ours, baseline, times=5):
    """For work that must take longer than its baseline, and gives something else."""
    ours, baseline = map(min, zip(*((timed(ours, 1)[0], timed(baseline, 1)[0]) for _ in range(times)), strict=True))
    print(f"{name:58} {ours:8.3f} s {baseline:8.3f} s {ours / baseline:7.1f} times as long", flush=True)


def against_official(profile, name, batches):
    """Each batch is a task with its replies and their gold."""

    def scored(own):
        return [lb.get_scorer(task, own).batch(*pair) for task, pair in batches]

    slowdown(f"{profile} / official, on {name}", partial(scored, profile), partial(scored, "official"))


def parsing(run):
    def only_parse():
        with path.open(encoding="utf-8") as file:
            for line in file:
                json.loads(line)

    with tempfile.TemporaryDirectory() as folder:
        write_copies(path := Path(folder) / "run.jsonl", pro_list_rows(run), 50)
        for jobs in (1, 2):
            name = f"207,000 list rows to a summary, jobs={jobs} / json.loads"
            slowdown(name, lambda jobs=jobs: lb.evaluate(path, jobs=jobs).official(), only_parse)


def frames(run):
    import datasets
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    import pyarrow.parquet as parquet

    with tempfile.TemporaryDirectory() as folder:
        write_copies(lines := Path(folder) / "run.jsonl", pro_list_rows(run), 25)
        rows = list(map(json.loads, lines.read_bytes().splitlines()))
        batches, table, expected = by_task(rows).items(), pa.Table.from_pylist(rows), lb.evaluate(lines)
        parquet.write_table(table, path := Path(folder) / "run.parquet")
        kinds = {
            "pandas": pd.DataFrame(rows),
            "pandas, from Parquet": pd.read_parquet(path),
            "Polars": pl.from_arrow(table),
            "Arrow": table,
            "Hugging Face": datasets.Dataset(table),
            "Parquet": path,
        }
        del rows

        def batch():
            return [lb.get_scorer(task).batch(*pair) for task, pair in batches]

        for kind, given in kinds.items():
            if lb.evaluate(given) != expected:
                sys.exit(f"{kind}: the scores differ")
            slowdown(f"103,500 list rows from {kind} / batch", partial(lb.evaluate, given), batch)
        for copies in (1, 4):
            long_replies = [f"{n} {'so then I ' * 500}" for n in range(copies * 10_000)]
            part = table[: len(long_replies)].drop(["prediction"]).append_column("prediction", [long_replies])
            parquet.write_table(part, path)
            name = f"Parquet, {len(part):,} rows, {part.nbytes / 1e6:.0f} MB unpacked"
            print(f"{name:69} {peak_kilobytes(*LBMETRICS, path) / 1024:7.0f} MB of memory", flush=True)


def checking(run):
    """Every match against an index that scoring the run makes, with the loading of the indexes."""
    with mock.patch.object(Index, "_match", autospec=True, side_effect=Index._match) as spy:
        lb.evaluate(run).render()

    def check():
        index._load.cache_clear()
        for official, table in (call.args for call in spy.call_args_list):
            duplicate_rows(table, official._match(table))

    checked, whole = timed(check)[0], timed(lambda: printed_json(*LBMETRICS, run, "--format", "official"))[0]
    print(f"{'Checking a v1 run / scoring it':58} {checked:8.3f} s {whole:8.3f} s {checked / whole:8.1%}")


def pro_run(run):
    race(
        "Pro run with T4, whole process / rouge, jieba, pytrec_eval",
        lambda: round(printed_json(*LBMETRICS, pro_file(run), "--format", "official")["average_overall_metric"], 12),
        lambda: round(printed_json(sys.executable, baselines.__file__, pro_file(run)), 12),
    )


def growth(run):
    rows, random = pro_list_rows(run), np.random.default_rng(0)
    reports = [
        lb.evaluate([{**row, "prediction": row["prediction"] if random.random() < 0.8 else ""} for row in rows])
        for _ in range(20)
    ]
    many, few = (partial(lb.compare, dict(enumerate(reports[:count]))) for count in (20, 2))
    slowdown("compare, 20 runs / 2 runs", many, few, 2)
    items = [
        (range(size), [n % 20 for n in range(size)], range(20), random.random((size, 20))) for size in (47_500, 4750)
    ]
    slowdown(
        "mini fit, 47,500 items / 4,750", *(partial(lb.mini.fit, lb.mini.ScoreTable(*own), 237) for own in items), 1
    )


def accumulating(run):
    rows = [{**row, "task": "hotpotqa"} for row in baselines.read_v1(run, "hotpotqa")] * 5
    full = lb.Accumulator()
    for _ in range(50):
        full.add(rows)
    late, early = (lambda: [full.add(row) for row in rows]), (lambda: list(map(lb.Accumulator().add, rows)))
    slowdown("Accumulator, 1,000 rows after 50,000 / at the start", late, early)


def peak_kilobytes(*command):
    """Through a small go-between, since on Linux a child's peak starts from its parent's."""
    peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], capture_output=True, check=True);"
    return printed_json(sys.executable, "-c", peak + "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)", *command)


def memory(run):
    for name, call in {
        "320 replies of 50,000 lines": r"lb.get_scorer('T5.1').batch(['1\n' * 50_000] * 320, ['1'] * 320)",
        "A reply of a million equal Chinese characters": "lb.score('vcsum', '哈' * 10**6, '哈哈')",
    }.items():
        kilobytes = peak_kilobytes(sys.executable, "-c", f"import lbmetrics as lb; {call}")
        print(f"{name:69} {kilobytes / 1024:7.0f} MB of memory", flush=True)
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for count, padding in ((40_000, 10_000), (100_000, 0), (1_000_000, 0)):
            path = Path(folder) / "run.jsonl"
            write_short_rows(path, count, padding)
            seconds[count], kilobytes = timed(partial(peak_kilobytes, *LBMETRICS, path), 1)
            name = f"{count:,} rows, {path.stat().st_size / 1e6:.0f} MB"
            print(f"{name:58} {seconds[count]:8.3f} s {kilobytes / 1024:7.0f} MB of memory", flush=True)
    print(f"Ten times the rows takes {seconds[1_000_000] / seconds[100_000]:.1f} times as long")


def long_prompts(run):
    prompt = "The grass is green. " * 26_000  # about 128k tokens
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            for task in ("vt", "cwe"):
                path = Path(folder, "131072", "pred", f"{task}.jsonl")
                path.parent.mkdir(parents=True, exist_ok=True)
                rows = ({"index": n, "input": prompt, "outputs": [f"k{n}"], "pred": "k1"} for n in range(count // 2))
                with path.open("w") as file:
                    file.writelines(json.dumps(row) + "\n" for row in rows)
            seconds, kilobytes = timed(partial(peak_kilobytes, *LBMETRICS, folder), 1)
        name = f"RULER, {count:,} rows with their prompts, {count * len(prompt) / 1e6:.0f} MB"
        print(f"{name:58} {seconds:8.3f} s {kilobytes / 1024:7.0f} MB of memory", flush=True)


def tenfold(run):
    """`table` and `diagnose` at their usual size, and with ten times the runs or the rows."""
    with tempfile.TemporaryDirectory() as root:
        for times in (1, 10):
            (runs := Path(root) / f"runs{times}").mkdir()
            (rows := Path(root) / f"rows{times}").mkdir()
            for number in range(6 * times):
                shutil.copytree(run, runs / f"method{chr(97 + number % 6)}_{number // 6 + 1}k")
            for path in (run.parent / "phi-2").glob("*.jsonl"):
                found = list(map(json.loads, path.read_bytes().splitlines()))
                lines = (
                    json.dumps({**row, "pred": f"{row['pred']} w{n}"}) + "\n" for n in range(times) for row in found
                )
                (rows / path.name).write_text("".join(lines), encoding="utf-8")
            for name, command in {
                f"table, {6 * times} v1 runs": ("table", runs),
                f"diagnose, {4750 * times:,} rows": ("diagnose", rows),
            }.items():
                seconds, kilobytes = timed(partial(peak_kilobytes, *LBMETRICS[:-1], *command), 1)
                print(f"{name:58} {seconds:8.3f} s {kilobytes / 1024:7.0f} MB of memory", flush=True)


def stuck(run):
    """The slowest metric, on replies of 200,000 characters that repeat themselves."""
    english, chinese = (baselines.read_v1(run, name)[0]["answers"] for name in ("gov_report", "vcsum"))
    loops = (
        "a ",
        "the report ",
        "The report says so. ",
        "1\n",
        "1",
        "A, ",
        "- ",
        "*",
        "[Answer]\n",
        "哈",
        "会议讨论了问题，",
        "\u0301\u0316",
    )
    loops += (english[0][:900], english[0][:900].replace(".", ""), chinese[0][:200], "The correct answer is ")
    gold = {
        **dict.fromkeys(TASK_OF_METRIC.values(), ("1", "2", "a")),
        **dict.fromkeys(("T4.1", "gov_report", "qasper"), english * 3),
        **dict.fromkeys(("T4.2", "vcsum", "multifieldqa_zh"), chinese * 3),
        **{"lcc": ["report = the(a)"], "trec": ["a"], "passage_count": ["1"], "longbench_v2": ["A"]},
        "T3.2": ["B"],
    }
    lb.score("T4.1", "天", ["天"], rouge="rouge-score")  # loading is not the reply's doing
    for profile in ("official", "robust", "reward", "minilongbench", lb.get_profile(rouge="rouge-score")):
        times = {}
        for (task, answers), loop in itertools.product(gold.items(), loops):
            arguments = (task, (loop * (200_000 // len(loop) + 1))[:200_000], answers, None, ["a"])
            times[task, loop[:12]] = timed(lambda a=arguments, p=profile: lb.score(*a, profile=p), 1)[0]
        worst = max(times, key=times.get)
        name = f"Stuck reply, {getattr(profile, 'rouge', profile)}: {worst}"
        print(f"{name:58} {times[worst]:8.3f} s", flush=True)


def linear(run):
    """For each kind of answer and each reader: its slowest stuck reply, at 40,000 characters and at ten times that."""
    loops = ("The answer is not clear. ", "A\nIt is so.\n", "S2, ", "1 or ", "\\boxed{A}, ", "答案是", "(", " ", "| a ")
    questions = {
        "a letter": ("longbench_v2", ["B"]),
        "a number": ("passage_count", ["7"]),
        "a list": ("T5.1", ["S7", "S9"]),
        "RULER's codes": ("vt", ["ABCDE", "FGHIJ"]),
        "a short text": ("hotpotqa", ["Paris"]),
        "code": ("lcc", ["total += price"]),
        "a summary": ("T4.1", ["The answer is that costs rose."]),
    }

    def read(reader, task, gold, loop, size):
        reply = loop * (size // len(loop)) + "x"
        if reader == "diagnose":
            return lb.diagnose([{"task": task, "prediction": reply, "answer": gold}])
        return lb.score(task, reply, gold, profile=reader)

    for (kind, question), reader in itertools.product(questions.items(), ("robust", "reward", "diagnose")):
        work = partial(read, reader, *question)
        slowest = max(loops, key=lambda loop, work=work: timed(partial(work, loop, 400_000), 1)[0])
        slowdown(f"{reader}, {kind}: {slowest!r}", partial(work, slowest, 400_000), partial(work, slowest, 40_000), 2)


_RACES = (whole_process, sweep, pro_run, rouge, textbook_rouge, book_summaries, segmentation, lm_eval, lists, parsing)
_OTHERS = (frames, checking, stated_answers, growth, accumulating, memory, long_prompts, tenfold, stuck, linear)
PARTS = {part.__name__: part for part in (*_RACES, *_OTHERS)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    arguments = parser.parse_args()
    print(
        f"{f'Python {sys.version.split()[0]}, {os.cpu_count()} cores':58} {'lbmetrics':>10} {'baseline':>10}    ratio"
    )
    for part in arguments.parts:
        PARTS[part](arguments.data / "v1" / "qwen3-8b")
