"""The answer that an agent gave in a tool call. Its code is parsed, and never run."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from lbmetrics.base.arguments import plain
from lbmetrics.reading.records import Record

_SUBMITTING_TOOLS = ("submit", "submit_answer", "final_answer", "answer")
_PYTHON, _BASH = INTERPRETERS = ("call_python_repl", "call_bash_repl")
# verifiers 0.1.14 renamed RLM_CONTENT and RLM_READY. A value with `$`, a backtick or a backslash is computed.
_SHELL_ASSIGNMENT = re.compile(
    r"""\b(?:RLM|ANSWER)_(CONTENT|READY)(?:=('[^']*'|"[^"$`\\]*"|[\w.,:-]+)(?![^\s;&])|\+?=)"""
)

_Values = dict[str, str | None]
"""Names with their text. `None` stands for a value that only running the code would give."""


class Draft(NamedTuple):
    text: str | None
    is_ready: bool
    """Whether the code also marks it as final."""


def called_tools(messages: object) -> list[object]:
    return [name for name, _ in _calls(messages)]


def submitted_answer(messages: object) -> str | None:
    """What the agent last passed to a tool such as `submit`."""
    given = (own.get("answer", own.get("content")) for name, own in _calls(messages) if name in _SUBMITTING_TOOLS)
    return next((text for text in reversed(list(given)) if isinstance(text, str)), None)


def drafted_answer(messages: object) -> Draft:
    """What the agent's code last put in `answer["content"]`, or in the shell's variable for it."""
    answer: _Values = {}
    variables: _Values = {}  # they last from call to call, as in the agent's interpreter
    for name, arguments in _calls(messages):
        if isinstance(code := arguments.get("code"), str):
            answer.update(_set_by_shell(code) if name == _BASH else _set_by_python(code, variables))
    return Draft(answer.get("content"), answer.get("ready") not in (None, "", "0", "False"))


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


def _set_by_shell(code: str) -> _Values:
    values: _Values = {}
    for found in _SHELL_ASSIGNMENT.finditer(code):
        name, value = found.groups()
        values[name.lower()] = value[1:-1] if value and value[0] in "'\"" else value
    return values


def _set_by_python(code: str, variables: _Values) -> _Values:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the model's invalid escapes
            statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    answer: _Values = {}
    for statement in statements:
        # What is set in a branch, in a loop or by `+=` cannot be known without running it.
        is_plain = isinstance(statement, ast.Assign | ast.Expr)
        for node in ast.walk(statement):
            for key, value in _entries_set_by(node, statement):
                answer[_text(key, variables) or ""] = _text(value, variables) if is_plain else None
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                variables[node.id] = _text(_value_of(node, statement), variables)
    return answer


def _entries_set_by(node: ast.AST, statement: ast.stmt) -> Iterator[tuple[ast.expr | None, ast.expr | None]]:
    """The keys of `answer` that a node sets, with their values."""
    match node:
        case ast.Subscript(value=ast.Name("answer"), ctx=ast.Store()):
            yield node.slice, _value_of(node, statement)
        case ast.Name("answer", ast.Store()) if isinstance(entries := _value_of(node, statement), ast.Dict):
            yield from zip(entries.keys, entries.values, strict=True)
        case ast.Call(func=ast.Attribute(ast.Name("answer"), "update")):
            for given in node.args:
                if isinstance(given, ast.Dict):
                    yield from zip(given.keys, given.values, strict=True)
                else:
                    yield ast.Constant("content"), None
            yield from ((ast.Constant(keyword.arg), keyword.value) for keyword in node.keywords)


def _value_of(target: ast.expr, statement: ast.stmt) -> ast.expr | None:
    return statement.value if isinstance(statement, ast.Assign) and target in statement.targets else None


def _text(node: ast.expr | None, variables: _Values) -> str | None:
    if isinstance(node, ast.Name):
        return variables.get(node.id)
    return str(node.value) if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float) else None
