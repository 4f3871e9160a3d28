"""The conformance set: generated inputs, with the scores that the official scorers gave them."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from importlib import resources
from typing import Any


@dataclass(frozen=True)
class Case:
    """One input to a scorer. `lbmetrics.score(**case.arguments)` scores it."""

    task: str
    prediction: str
    answers: list[str]
    language: str | None = None
    all_classes: list[str] | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def conformance_cases() -> list[tuple[Case, float]]:
    """Each case with its official score: for T4 the ROUGE-L half, and for code the one from difflib."""
    lines = resources.files("lbmetrics.testing").joinpath("cases.jsonl").read_bytes().splitlines()
    names = [field.name for field in fields(Case)]
    return [(Case(*map(row.get, names)), row["score"]) for row in map(json.loads, lines)]
