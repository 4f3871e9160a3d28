"""Helpers that several test files share."""

import contextlib
import importlib
import io
import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from lbmetrics.cli import main

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "docs" / "example.jsonl"
SHARED = Path(os.environ.get("LBMETRICS_DATA", ROOT.parent / "shared" / "data"))
SMALL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# In CI, what a test needs must be there: it fails in place of skipping.
_REQUIRED = os.environ.get("LBMETRICS_REQUIRE", "").split(",")
needs_data = pytest.mark.skipif(
    not SHARED.is_dir() and "data" not in _REQUIRED,
    reason="the real runs are absent; set LBMETRICS_DATA to their folder",
)


def needs(module):
    return importlib.import_module(module) if "extras" in _REQUIRED else pytest.importorskip(module)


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
