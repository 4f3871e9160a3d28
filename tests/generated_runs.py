"""Generated runs of every benchmark, whole or small, and the kinds of input that a run can be given as."""

import json
import random
import statistics

from support import write_lines

import lbmetrics as lb
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.suites import catalogue
from lbmetrics.suites.pro import LANGUAGES, LENGTHS, PRIMARY_TASKS, TASKS

BENCHMARKS = tuple(catalogue.BUILT_IN)
KINDS = ("rows", "path", "report", "saved report", "summary")


def _gold_and_right_reply(task, number):
    if task.metric.kind is AnswerKind.LETTER:
        letter = "ABCD"[number % 4]
        return [letter] if task.name == "longbench_v2" else [
            f"name{number}",
            letter,
        ], f"The correct answer is ({letter})"
    for gold in (f"word{number}", str(number), f"Paragraph {number}", f"段落{number}"):
        if not task.metric.gold_problem([gold], [gold]):
            return [gold], f"[Answer]\n{gold}" if task.metric.reads_answer_lines else gold
    raise AssertionError(f"no gold fits {task.name}")


def generated_rows(name, seed=0, size=None, tasks=None):
    """`size` rows of each task, or as many as the benchmark has. About two in three are right."""
    benchmark, chance, rows = catalogue.BUILT_IN[name], random.Random(seed), []
    for task in map(benchmark.tasks_by_name.get, tasks or benchmark.task_names):
        for number in range(size or benchmark.sizes[task.name]):
            gold, right = _gold_and_right_reply(task, number + 10)
            row = {"task": task.name, "answer": gold, "response": right if chance.random() < 0.65 else "none 0"}
            if benchmark.family != "v1":
                row["id"] = f"{task.name}-{number}"
            else:
                row.update(length=1000 + 37 * number, all_classes=[*gold, "other"])
            if name == "pro":
                row.update(language=LANGUAGES[number // 30 % 2], token_length=LENGTHS[number % 6])
                row.update(difficulty=("Easy", "Hard")[number % 2], bon_idx=1)
            elif name == "v2":
                row.update(length="short", difficulty=("easy", "hard")[number % 2])
            elif name == "ruler":
                row["max_length"] = 4096
            rows.append(row)
    return rows


def given_as(kind, rows, name, folder):
    """The rows as that kind of input, under the official rules. Only Pro has summaries."""
    if kind == "rows":
        return rows
    if kind == "path":
        return write_lines(folder / "predictions" / "run.jsonl", rows)
    report = lb.evaluate(rows, benchmark=name)
    if kind == "report":
        return report
    path = folder / f"{kind.split()[0]}.json"
    path.write_text(report.to_json() if kind == "saved report" else json.dumps(report.official()), encoding="utf-8")
    return path


def kinds_of(name):
    return KINDS if name == "pro" else KINDS[:-1]


def mean_over(scores, groups):
    return statistics.mean(scores[task.group] for task in TASKS if task.group in groups)


def leaderboard(folder, seed=0, models=10, **changes):
    """Generated summaries of models from weak to strong, whose tasks follow their level with some noise."""
    chance = random.Random(seed)
    for model in range(models):
        for mode in ("thinking", "nonthinking"):
            level = chance.uniform(0.2, 0.8)
            scores = {name: level + chance.uniform(-0.08, 0.08) for name in PRIMARY_TASKS}
            summary = {
                "average_overall_metric": mean_over(scores, PRIMARY_TASKS),
                "average_primary_task_metric": scores,
                "average_language_metric": {"Chinese": level, "English": level},
                "average_difficulty_metric": dict.fromkeys(("Easy", "Moderate", "Hard", "Extreme"), level),
            }
            path = folder / f"model{model}" / f"{mode}_context-8000_bon-1_summary.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(summary | changes))
    return folder
