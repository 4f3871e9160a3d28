"""Generated rows for the benchmarks. No two are alike, so that caches do not help."""

import json
import random

import lbmetrics as lb

TASK_OF_METRIC = {"ndcg": "T1.1", "pairwise": "T2.1", "accuracy": "T3.1", "f1": "T5.1", "subem": "T8.1"}
LIST_TASKS = [task for task in lb.list_scorers("pro") if not task.startswith("T4")]


def list_rows(metric, count, chance):
    """Replies with their gold, from 100,000 names: one gold item for accuracy, else 2 to 8."""
    for number in range(count):
        form, marker = (("Part {}", "[Answer]"), ("段落{}", "[答案]"))[number % 2]
        names = [form.format(n) for n in chance.sample(range(50_000), 10)]
        gold = names[: 1 if metric == "accuracy" else chance.randint(2, 8)]
        lines = [item if chance.random() < 0.8 else names[-1 - index % 2] for index, item in enumerate(gold)]
        if chance.random() < 0.3:
            chance.shuffle(lines)
        yield f"Reply {number}, after some thought.\n{marker}\n" + "\n".join(lines), gold


def write_short_rows(path, count, padding=0):
    with open(path, "w") as file:
        for n, (reply, gold) in enumerate(list_rows("f1", count, random.Random(0))):
            row = {"id": f"{n:064}", "bon_idx": 1, "secondary_task": LIST_TASKS[n % 23], "language": "English"}
            reply = "so then I " * (padding // 10) + reply
            print(json.dumps({**row, "token_length": "8k", "answer": gold, "prediction": reply}), file=file)


def write_copies(path, rows, copies):
    """A run in the official layout, many times over, with each copy's ids and replies made its own."""
    with open(path, "w", encoding="utf-8") as file:
        for copy in range(copies):
            for row in rows:
                changes = {
                    "id": f"{copy:03}{row['id'][3:]}",
                    "prediction": row["prediction"] and f"{copy} {row['prediction']}",
                }
                print(json.dumps({**row, **changes}, ensure_ascii=False), file=file)
