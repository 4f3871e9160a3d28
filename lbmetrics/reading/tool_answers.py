"""The answer that an agent gave in a tool call. Its code is parsed, and never run."""

from __future__ import annotations

import ast
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from lbmetrics.base.arguments import plain
from lbmetrics.reading.records import Record

_SUBMITTING_TOOLS = ("submit", "submit_answer", "final_answer", "answer")


class ToolAnswer(NamedTuple):
    text: str | None
    """`None` if the code computed it, so that the log does not hold it."""


def tool_answer(messages: object) -> ToolAnswer | None:
    """The last answer that was submitted, or that code put in `answer["content"]`."""
    found, known = None, dict[str, str | None]()
    for name, arguments in _calls(messages):
        if name in _SUBMITTING_TOOLS and isinstance(text := arguments.get("answer", arguments.get("content")), str):
            found = ToolAnswer(text)
        elif isinstance(code := arguments.get("code"), str):
            found = _assigned(code, known) or found
    return found


def _object(value: object) -> Record:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):  # the model wrote it, and the tool refused it too
        return {}
    return value if isinstance(value, Mapping) else {}


def _objects(values: object) -> Iterable[Record]:
    return map(_object, values) if isinstance(values := plain(values), list) else ()


def _calls(messages: object) -> Iterator[tuple[object, Record]]:
    for message in _objects(messages):
        for call in _objects(message.get("tool_calls")):
            function = _object(call.get("function")) or call
            yield function.get("name"), _object(function.get("arguments"))


def _assigned(code: str, known: dict[str, str | None]) -> ToolAnswer | None:
    """`known` holds the variables that are plain text. They last from call to call, as in the agent's interpreter."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the model's invalid escapes
            statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    found = None
    for statement in statements:
        # What is set in a branch, in a loop or by `+=` cannot be known without running it.
        text = _text(statement.value, known) if isinstance(statement, ast.Assign) else None
        targets = statement.targets if isinstance(statement, ast.Assign) else []
        for node in ast.walk(statement):
            if not (isinstance(node, ast.Name | ast.Subscript) and isinstance(node.ctx, ast.Store)):
                continue
            own = text if node in targets else None
            if isinstance(node, ast.Name):
                known[node.id] = own
                if node.id == "answer" and isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Dict):
                    for key, value in zip(statement.value.keys, statement.value.values, strict=True):
                        found = ToolAnswer(_text(value, known)) if _text(key, known) == "content" else found
            elif isinstance(node.value, ast.Name) and (node.value.id, _text(node.slice, known)) == (
                "answer",
                "content",
            ):
                found = ToolAnswer(own)
    return found


def _text(node: ast.expr | None, known: Mapping[str, str | None]) -> str | None:
    if isinstance(node, ast.Name):
        return known.get(node.id)
    return str(node.value) if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float) else None
