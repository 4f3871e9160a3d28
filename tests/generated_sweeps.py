"""Generated sweeps in every layout that is known, and the scores that their runs must get."""

import csv
import gzip
import json
from collections.abc import Callable
from typing import NamedTuple

from support import write_lines

TASKS = {
    "v1": ("qasper", "hotpotqa", "musique"),
    "pro": ("T3.2", "T5.1"),
    "v2": ("longbench_v2",),
    "ruler": ("vt", "cwe"),
    "infinitebench": ("passkey", "number_string"),
}
QUESTIONS = 12
TIME = "2026-01-02T03-04-0{}.000006"


class Row(NamedTuple):
    task: str
    number: int
    reply: str
    gold: str

    @property
    def id(self):
        return f"{self.task}-{self.number}"


def rows_of(benchmark, task, right, numbers=range(QUESTIONS)):
    """The first `right` questions are answered rightly. Wrong replies differ from those of any other such run."""
    rows = []
    for number in numbers:
        gold = "ABCD"[number % 4] if benchmark == "v2" else str(1000 * (1 + TASKS[benchmark].index(task)) + number)
        answer = gold if number < right else f"none{'x' * right}"
        reply = {"v2": "The correct answer is ({})", "pro": "[Answer]\n{}"}.get(benchmark, "{}").format(answer)
        rows.append(Row(task, number, reply, gold))
    return rows


def v1(row):
    return {"pred": row.reply, "answers": [row.gold], "all_classes": None, "length": 3000 + 7 * row.number}


def v1_with_task(row):
    return {**v1(row), "dataset": row.task}


def pro(row):
    return {"id": row.id, "secondary_task": row.task, "bon_idx": 1, "answer": [row.gold], "prediction": row.reply}


def v2(row):
    return {"_id": row.id, "sub_domain": "Maps", "answer": row.gold, "response": row.reply}


def ruler(row):
    return {"index": row.number, "outputs": [row.gold], "pred": row.reply}


def infinitebench(row):
    return {"id": row.number, "prediction": row.reply, "ground_truth": row.gold}


def kvpress(row):
    return {"task": row.task, "answers": repr([row.gold]), "predicted_answer": row.reply}


def opencompass(row):
    return {"origin_prompt": "?", "prediction": row.reply, "gold": [row.gold]}


def lm_eval(row):
    doc = {"dataset": row.task, "answers": [row.gold], "_id": row.id}
    return {"doc_id": row.number, "doc": doc, "resps": [[row.reply]], "filtered_resps": [row.reply]}


def evalscope(row):
    metadata = {"_id": row.id, "sub_domain": "Maps"}
    score = {"prediction": row.reply, "extracted_prediction": row.reply[-2] if row.gold in row.reply else ""}
    return {"target": [row.gold], "sample_score": {"score": score, "sample_metadata": metadata}}


def inspect(row):
    output, metadata = {"completion": row.reply}, {"secondary_task": row.task}
    return {"id": row.id, "epoch": 1, "target": [row.gold], "output": output, "metadata": metadata}


def verifiers(row):
    completion, info = [{"role": "assistant", "content": row.reply}], {"secondary_task": row.task, "id": row.id}
    return {"example_id": row.number, "completion": completion, "answer": json.dumps([row.gold]), "info": info}


def verl(row):
    return {"input": row.id, "output": row.reply, "gts": [row.gold], "task": row.task}


def write_records(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(records[0]))
            writer.writeheader()
            writer.writerows(records)
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode()))
    elif "origin_prompt" in records[0]:
        path.write_text(json.dumps(dict(enumerate(records)), indent=1), encoding="utf-8")
    else:
        write_lines(path, records)
    return path


