"""Helpers that several test files share."""

import base64
import contextlib
import gzip
import importlib.util
import io
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import loopback
import numpy as np
import pytest

import lbmetrics
from lbmetrics.cli import main

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "docs" / "example.jsonl"
SHARED = Path(os.environ.get("LBMETRICS_DATA", ROOT.parent / "shared" / "data"))
SMALL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The browser and the harnesses, which may call their makers' hosts.
KEPT_OFFLINE = {"inspect_ai", "lm_eval", "opencompass", "playwright", "selenium", "trl", "verifiers", "verl"}


def is_required(kind):
    """In CI, the data, extras and programs that a test needs must be there: it fails in place of skipping."""
    return kind in os.environ.get("LBMETRICS_REQUIRE", "").split(",")


needs_data = pytest.mark.skipif(
    not SHARED.is_dir() and not is_required("data"),
    reason="the real runs are absent; set LBMETRICS_DATA to their folder",
)


def needs(module):
    package = module.partition(".")[0]
    if package in KEPT_OFFLINE and importlib.util.find_spec(package) and not loopback.is_isolated():
        reason = f"{package} runs only with loopback alone: put `python tests/loopback.py` before the command"
        if is_required("extras"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)
    return importlib.import_module(module) if is_required("extras") else pytest.importorskip(module)


def read_lines(path):
    with open(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def pro_row(id="q", task="T3.1", prediction="[Answer]\nA", answer=("A",), **more):
    return {"id": id, "secondary_task": task, "prediction": prediction, "answer": list(answer), **more}


def v1_row(pred="Paris", answers=("Paris",), **more):
    return {"pred": pred, "answers": list(answers), "all_classes": None, "length": 100, **more}


def warnings_of(report):
    found = {}
    for warning in report.warnings:
        found[warning.code] = f"{found.get(warning.code, '')} {warning.message}"
    return found


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main(list(map(str, arguments)))
    return Outcome(code, out.getvalue(), err.getvalue())


def flattened(record, prefix=""):
    flat = {}
    for key, value in record.items():
        flat.update(flattened(value, f"{prefix}{key}/") if isinstance(value, dict) else {prefix + key: value})
    return flat


def letter_counts(texts):
    """A toy embedder."""
    return [[text.count(letter) for letter in "aeiou天气"] for text in texts]


def spaced(text):
    import jieba

    return " ".join(jieba.cut(text))


def recipe(heading, language="python"):
    """The first code block under a heading of the pages on harnesses, trainers and servers."""
    pages = (ROOT / "docs" / f"{name}.md" for name in ("integrations", "reward", "embedder"))
    section = "".join(page.read_text(encoding="utf-8") for page in pages).split(f"\n## {heading}\n")[1]
    return section.split(f"```{language}\n")[1].split("```")[0]


def run_recipe(heading, **names):
    exec(recipe(heading), names)
    return names


def questions_and_replies():
    """The example as a dataset with prompts, and the reply to each question by its id."""
    rows = read_lines(EXAMPLE)
    replies = {row["id"]: row.pop("prediction") for row in rows}
    prompts = [
        {"context": "text", "question_nonthinking": row["id"], "question_thinking": f"think {row['id']}"}
        for row in rows
    ]
    return [{**row, **prompt} for row, prompt in zip(rows, prompts, strict=True)], replies


def scores_by_id(rows_or_paths, **options):
    return {row["id"]: row["score"] for row in lbmetrics.evaluate(rows_or_paths, **options).rows()}


HOSTILE = [
    "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>",
    "=SUM(A1)",
    r"\input{x} % & # _ ^ ~ $",
    "a|b",
    "[bold]*b* `c` [d](e)",
    "\x1b[31m\x07\x9b\u202e\ud800\0",
    "长文本 «é» þÞ × {{ 7 * 7 }}",
]


def hostile_rows(half_right):
    return [
        pro_row(text, "T5.1", text if half_right else f"- {text}", [text, "other"], difficulty=text) for text in HOSTILE
    ]


def cards_in(page):
    """The rows that a page holds, unpacked as its script unpacks them."""
    return json.loads(gzip.decompress(base64.b64decode(re.search(r'data-cards="([^"]*)"', page)[1])))["cards"]


def lines_of(table):
    """The cells of each line of a table, as Markdown shows them."""
    lines = [line for line in table.render("markdown").splitlines() if line.startswith("|")][2:]
    return [[cell.strip(" *") for cell in line.strip("|").split("|")] for line in lines]


def finished_pro_folder(folder):
    """The generated run model-a, with the evaluation file that the official scorer made of it."""
    (inference,) = (SHARED / "pro" / "model-a").iterdir()
    rows, scored = read_lines(inference), read_lines(SHARED / "pro" / "expected" / "model-a.rows.jsonl")
    write_lines(folder / inference.name, rows)
    evaluation = [{**row, "metric": result["score"]} for row, result in zip(rows, scored, strict=True)]
    write_lines(folder / inference.name.replace("inference_1-of-1", "evaluation"), evaluation)
    return folder


PERFECT = 0.999999  # a summary that equals its reference scores 0.999999995, and has no cause


def with_perfect_rows_at_one(report):
    table = report._run.table
    return replace(report._run, table=replace(table, score=np.where(table.score > PERFECT, 1.0, table.score))).overall
