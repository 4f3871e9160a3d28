"""Time lbmetrics beside its baselines, check that their scores are equal, and print the ratios.

Usage: python benchmarks/speed.py DATA [PART ...], where DATA holds v1/qwen3-8b.
"""

import argparse
import gc
import itertools
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import baselines

import lbmetrics as lb
from lbmetrics.text.segmentation import segment_many

LBMETRICS = [sys.executable, "-m", "lbmetrics", "score"]
ENGLISH_ROUGE = ("gov_report", "multi_news", "qmsum")
TASK_OF_METRIC = {"ndcg": "T1.1", "pairwise": "T2.1", "accuracy": "T3.1", "f1": "T5.1", "subem": "T8.1"}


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


def list_rows(metric, count, chance):
    """Generated rows, no two alike, with items from 100,000 names: gold of one item for accuracy, else of 2 to 8."""
    for number in range(count):
        form, marker = (("Part {}", "[Answer]"), ("段落{}", "[答案]"))[number % 2]
        names = [form.format(n) for n in chance.sample(range(50_000), 10)]
        gold = names[: 1 if metric == "accuracy" else chance.randint(2, 8)]
        lines = [item if chance.random() < 0.8 else names[-1 - index % 2] for index, item in enumerate(gold)]
        if chance.random() < 0.3:
            chance.shuffle(lines)
        yield f"Reply {number}, after some thought.\n{marker}\n" + "\n".join(lines), gold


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


def memory(run):
    tasks = [task for task in lb.list_scorers("pro") if not task.startswith("T4")]
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for count, padding in ((40_000, 10_000), (100_000, 0), (1_000_000, 0)):
            path = Path(folder) / "run.jsonl"
            with path.open("w") as file:
                for n, (reply, gold) in enumerate(list_rows("f1", count, random.Random(0))):
                    row = {"id": f"{n:064}", "bon_idx": 1, "secondary_task": tasks[n % 23], "language": "English"}
                    reply = "so then I " * (padding // 10) + reply
                    print(json.dumps({**row, "token_length": "8k", "answer": gold, "prediction": reply}), file=file)
            # A small go-between, since on Linux a child's peak starts from its parent's.
            peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], capture_output=True, check=True);"
            peak += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
            seconds[count], kilobytes = timed(partial(printed_json, sys.executable, "-c", peak, *LBMETRICS, path))
            name = f"{count:,} rows, {path.stat().st_size / 1e6:.0f} MB"
            print(f"{name:58} {seconds[count]:8.3f} s {kilobytes / 1024:7.0f} MB of memory", flush=True)
    print(f"Ten times the rows takes {seconds[1_000_000] / seconds[100_000]:.1f} times as long")


def stuck(run):
    """The slowest metric, on replies of 200,000 characters that repeat themselves."""
    english, chinese = (baselines.read_v1(run, name)[0]["answers"] for name in ("gov_report", "vcsum"))
    loops = (
        "a ",
        "the report ",
        "The report says so. ",
        "1\n",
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
    }
    lb.score("T4.1", "天", ["天"], rouge="rouge-score")  # loading is not the reply's doing
    for profile in ("official", "robust", "minilongbench", lb.get_profile(rouge="rouge-score")):
        times = {}
        for (task, answers), loop in itertools.product(gold.items(), loops):
            arguments = (task, (loop * (200_000 // len(loop) + 1))[:200_000], answers, None, ["a"])
            times[task, loop[:12]] = timed(lambda a=arguments, p=profile: lb.score(*a, profile=p), 1)[0]
        worst = max(times, key=times.get)
        name = f"Stuck reply, {getattr(profile, 'rouge', profile)}: {worst}"
        print(f"{name:58} {times[worst]:8.3f} s", flush=True)


PARTS = {f.__name__: f for f in (whole_process, rouge, textbook_rouge, segmentation, lm_eval, lists, memory, stuck)}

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