class Layout(NamedTuple):
    benchmark: str
    path: str
    """With `{run}`, and any of `{task}`, `{time}`, `{shard}` (from 0), `{part}` (from 1) and `{half}`."""
    record: Callable

    def __str__(self):
        return self.path

    @property
    def has_a_folder_a_run(self):
        return "{run}/" in self.path and self.path.index("{run}") < f"{self.path}{{task}}".index("{task}")

    def write(self, root, run, right, tasks=None, numbers=range(QUESTIONS)):
        """One run. Gives its files."""
        records_by_path = {}
        for task in tasks or TASKS[self.benchmark]:
            for row in rows_of(self.benchmark, task, right, numbers):
                shard, time = row.number % 2, TIME.format(TASKS[self.benchmark].index(task))
                half = ("short", "long")[shard]
                path = self.path.format(run=run, task=task, shard=shard, part=shard + 1, time=time, half=half)
                records_by_path.setdefault(root / path, []).append(self.record(row))
        return [write_records(path, records) for path, records in records_by_path.items()]


LAYOUTS = [
    Layout("v1", "pred/{run}/{task}.jsonl", v1),
    Layout("v1", "pred_e/{run}/{task}.jsonl", v1),
    Layout("v1", "model/{run}/pred/{task}.jsonl.gz", v1),
    Layout("v1", "pred/model/{task}-{run}.jsonl", v1),
    Layout("v1", "{run}_{task}.jsonl", v1),
    Layout("v1", "results/model_128/{task}/{run}.json", v1),
    Layout("v1", "{task}/{run}/predictions.jsonl", v1_with_task),
    Layout("v1", "{run}/answer_longbench.json", v1_with_task),
    Layout("v1", "{run}/{task}/pred/{task}.jsonl", v1),
    Layout("v1", "{run}/out_{task}/{task}.jsonl", v1),
    Layout("v1", "{run}/llama_{task}_128/predictions.jsonl", v1),
    Layout("v1", "{run}/{task}.jsonl_{shard}", v1),
    Layout("v1", "{run}/{task}_rank{shard}.jsonl", v1),
    Layout("v1", "{run}/rank{shard}/{task}.jsonl", v1),
    Layout("v1", "{run}_part{part}/{task}.jsonl", v1),
    Layout("v1", "{task}-{run}-shard{shard}.jsonl", v1),
    Layout("v1", "longbench__{task}__org--model__{run}__0.50/predictions.csv", kvpress),
    Layout("v1", "longbench__{task}__org--model__{run}__0.50/1/predictions.csv", kvpress),
    Layout("v1", "outputs/20260101/predictions/{run}/LongBench_{task}_{shard}.json", opencompass),
    Layout("v1", "{run}/samples_longbench_{task}_{time}.jsonl", lm_eval),
    Layout("v1", "{run}/MiniLongBench_{task}.json", opencompass),
    Layout("pro", "{run}/thinking_context-120000_bon-1_inference_{part}-of-2.jsonl", pro),
    Layout("pro", "{run}/predictions.jsonl", pro),
    Layout("pro", "{run}.jsonl", pro),
    Layout("pro", "{run}/{task}.jsonl", pro),
    Layout("pro", "{run}/{time}_pro.json", inspect),
    Layout("pro", "evals/{run}/1a2b3c/results.jsonl", verifiers),
    Layout("pro", "{run}/10.jsonl", verl),
    Layout("v2", "results/{run}.jsonl", v2),
    Layout("v2", "results/{run}_{half}.jsonl", v2),
    Layout("v2", "results/{run}.rank{shard}.jsonl", v2),
    Layout("v2", "outputs/20260101/reviews/{run}/longbench_v2_{half}.jsonl", evalscope),
    Layout("ruler", "{run}/synthetic/4096/pred/{task}.jsonl", ruler),
    Layout("ruler", "{run}/synthetic/4096/pred/{task}-{shard}.jsonl", ruler),
    Layout("ruler", "ruler__4096__org--model__{run}__0.50/predictions.csv", kvpress),
    Layout("ruler", "model/4096/{task}/{run}.json", v1),
    Layout("infinitebench", "results/{run}/preds_{task}.jsonl", infinitebench),
    Layout("infinitebench", "{run}/prediction_{task}.jsonl", infinitebench),
]


def figures_of(table):
    """Each run's average and number of rows, by its name."""
    runs = json.loads(table.render("json"))["runs"]
    return {
        name: (round(run["average"] or 0, 9), int(run["signature"].split("rows:")[1].split("|")[0]))
        for name, run in runs.items()
    }


def expected(layout, right):
    return round(right / QUESTIONS, 9), QUESTIONS * len(TASKS[layout.benchmark])
