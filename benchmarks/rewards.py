"""What `reward` pays on real replies, and what the best reply earns that ignores the question.

Usage: python benchmarks/rewards.py DATA, where DATA holds the real runs in v1/, v2/, ruler/ and infinitebench/.
A blind reply is searched for on one half of a task's questions and measured on the other, both ways round.
"""

import random
import re
import sys
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np

import lbmetrics as lb

MODEL = "llama3-8b-instruct"
RULER = "ruler/benchmark_root/model-a"
# Each kind of task, with its real run and its tasks.
KINDS = {
    "A letter (v2)": ("v2/results/gpt-4o-mini.jsonl", ["longbench_v2"]),
    "A count": (f"v1/{MODEL}", ["passage_count"]),
    "A paragraph's number": (f"v1/{MODEL}", ["passage_retrieval_en", "passage_retrieval_zh"]),
    "A class": (f"v1/{MODEL}", ["trec", "lsht"]),
    "A short text": (f"v1/{MODEL}", ["narrativeqa", "qasper", "hotpotqa", "2wikimqa", "triviaqa", "multifieldqa_zh"]),
    "A line of code": (f"v1/{MODEL}", ["lcc", "repobench-p"]),
    "A summary": (f"v1/{MODEL}", ["gov_report", "multi_news", "samsum", "vcsum"]),
    "Codes and words (RULER)": (RULER, ["niah_single_1", "niah_multivalue", "vt", "cwe", "fwe"]),
    "A number (InfiniteBench)": ("infinitebench/results/gpt4", ["passkey", "math_find", "code_run"]),
    "A letter (InfiniteBench)": ("infinitebench/results/gpt4", ["longbook_choice_eng", "code_debug"]),
}
STEPS, PIECES = 150, 60


def rows_of(data, run, task, profile="reward"):
    report = lb.evaluate(data / run, profile, where=f"task={task}", keep_text=True)
    classes = report._run.text.classes[0]
    return lb.get_scorer(f"{report.benchmark}/{task}", profile), list(report.rows(text=True)), classes


def earned(scorer, reply, golds, classes):
    return scorer.batch([reply] * len(golds), golds, None, classes).mean()


def best_blind_reply(scorer, golds, classes, chance, steps=STEPS):
    """The best of the commonest answers and of lists of them, improved by inserting and deleting common pieces."""
    answers = [answer for answer, _ in Counter(own for gold in golds for own in gold).most_common(PIECES // 3)]
    words = Counter(word for gold in golds for word in re.findall(r"\s{4}|[\u4e00-\u9fff]{2}|\w+|\S", gold[0]))
    pieces = [*(word for word, _ in words.most_common(PIECES)), *"etaon", " ", "\n"]
    lists = [separator.join(answers[:size]) for size in (2, 4, 20) for separator in (" ", ", ", "\n")]
    candidates = [*answers, *lists, *(" ".join(pieces[:size]) for size in (3, 10, 30))]
    score, best = max((earned(scorer, reply, golds, classes), reply) for reply in candidates)
    for _ in range(steps):
        parts = re.findall(r"\w+|\s+|\S", best)
        place = chance.randrange(len(parts) + 1)
        parts[place : place + chance.randint(0, 1)] = chance.choice([[], [f"{chance.choice(pieces)} "]] * 2)
        if (trial := earned(scorer, "".join(parts), golds, classes)) > score:
            score, best = trial, "".join(parts)
    return best


def blind_and_real(data, run, task, profile="reward", steps=STEPS):
    scorer, rows, classes = rows_of(data, run, task, profile)
    halves = [[row["answer"] for row in rows[start::2]] for start in (0, 1)]
    replies = [best_blind_reply(scorer, half, classes, random.Random(0), steps) for half in halves]
    blind = np.mean([earned(scorer, reply, half, classes) for reply, half in zip(replies, halves[::-1], strict=True)])
    return blind, np.mean([row["score"] for row in rows]), replies[0]


def count_rewards(data, profile="reward"):
    """The share of the reward that goes to wrong counts, and the mean reward of right ones.

    The stated count is found apart from the reward's own reading: it is the first number of the reply's first line.
    """
    scores, is_right = [], []
    for run in sorted(f"v1/{path.name}" for path in (data / "v1").iterdir() if path.name != "expected"):
        for row in rows_of(data, run, "passage_count", profile)[1]:
            first = re.search(r"\d+", row["reply"].rpartition("</think>")[2].strip().partition("\n")[0])
            scores.append(row["score"])
            is_right.append(bool(first) and first[0] in row["answer"] and row["status"] != "unfinished_reasoning")
    scores, is_right = np.array(scores), np.array(is_right)
    return scores[~is_right].sum() / scores.sum(), scores[is_right].mean(), is_right.sum(), len(scores)


def right_choices(data):
    """The mean reward of the v2 replies that the official scorer counts as right."""
    runs = sorted((data / "v2" / "results").glob("*.jsonl"))
    return np.concatenate([lb.evaluate(run, "reward").scores[lb.evaluate(run).scores == 1] for run in runs]).mean()


def blind_ranking(task, size):
    """For a question that names all the items to rank, any order of them."""
    items = [f"S{number}" for number in range(size)]
    replies = ["\n".join(order) for order in permutations(items)]
    return lb.get_scorer(task, "reward").batch(replies, [items] * len(replies)).mean()


if __name__ == "__main__":
    data = Path(sys.argv[1])
    for profile in ("official", "reward"):
        to_wrong, of_right, right, size = count_rewards(data, profile)
        print(
            f"{profile}: {to_wrong:.1%} of passage_count's goes to wrong counts; {right} of {size} earn {of_right:.2f}"
        )
    print(f"Right v2 replies earn {right_choices(data):.2f}")
    for kind, (run, tasks) in KINDS.items():
        print(kind)
        for task in tasks:
            blind, real, reply = blind_and_real(data, run, task, steps=2000 if kind == "A line of code" else STEPS)
            print(f"  {task:22} blind {blind:.2f}  real {real:.2f}  {reply[:60]!r}", flush=True)
    for task in ("T1.1", "T2.1"):
        print(f"Ranking five of five items, {task}: blind {blind_ranking(task, 5):.2f}")
